"""Checks what a study's bundle says of its results against the results themselves."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from sealbench.base.storage import Record, plain
from sealbench.bundle.collection import STUDY, model_and_suite, part_name, study_of
from sealbench.bundle.history import Difference
from sealbench.bundle.reproduce import Reproduction
from sealbench.leaderboard.board import Entry, Leaderboard, build_leaderboard
from sealbench.leaderboard.reading import study_notes
from sealbench.records.leaderboard import Row
from sealbench.records.study import StudyRecord
from sealbench.scoring.evaluation import Evaluation
from sealbench.study.finalists import finalists_of


@dataclass(frozen=True)
class StudyCheck:
    """A study's leaderboard by this machine's grades, and where its study.json departs from it."""

    leaderboard: Leaderboard
    differences: list[Difference]
    unchecked: list[str]  # claims that only the bundle makes

    @property
    def status(self) -> str:
        return "failed" if any(each.conclusive for each in self.differences) else "reproduced"

    def as_json(self) -> Record:
        found = {"differences": [*map(asdict, self.differences)], "unchecked": self.unchecked}
        return found | {"leaderboard": plain(self.leaderboard.rows)}


def leaderboard_of(
    study: StudyRecord, results: Mapping[str, Evaluation], path: Path, bundle_id: str | None
) -> Leaderboard:
    """Rank a study's results, which are given by the names of their parts in its bundle."""
    entries = [Entry(e.model, e.suite, e.status, None, e.reason, bundle_id) for e in study.unscored]
    for part, result in results.items():
        model, suite = model_and_suite(part)
        place = part_name(path, part)
        entries.append(
            Entry(model or "", suite, result.summary.status, result, None, bundle_id, place)
        )
    return replace(build_leaderboard(entries), notes=list(study_notes(study)))


def check_study(path: Path, bundle_id: str, parts: Mapping[str, Reproduction]) -> StudyCheck | None:
    """Apply the finalist rule again to the reproduced parts. None if the bundle is no study's."""
    if (study := study_of(path, bundle_id)) is None:
        return None
    board = leaderboard_of(
        study, {part: each.result for part, each in parts.items()}, path, bundle_id
    )
    same_grades = all(each.status == "reproduced" for each in parts.values())
    found = [Difference(STUDY, None, text, same_grades) for text in _untrue(study, board.rows)]
    claims = {
        "that no model was tried and left out of the study": True,
        "that its finalist rule was fixed before any result": study.rule,
        "what its parent's scores and ranks were": study.parent,
    }
    return StudyCheck(board, found, [claim for claim, is_made in claims.items() if is_made])


def _untrue(study: StudyRecord, rows: Sequence[Row]) -> Iterator[str]:
    finalists = finalists_of(study.rule, rows)
    if set(study.finalists) != set(finalists):
        yield f"its rule gives other finalists: {', '.join(finalists) or 'none'}"
    for each in (each for each in study.unscored if each.status == "skipped"):
        if each.model in finalists or each.suite not in study.finalists_only:
            yield f"no rule keeps {each.model} from {each.suite}"
    places = {(row.model, row.suite): (row.earned.score, row.rank) for row in rows if row.earned}
    for move in study.moves:
        if places.get((move.model, move.suite)) != (move.score, move.rank):
            yield f"it misstates where {move.model} stands on {move.suite}"
