"""What every replica of a model must have in common, so that their replies make one score."""

from collections.abc import Sequence
from dataclasses import dataclass

from sealbench.base.faults import Fault, fault
from sealbench.records.provenance import Session
from sealbench.run.attempts import condition_changes
from sealbench.run.cluster.node import Report


@dataclass
class Agreement:
    """The model's hash, and all that would begin a new attempt if it changed on one machine."""

    sha256: str
    projector_sha256: str | None
    reference: Session | None = None
    writes_words: bool = False

    def settle(self, reports: Sequence[Report]) -> None:
        """Unless it is settled, go by the replica that most others agree with."""
        able = [report for report in reports if not self._file_fault(report.session)]
        if self.reference is None and able:
            sessions = [report.session for report in able if report.session]
            self.reference = min(sessions, key=lambda s: sum(bool(_differ(s, o)) for o in sessions))
            self.writes_words = any(report.writes_words for report in able)

    def fault_of(self, report: Report) -> Fault | None:
        self.settle([report])
        if found := self._file_fault(report.session):
            return found
        assert self.reference and report.session
        if differing := _differ(self.reference, report.session):
            return fault("replica_refused", f"it has another {', '.join(differing)} than the rest")
        if self.writes_words and not report.writes_words:
            return fault("replica_refused", "it writes no words, where the rest do")
        return None

    def _file_fault(self, session: Session | None) -> Fault | None:
        assert session
        model = session.model
        for file, theirs, ours in (
            ("model", model.sha256, self.sha256),
            ("projector", model.projector and model.projector.sha256, self.projector_sha256),
        ):
            if theirs != ours:
                return fault("replica_refused", f"its {file} has SHA256 {theirs}, and not {ours}")
        return None


def _differ(one: Session, other: Session) -> list[str]:
    return condition_changes([one], other, one.attempt)
