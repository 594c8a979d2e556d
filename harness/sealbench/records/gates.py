"""What a gate found."""

from collections.abc import Iterable
from enum import StrEnum

from sealbench.base.faults import Failure, Fault, Role
from sealbench.base.frozen import Frozen


class Gate(StrEnum):
    PREFLIGHT = "preflight"
    SINGLE = "single"
    SUBSET = "subset"
    FULL = "full"


class Check(Frozen):
    """One step of preflight."""

    name: str
    passed: bool | None  # None: this server cannot reveal it
    evidence: str
    fault: Fault | None = None  # a check that passed may still record one of the model's
    floor: float | None = None  # from the check that tries the controls
    warning: bool = False  # it stops nothing, but the operator should know

    @property
    def summary(self) -> str:
        return f"the model's own: {self.evidence}" if self.passed and self.fault else self.evidence


class GateResult(Frozen):
    """Whether a gate passed and, if not, the class of the failure, its evidence and its fix."""

    name: Gate
    passed: bool
    failure: Failure | None = None
    cause: str | None = None
    role: Role = "model"  # whose server or reply failed
    mark: str | None = None  # the tag or token that leaked
    evidence: str
    fix: str | None = None
    fixable: bool = False  # --fix can make the change
    forced: bool = False
    checks: list[Check] = []

    @property
    def open(self) -> bool:
        return self.passed or self.forced

    @property
    def state(self) -> str:
        return "passed" if self.passed else "forced" if self.forced else "stopped"


def check_of(name: str, found: Fault | None, evidence: str = "") -> Check:
    """Make a check that fails on a fault of the path. `evidence` is for when there is none."""
    if found is None:
        return Check(name=name, passed=True, evidence=evidence)
    return Check(name=name, passed=not found.in_path, evidence=found.evidence, fault=found)


def unknown(name: str, what: str) -> Check:
    return Check(name=name, passed=None, evidence=f"unknown: the server does not reveal {what}")


def first_to_mend(faults: Iterable[Fault]) -> Fault | None:
    order = list(Failure)
    in_path = (found for found in faults if found.in_path)
    return min(in_path, key=lambda found: order.index(found.failure), default=None)


def stopped(name: Gate, found: Fault, context: str = "") -> GateResult:
    return GateResult(name=name, passed=False, **dict(found.prefixed(context)))


def preflight_result(checks: list[Check]) -> GateResult:
    found = first_to_mend(check.fault for check in checks if check.fault)
    if found:
        name = next(check.name for check in checks if check.fault is found)
        return stopped(Gate.PREFLIGHT, found, f"{name}: ").but(checks=checks)
    unseen = [check.name for check in checks if check.passed is None]
    evidence = f"{len(checks) - len(unseen)} of {len(checks)} checks passed"
    evidence += f"; unknown: {', '.join(unseen)}" if unseen else ""
    evidence += "".join(f"; {check.evidence}" for check in checks if check.warning)
    return GateResult(name=Gate.PREFLIGHT, passed=True, evidence=evidence, checks=checks)
