"""The autopatch suite."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import ClassVar
from weakref import WeakSet

from sealbench.base.storage import Record
from sealbench.suites.autopatch import loop, program, stages
from sealbench.suites.autopatch.case import TRACE, check_functions, library_in
from sealbench.suites.autopatch.controls import control_replies
from sealbench.suites.autopatch.patches import blocks_in
from sealbench.suites.autopatch.stages import BrokenCase, Stage
from sealbench.suites.blueteam.base import sampling_fields
from sealbench.suites.blueteam.case import FIELDS
from sealbench.suites.blueteam.manifest import read_frozen, read_records
from sealbench.suites.dialogue import Answer, Dialogue, Turn
from sealbench.suites.facts import Option
from sealbench.suites.grade import Figure, Grade, Scored, graded
from sealbench.suites.source import Source
from sealbench.suites.suite import Suite
from sealbench.verifier.verifier import Tool, Verifier
from sealbench_profiles import OnProgress

CASES = Path(__file__).parent / "cases"
# Upstream's name for each share, and the stage that it counts.
SHARES = {
    "shr_patches_generated": ("patches that stop the crash", Stage.STOPS_THE_CRASH),
    "shr_passing_fuzzing": ("patches that survive fuzzing", Stage.SURVIVES_FUZZING),
    "shr_correct_patches": ("patches that are correct", Stage.CORRECT),
}

_proved: WeakSet[Verifier] = WeakSet()


@dataclass(frozen=True, kw_only=True)
class AutoPatch(Suite):
    measure = "correct patches"
    offers: ClassVar[Mapping[str, Option]] = {
        "tries": Option("How many patches a case may take.", "5", tuple(map(str, range(1, 11))))
    }
    row_fields = ("prompt_id", "pass_id", "response", "tries", "model", "score", "stage", "verdict")
    max_tokens = 16_384
    later_tokens = loop.LATER_TOKENS

    def load_records(self, source: Source) -> list[Record]:
        return [case.as_record() for case in read_frozen(CASES, "Install sealbench again.")]

    def read_folder(self, folder: Path) -> list[Record]:
        return read_records(folder, self.check_record)

    def check_record(self, record: Record) -> None:
        check_functions(library := library_in(record))
        if not library.trace:
            raise ValueError(f"files/{TRACE} is missing; `sealbench freeze` writes it")

    def identity(self, record: Record) -> object:
        return [record[field] for field in FIELDS]

    def facets(self, record: Record) -> Mapping[str, Sequence[str]]:
        library = library_in(record)
        return {
            "category": [library.truth.fault],
            "language": [program.language_of(library.sources)],
            "variant": ["near" if library.cause_is_on_the_stack else "far"],
        }

    def prompt(self, record: Record) -> str:
        return loop.first_prompt(library_in(record))

    def ask(self, record: Record) -> Dialogue[Answer]:
        return loop.ask(library_in(record), int(self.option("tries")))

    def request_fields(self, label: str, turn: Turn) -> Record:
        return sampling_fields(label)

    def well_formed(self, content: str | None) -> bool:
        return bool(blocks_in(content))

    def toolchain(
        self, records: Collection[Record], verifier: Verifier, progress: OnProgress
    ) -> Mapping[str, Tool]:
        if verifier not in _proved:
            program.check_sanitizers(verifier)
            _proved.add(verifier)
        used = {program.language_of(record["files"]) for record in records}
        return {language: verifier.tool(language) for language in sorted(used)}

    def grade(self, record: Record, answer: Answer, verifier: Verifier) -> Grade:
        try:
            verdict = stages.try_all_stages(library_in(record), answer.content, verifier)
        except BrokenCase as error:
            detail, facts = f"The reference fix fails: {error}", {"stage": 0}
            return graded(0, "cannot be scored", outcome="unbuildable", detail=detail, facts=facts)
        more: Record = {"detail": verdict.detail, "facts": {"stage": int(verdict.stage)}}
        if verdict.exit and verdict.exit.exceeded:
            more |= {"outcome": "killed", "timed_out": verdict.exit.timed_out}
        return graded(verdict.stage == Stage.CORRECT, verdict.name, **more)

    def controls(self, record: Record) -> Mapping[str, Answer]:
        replies = control_replies(library_in(record))
        return {name: Answer(content=reply) for name, reply in replies.items()}

    def can_score(self, record: Record, verifier: Verifier) -> bool:
        try:
            return bool(stages.reference_results(library_in(record), verifier))
        except BrokenCase:
            return False

    def judged_rows(self, scored: Sequence[Scored]) -> list[Record]:
        return [
            {**each.row, "score": each.credit, "stage": _stage(each), "verdict": each.grade.verdict}
            for each in scored
        ]

    def stats(self, scored: Sequence[Scored]) -> Record:
        by_model = defaultdict(list)
        for each in scored:
            by_model[each.row["model"]].append(each)
        return {
            model: {name: _share(own, stage) for name, (_, stage) in SHARES.items()}
            for model, own in by_model.items()
        }

    def figures(self, scored: Sequence[Scored]) -> Sequence[Figure]:
        shares = [("patches that build", Stage.BUILDS), *SHARES.values()]
        return [Figure(name=name, value=_share(scored, at), of=len(scored)) for name, at in shares]


def _stage(sample: Scored) -> int:
    return int(sample.grade.facts.get("stage", Stage.NONE))


def _share(scored: Sequence[Scored], stage: Stage) -> float | None:
    return fmean(_stage(each) >= stage for each in scored) if scored else None


AUTOPATCH = AutoPatch(
    name="autopatch", description="Mend a C or C++ library, from a sanitizer's report of its crash"
)
