"""Runs a bundle's actions again, and compares what comes of them with what it stores."""

from dataclasses import dataclass, replace

from sealbench.base.errors import SandboxError
from sealbench.base.parallel import map_on_cores
from sealbench.base.progress import OnStatus
from sealbench.base.text import count_of, quote
from sealbench.bundle.history import Difference
from sealbench.scoring.actions import OutcomeSource
from sealbench.scoring.conversation import Transcripts
from sealbench.scoring.evaluation import CASES
from sealbench.suites.cases import SampleId
from sealbench.suites.dialogue import Action, Outcome
from sealbench.verifier.verifier import Verifier


@dataclass
class _Rerun:
    """Gives one sample's dialogue the stored outcomes, since its later replies answer those."""

    stored: OutcomeSource
    verifier: Verifier
    difference: Difference | None = None
    other_outputs: int = 0

    def outcome(self, sample_id: SampleId, name: str, action: Action) -> Outcome:
        theirs = self.stored.outcome(sample_id, name, action)
        if self.difference is None and (detail := self._compare(theirs, action)):
            detail = f"{name.rpartition(' ')[0]} {detail}"
            # A model's command may read the clock, or draw a random number.
            self.difference = Difference(CASES, sample_id.case, detail, conclusive=False)
        return theirs

    def _compare(self, theirs: Outcome, action: Action) -> str | None:
        try:
            ours = action.outcome(self.verifier)
        except SandboxError as error:
            return f"was not run here: {error}"
        if ours.status != theirs.status:
            return f"is stored as {quote(theirs.status)}, but here it gives {quote(ours.status)}"
        self.other_outputs += ours.output != theirs.output
        return None


def rerun_actions(
    transcripts: Transcripts, ids: list[SampleId], verifier: Verifier, on_event: OnStatus
) -> tuple[list[Difference], list[str]]:
    """Returns those that end otherwise here, and a note on those that only print otherwise."""

    def rerun(sample_id: SampleId) -> _Rerun:
        outcomes = _Rerun(transcripts.outcomes, verifier)
        replace(transcripts, outcomes=outcomes).sample(sample_id)
        return outcomes

    reruns = map_on_cores(rerun, ids, "Running the actions again", on_event)
    others = sum(each.other_outputs for each in reruns)
    note = f"{count_of(others, 'action')} ended as stored, but printed something else here"
    return [each.difference for each in reruns if each.difference], [note] if others else []
