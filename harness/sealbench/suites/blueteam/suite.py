"""The three blue-team suites."""

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from sealbench.base.faults import Role
from sealbench.base.storage import Record
from sealbench.suites.blueteam import figures
from sealbench.suites.blueteam.base import BlueTeamBase
from sealbench.suites.blueteam.case import OWN_SUITES, brief_from_record, case_from_record
from sealbench.suites.blueteam.controls import programs
from sealbench.suites.blueteam.grading import check_truth, grader_for
from sealbench.suites.blueteam.grading.reply_grade import grade_reply
from sealbench.suites.blueteam.manifest import read_frozen, read_records
from sealbench.suites.blueteam.probes import TOOL_PROBES
from sealbench.suites.blueteam.prompts import agent, question
from sealbench.suites.dialogue import Answer, Dialogue, Probe
from sealbench.suites.grade import Figure, Grade, Scored
from sealbench.suites.source import Source
from sealbench.verifier.verifier import Tool, Verifier
from sealbench_profiles import OnProgress

SETS = Path(__file__).parent / "sets"


@dataclass(frozen=True, kw_only=True)
class BlueTeam(BlueTeamBase):
    folder: Path

    kinds: ClassVar[Sequence[str]] = ("code", "infra", "logs", "intel")
    grader_version = 2  # of all the graders, and of how the answer is taken out of a reply
    controls_version = 2
    prompt_version = 2
    revision = 2

    def load_records(self, source: Source) -> list[Record]:
        return [case.as_record() for case in read_frozen(self.folder, "Install sealbench again.")]

    def read_folder(self, folder: Path) -> list[Record]:
        return read_records(folder, self.check_record)

    def check_record(self, record: Record) -> None:
        case = case_from_record(record)
        if (kind := case.brief.kind) not in self.kinds:
            suite = OWN_SUITES.get(kind, "blueteam")
            raise ValueError(f"field 'kind' is '{kind}', which needs --suite {suite}")
        check_truth(case)

    def prompt(self, record: Record) -> str:
        return question.question(brief_from_record(record))

    def ask(self, record: Record) -> Dialogue[Answer]:
        return question.ask(brief_from_record(record))

    def is_answer(self, found: Record) -> bool:
        return any(grader_for(kind).is_answer(found) for kind in self.kinds)

    def toolchain(
        self, records: Collection[Record], verifier: Verifier, progress: OnProgress
    ) -> Mapping[str, Tool]:
        cases = map(case_from_record, records)
        used = {name for case in cases for name in grader_for(case.brief.kind).languages(case)}
        return {language: verifier.tool(language) for language in sorted(used)}

    def grade(self, record: Record, answer: Answer, verifier: Verifier) -> Grade:
        case = case_from_record(record)
        grader = grader_for(case.brief.kind)
        return grade_reply(
            answer.content, grader.is_answer, lambda found: grader.grade(case, found, verifier)
        )

    def controls(self, record: Record) -> Mapping[str, Answer]:
        brief = brief_from_record(record)
        controls = {**grader_for(brief.kind).controls(brief), **programs(brief)}
        return {name: Answer(content=json.dumps(answer)) for name, answer in controls.items()}

    def can_score(self, record: Record, verifier: Verifier) -> bool:
        case = case_from_record(record)
        oracle = json.dumps(grader_for(case.brief.kind).oracle(case))
        return self.grade(record, Answer(content=oracle), verifier).score == 1

    def figures(self, scored: Sequence[Scored]) -> Sequence[Figure]:
        return [*figures.of_reviews(scored), *super().figures(scored)]


class BlueTeamAgent(BlueTeam):
    kinds = ("agent",)
    later_tokens = agent.LATER_TOKENS

    def probes(self, role: Role) -> Sequence[Probe]:
        return TOOL_PROBES


BLUETEAM = BlueTeam(
    name="blueteam",
    description="Review code and infrastructure, triage logs and read threat reports",
    folder=SETS / "main",
)
BLUETEAM_HOLDOUT = BlueTeam(
    name="blueteam-holdout",
    description="Other cases of the same kinds, to check a result after tuning",
    folder=SETS / "holdout",
)
BLUETEAM_AGENT = BlueTeamAgent(
    name="blueteam-agent",
    description="Investigate an alert across many files, through read-only tools",
    folder=SETS / "agent",
)
