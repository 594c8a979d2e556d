"""What the blue-team suites share, wherever their cases come from."""

import json
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

from sealbench.base.storage import Record
from sealbench.suites import upstream
from sealbench.suites.blueteam import figures
from sealbench.suites.blueteam.case import FIELDS
from sealbench.suites.blueteam.replies import answer_in_reply, mended_answer
from sealbench.suites.dialogue import Answer, Turn
from sealbench.suites.facts import Option
from sealbench.suites.grade import Figure, Scored
from sealbench.suites.suite import Suite


def sampling_fields(label: str) -> Record:
    """Give the request's fields for cases of our own, which have no upstream settings."""
    sampling = {} if label in upstream.REASONING_LABELS else {"temperature": 0.6, "top_p": 0.95}
    return {"model": label, **sampling}


@dataclass(frozen=True, kw_only=True)
class BlueTeamBase(Suite):
    record_fields: ClassVar[Sequence[str]] = FIELDS  # all that makes a case
    measure = "mean case score"
    offers: ClassVar[Mapping[str, Option]] = {
        "deadline": Option(
            "Seconds. One figure counts each slower reply as 0.", "120", only_figures=True
        )
    }
    facet_fields: ClassVar[Mapping[str, str]] = {"category": "kind"}
    row_fields = ("prompt_id", "pass_id", "response", "steps", "model", "score", "marks")
    fractional = True
    floor_by_category = True
    max_tokens = 16_384

    @abstractmethod
    def is_answer(self, found: Record) -> bool:
        """Whether a JSON object is an attempt at the answer to any of the suite's kinds."""

    def facets(self, record: Record) -> Mapping[str, Sequence[str]]:
        return {"category": [record["kind"].strip().lower()]}

    def identity(self, record: Record) -> object:
        return [record[field] for field in self.record_fields]

    def shown_of(self, record: Record) -> object:
        """An agent's files count too, though they are in no first message."""
        return [record["kind"], record["task"], sorted(record["files"].items())]

    def request_fields(self, label: str, turn: Turn) -> Record:
        return sampling_fields(label)

    def well_formed(self, content: str | None) -> bool:
        return answer_in_reply(content, self.is_answer) is not None

    def mended(self, content: str) -> str | None:
        found = mended_answer(content, self.is_answer)
        return None if found is None else json.dumps(found, ensure_ascii=False)

    def response_row(
        self, record: Record, case: int, epoch: int, answer: Answer, label: str
    ) -> Record:
        own = {field: record[field] for field in self.record_fields}
        said = {"response": answer.content, **answer.fields, "model": label}
        return {"prompt_id": case, "pass_id": epoch, **own, **said}

    def judged_rows(self, scored: Sequence[Scored]) -> list[Record] | None:
        return [{**each.row, "score": each.credit, "marks": each.grade.facts} for each in scored]

    def stats(self, scored: Sequence[Scored]) -> Record:
        return figures.stats(scored)

    def figures(self, scored: Sequence[Scored]) -> Sequence[Figure]:
        return figures.general(scored, int(self.option("deadline")))
