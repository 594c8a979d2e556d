"""How a study ended."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from sealbench.base.storage import Record, plain
from sealbench.bundle.collection import study_part
from sealbench.leaderboard.board import Leaderboard
from sealbench.records.events import PartResult, places_of
from sealbench.records.study import StudyRecord
from sealbench.records.summary import Status
from sealbench.report.junit import Outcome, Test, case_tests, gate_tests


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

    def as_tests(self) -> dict[str, Iterable[Test]]:
        """Give a group of JUnit tests for each model and suite."""
        groups: dict[str, Iterable[Test]] = {}
        for side in (side for grid in self.leaderboard.grids for side in grid.sides):
            part = study_part(side.name, side.result.summary.cases.suite)
            groups[part] = chain(gate_tests(side.result.summary), case_tests(side.result))
        for row in self.leaderboard.unscored:
            outcome: Outcome = "skipped" if row.status == "skipped" else "error"
            groups[study_part(row.model, row.suite)] = [Test("the run", outcome, row.reason or "")]
        return groups
