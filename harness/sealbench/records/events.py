"""What a run tells whoever started it, and what it hands back. The harness prints nothing."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from sealbench.base.progress import Notice, Progress
from sealbench.base.storage import Record, plain
from sealbench.records.gates import Check, Gate, GateResult
from sealbench.records.plan import Plan
from sealbench.records.sample import Sample
from sealbench.records.summary import Status, Summary


@dataclass(frozen=True)
class SuiteBegan:
    """The run in `run_dir` has turned to one of its suites, which may be the only one."""

    name: str
    number: int
    of: int
    plan: Plan
    run_dir: Path


@dataclass(frozen=True)
class GateBegan:
    gate: Gate


Event = Progress | Notice | SuiteBegan | GateBegan | Check | Sample | GateResult
OnEvent = Callable[[Event], None]


@dataclass(frozen=True)
class RunResult:
    """How one suite ended. There is a bundle only if it got through every gate."""

    run_dir: Path
    summary: Summary
    bundle: Path | None = None
    bundle_id: str | None = None
    signature: Path | None = None
    overturned: int | None = None  # by `score`, of the verdicts that its input held

    @property
    def status(self) -> Status:
        return self.summary.status

    def as_json(self) -> Record:
        more: Record = {"private_text": self.summary.private_text if self.bundle else None}
        more |= {} if self.overturned is None else {"overturned": self.overturned}
        return _places(self) | dict(plain(self.summary.model_dump() | more))


@dataclass(frozen=True)
class MultiSuiteResult:
    """How a run of several suites ended. All share one bundle."""

    run_dir: Path
    outcomes: Mapping[str, RunResult]  # of the suites that were reached
    bundle: Path | None = None
    bundle_id: str | None = None
    signature: Path | None = None

    @property
    def status(self) -> Status:
        statuses = (result.status for result in self.outcomes.values())
        return next((status for status in statuses if status != "complete"), "complete")

    def as_json(self) -> Record:
        return _places(self) | {"suites": {k: each.as_json() for k, each in self.outcomes.items()}}


def _places(result: RunResult | MultiSuiteResult) -> Record:
    names = ("status", "run_dir", "bundle", "bundle_id", "signature")
    return {name: plain(getattr(result, name)) for name in names}
