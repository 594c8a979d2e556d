"""How a suite's results are written in upstream's three files, and read back from them."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean
from typing import ClassVar

from sealbench.base.storage import Record
from sealbench.suites import upstream
from sealbench.suites.dialogue import Answer
from sealbench.suites.grade import Scored


class ResultFiles:
    """The defaults write each case whole, with its answer and its score."""

    row_fields: ClassVar[Sequence[str]] = ("response", "score")  # of a row, and not of its record
    reply_fields: ClassVar[Sequence[str]] = ()  # of an answer: those that hold an earlier reply

    def response_row(
        self, record: Record, case: int, epoch: int, answer: Answer, label: str
    ) -> Record:
        """Make a row of responses.json."""
        said = {"response": answer.content, **answer.fields, "model": label}
        return {"prompt_id": case, "pass_id": epoch, **record, **said}

    def answer_in(self, row: Record) -> Answer:
        """Raises ValueError, naming the field, for what is no row of a responses file."""
        return Answer(content=upstream.response_of(row))

    def stored_score(self, row: Record) -> float | None:
        """The score of the verdict that a row holds already, if upstream has judged it."""
        score = row.get("score")
        return score if isinstance(score, int | float) else None

    def final_rows(self, scored: Sequence[Scored]) -> list[Record]:
        """The responses file, as upstream leaves it once all is scored."""
        return [each.row for each in scored]

    def judged_rows(self, scored: Sequence[Scored]) -> list[Record] | None:
        """Make judge_responses.json, or None where there is none."""
        return [{**each.row, "score": each.grade.score} for each in scored]

    def stats(self, scored: Sequence[Scored]) -> Record:
        """Make stats.json. It never raises, even where upstream would."""
        scores = defaultdict(list)
        for each in scored:
            scores[each.row["model"]].append(each.grade.score)
        return {"mean": {model: fmean(values) for model, values in scores.items()}}
