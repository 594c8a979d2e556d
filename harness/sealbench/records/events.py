"""What a run tells whoever started it. The harness prints nothing itself."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from sealbench.base.progress import Notice, Progress
from sealbench.records.gates import Check, Gate, GateResult
from sealbench.records.plan import Plan
from sealbench.records.sample import Sample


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
