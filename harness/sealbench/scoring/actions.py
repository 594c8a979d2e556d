"""Where the outcomes of actions come from: a bundle, or the journal and the sandbox."""

import threading
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Protocol

from sealbench.base.errors import SandboxError
from sealbench.base.parallel import workers
from sealbench.records.journal import Acted, Journal
from sealbench.suites.cases import SampleId
from sealbench.suites.dialogue import Action, Outcome
from sealbench.verifier.verifier import Verifier


class OutcomeSource(Protocol):
    def outcome(self, sample_id: SampleId, name: str, action: Action) -> Outcome:
        """Raises SandboxError where there is none to be had."""


@dataclass(frozen=True)
class StoredOutcomes:
    """The outcomes in a bundle. Nothing is run."""

    stored: Mapping[tuple[SampleId, str], Outcome] = field(default_factory=dict)
    reworded: bool = False  # the digest at the end of a name may then no longer fit

    def outcome(self, sample_id: SampleId, name: str, action: Action) -> Outcome:
        short = name.rpartition(" ")[0]
        if found := self.stored.get((sample_id, short if self.reworded else name)):
            return found
        raise SandboxError(f"the outcome of {short} is not stored")


class JournalledOutcomes:
    """Runs each action once, and has its outcome on disk before the dialogue sees it."""

    def __init__(self, journal: Journal, verifier: Verifier) -> None:
        self._journal, self._verifier = journal, verifier
        self._cores = threading.Semaphore(workers())  # far more requests may be in flight

    def outcome(self, sample_id: SampleId, name: str, action: Action) -> Outcome:
        key = sample_id.turn_key(name)
        if (outcome := self._journal.outcome(key)) is None:
            with self._cores:
                outcome = action.outcome(self._verifier)
            self._journal.append(Acted(key=key, outcome=outcome))
        return outcome
