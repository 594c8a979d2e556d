"""What a run tells whoever started it, and what it hands back. The harness prints nothing."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from sealbench.base.progress import Notice, Progress
from sealbench.base.storage import Record, plain
from sealbench.records.gates import Check, Gate, GateResult
from sealbench.records.plan import Plan
from sealbench.records.sample import Sample
from sealbench.records.summary import Earned, Status, Summary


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


Stage = Literal["preflight", "suites", "finalists", "regrade"]


@dataclass(frozen=True)
class StudyBegan:
    models: Sequence[str]
    suites: Sequence[str]
    run_dir: Path


@dataclass(frozen=True)
class ModelBegan:
    """A stage of a study has turned to one of its models. The events of its runs follow."""

    name: str
    stage: Stage
    number: int
    of: int


@dataclass(frozen=True)
class PartResult:
    """How far one model of a study got on one suite. After only a preflight there is no bundle."""

    model: str
    suite: str
    status: Status
    bundle: Path | None = None
    earned: Earned | None = None
    stop: GateResult | None = None  # the gate that blocked it
    error: str | None = None  # or else what did

    @property
    def cause(self) -> str:
        stop = self.stop
        return f"stopped at the {stop.name} gate ({stop.failure})" if stop else "it could not run"


StudyEvent = StudyBegan | ModelBegan | PartResult
Event = Progress | Notice | SuiteBegan | GateBegan | Check | Sample | GateResult | StudyEvent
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
    parent: str | None = None  # the ID of the bundle that `score` was given
    parent_score: float | None = None

    @property
    def status(self) -> Status:
        return self.summary.status

    def as_json(self) -> Record:
        more: Record = {"private_text": self.summary.private_text if self.bundle else None}
        more |= {} if self.overturned is None else {"overturned": self.overturned}
        more |= {"parent": self.parent, "parent_score": self.parent_score} if self.parent else {}
        return places_of(self) | dict(plain(self.summary.model_dump() | more))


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
        return places_of(self) | {
            "suites": {k: each.as_json() for k, each in self.outcomes.items()}
        }


def places_of(result: object) -> Record:
    """Give the fields that the JSON of every kind of result begins with."""
    names = ("status", "run_dir", "bundle", "bundle_id", "signature")
    return {name: plain(getattr(result, name)) for name in names}
