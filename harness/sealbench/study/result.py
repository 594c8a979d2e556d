"""How a study ended."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from sealbench.base.storage import Record, plain
from sealbench.leaderboard.board import Leaderboard
from sealbench.records.events import PartResult, places_of
from sealbench.records.study import StudyRecord
from sealbench.records.summary import Status


@dataclass(frozen=True)
class StudyResult:
    """A study's leaderboard, and its bundle. There is one as soon as any model has a result."""

    run_dir: Path
    status: Status
    study: StudyRecord
    leaderboard: Leaderboard
    blocked: Sequence[PartResult] = ()
    bundle: Path | None = None
    bundle_id: str | None = None
    signature: Path | None = None

    def as_json(self) -> Record:
        blocked = [
            {"model": each.model, "suite": each.suite, "gate": each.stop, "error": each.error}
            for each in self.blocked
        ]
        design = self.study.model_dump(include={"rule", "finalists", "parent", "moves"})
        more: Record = plain(design | {"blocked": blocked})
        return places_of(self) | self.leaderboard.as_json() | more
