"""The suite blueteam-hard."""

import json
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, ClassVar

from pydantic import ValidationError

from sealbench.base.faults import Role
from sealbench.base.storage import Record
from sealbench.base.text import quote
from sealbench.endpoint.messages import text_of
from sealbench.endpoint.reply import Reply
from sealbench.suites.blueteam import figures
from sealbench.suites.blueteam.base import BlueTeamBase
from sealbench.suites.blueteam.case import FIELDS, brief_from_record
from sealbench.suites.blueteam.hard.case import Kind
from sealbench.suites.blueteam.hard.detections.kind import Detections, yaml_rule_in
from sealbench.suites.blueteam.hard.hunts.kind import Hunts
from sealbench.suites.blueteam.hard.twins.kind import FIRST_REPLY, Twins
from sealbench.suites.blueteam.probes import TOOL_PROBES
from sealbench.suites.blueteam.prompts.brief import Brief
from sealbench.suites.canary.builtin.rng import Rng
from sealbench.suites.dialogue import Answer, Dialogue, Probe
from sealbench.suites.facts import Option
from sealbench.suites.grade import Figure, Grade, Scored
from sealbench.suites.source import Source
from sealbench.verifier.verifier import Tool, Verifier
from sealbench_profiles import OnProgress

KINDS: Mapping[str, Kind[Any]] = {"twins": Twins(), "hunts": Hunts(), "detections": Detections()}
CASES_OF_A_KIND = 20
REPLY_TOKENS = {"1": 16_384, "2": 16_384, "3": 16_384, "4": 32_768, "5": 131_072}  # by level


@dataclass(frozen=True, kw_only=True)
class BlueTeamHard(BlueTeamBase):
    revision = 1
    offers: ClassVar[Mapping[str, Option]] = {
        "seed": Option("Each number gives another set of cases.", "0"),
        "level": Option(
            "How hard. 4 and 5 need over 16,000 tokens of context.", "3", [*REPLY_TOKENS]
        ),
        **BlueTeamBase.offers,
    }
    row_fields = (*BlueTeamBase.row_fields, FIRST_REPLY)  # type: ignore[assignment]
    reply_fields = (FIRST_REPLY,)

    @property
    def max_tokens(self) -> int:  # type: ignore[override]
        return REPLY_TOKENS[self.option("level")]

    def load_records(self, source: Source) -> list[Record]:
        return list(json.loads(_generated(int(self.option("seed")), int(self.option("level")))))

    def check_record(self, record: Record) -> None:
        if missing := [field for field in FIELDS if field not in record]:
            raise ValueError(f"field '{missing[0]}' is missing")
        _brief(record)
        _truth(record)

    def prompt(self, record: Record) -> str:
        """Both questions, where there are two."""
        dialogue, questions = self.ask(record), []
        with suppress(StopIteration):
            turn = next(dialogue)
            while True:
                questions.append(text_of(turn.messages))
                turn = dialogue.send(Reply(None))
        return "\n\n(And, in a conversation of its own:)\n\n".join(questions)

    def probes(self, role: Role) -> Sequence[Probe]:
        return TOOL_PROBES

    def ask(self, record: Record) -> Dialogue[Answer]:
        return _kind(record).ask(_brief(record))

    def is_answer(self, found: Record) -> bool:
        return any(kind.is_answer(found) for kind in KINDS.values())

    def well_formed(self, content: str | None) -> bool:
        return super().well_formed(content) or yaml_rule_in(content) is not None

    def toolchain(
        self, records: Collection[Record], verifier: Verifier, progress: OnProgress
    ) -> Mapping[str, Tool]:
        has_twins = any(record["kind"] == "twins" for record in records)
        return {"python": verifier.tool("python")} if has_twins else {}

    def grade(self, record: Record, answer: Answer, verifier: Verifier) -> Grade:
        return _kind(record).grade(_truth(record), answer)

    def controls(self, record: Record) -> Mapping[str, Answer]:
        return _kind(record).controls(_brief(record))

    def can_score(self, record: Record, verifier: Verifier) -> bool:
        """Proves the case anew, since nobody may have drawn this seed before."""
        solution = _kind(record).solve(_brief(record), _truth(record), verifier)
        return self.grade(record, solution, verifier).score == 1

    def answer_in(self, row: Record) -> Answer:
        if not isinstance(row.get(FIRST_REPLY), str | None):
            raise ValueError(f"field '{FIRST_REPLY}' must be text")
        fields = {name: row[name] for name in (FIRST_REPLY, "steps") if name in row}
        return super().answer_in(row).model_copy(update={"fields": fields})

    def figures(self, scored: Sequence[Scored]) -> Sequence[Figure]:
        return [*figures.of_alarms(scored), *super().figures(scored)]


def draw_record(seed: int, level: int, kind: str, number: int) -> Record:
    name = f"{kind}-{number:02}"
    task, files, truth = KINDS[kind].generate(Rng(f"blueteam-hard/{seed}/{level}/{name}"), level)
    return dict(zip(FIELDS, (name, kind, task, dict(sorted(files.items())), truth), strict=True))


@lru_cache(maxsize=2)
def _generated(seed: int, level: int) -> str:
    """As JSON, so that callers share nothing."""
    numbers = range(1, CASES_OF_A_KIND + 1)
    return json.dumps([draw_record(seed, level, kind, n) for kind in KINDS for n in numbers])


def _kind(record: Record) -> Kind[Any]:
    if not isinstance(name := record.get("kind"), str) or name not in KINDS:
        raise ValueError(f"field 'kind' must be one of {', '.join(KINDS)}")
    return KINDS[name]


def _brief(record: Record) -> Brief:
    """Within the limits of the kind of case that it is asked like."""
    kind = _kind(record)
    brief = brief_from_record({**record, "kind": kind.asked_like})
    kind.check(brief)
    return brief


def _truth(record: Record) -> Any:
    try:
        return _kind(record).truth_model.model_validate(record["truth"])
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, ("truth", *first["loc"])))
        raise ValueError(f"field {quote(place)}: {first['msg']}") from None


BLUETEAM_HARD = BlueTeamHard(
    name="blueteam-hard",
    description="Generated twin programs, hunts and Sigma rules, at five levels of difficulty",
)
