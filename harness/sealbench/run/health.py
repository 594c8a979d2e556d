"""Watches replies in mid-run: when to stop asking, when to check the server, what to distrust."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from sealbench.base.faults import fault
from sealbench.endpoint.diagnosis import SMALLEST_LIKELY_CAP, breaks_off
from sealbench.endpoint.distortion import has_words
from sealbench.records.gates import Gate
from sealbench.records.journal import Journal, Voided
from sealbench.records.sample import Sample
from sealbench.run.probes import plain_probes_passed
from sealbench.scoring.thresholds import allowed_faults
from sealbench.suites.cases import SampleId

FAULTS_IN_A_ROW = 5
CUTS_THAT_SHOW_A_CAP = 3
FIRST_STREAK = 5
REPLIES_BETWEEN_CHECKS = 100
UNLIKELY = 0.05
SHORTEST_GARBAGE = 8


def looks_sound(sample: Sample) -> bool:
    """In prose, any text is a clean reply, even one token over and over."""
    text = (sample.answer and sample.answer.content) or ""
    return sample.fault is None and (len(text) < SHORTEST_GARBAGE or has_words(text))


def _unlikely_tail(sound: Sequence[bool], unchecked: int) -> int:
    """How many of the last replies make a streak that this model's earlier ones hardly allow."""
    streak = next((n for n, each in enumerate(reversed(sound)) if each), len(sound))
    streak = min(streak, unchecked)
    earlier = sound[: len(sound) - streak]
    # Laplace's rule of succession: each unclean reply makes the next one likelier.
    unclean, seen = earlier.count(False), len(earlier)
    chance = math.prod((unclean + n + 1) / (seen + n + 2) for n in range(streak))
    return streak if streak > 1 and chance < UNLIKELY else 0


@dataclass(frozen=True)
class Heard:
    key: str
    id: SampleId
    clean: bool


class HealthMonitor:
    """Says when a server is due for a check, and which replies a failed one casts doubt on."""

    def __init__(self, servers: int = 1) -> None:
        self._most_unchecked = REPLIES_BETWEEN_CHECKS * servers  # a check probes every one
        self.unchecked: list[Heard] = []
        self._streak, self._longest_streak = 0, FIRST_STREAK

    @property
    def due(self) -> bool:
        return self._streak >= self._longest_streak or len(self.unchecked) >= self._most_unchecked

    @property
    def few_and_clean(self) -> bool:
        return len(self.unchecked) < FIRST_STREAK and all(heard.clean for heard in self.unchecked)

    def add(self, heard: Heard) -> None:
        self.unchecked.append(heard)
        self._streak = 0 if heard.clean else self._streak + 1

    def suspects(self, form_shows: bool) -> list[Heard]:
        """Where answers have a form, those before the first that lacks it are sound."""
        unclean = (number for number, heard in enumerate(self.unchecked) if not heard.clean)
        return self.unchecked[next(unclean, 0) if form_shows else 0 :]

    def passed(self, heard: int) -> None:
        """Clear the replies that had been `heard` when the check began."""
        if self._streak >= self._longest_streak:  # the model is weak, so it is probed less often
            self._longest_streak *= 2
        self.unchecked, self._streak = self.unchecked[heard:], 0


class CircuitBreaker:
    """Stops the asking once more of it would only waste the model's time."""

    def __init__(
        self, gate: Gate, cases: int, faulty: set[SampleId], force: bool, give_up: bool = False
    ) -> None:
        self._force, self._give_up = force, give_up
        self._faulty = faulty
        # The full gate's share is judged at its end; until then only a streak stops it.
        self._most_faults = cases if force or gate is Gate.FULL else allowed_faults(gate, cases)
        self._asking_streak = self._grading_streak = 0

    @property
    def tripped(self) -> bool:
        streak = max(self._asking_streak, self._grading_streak)
        return len(self._faulty) > self._most_faults or streak >= FAULTS_IN_A_ROW

    def count(self, sample: Sample, unanswered: bool) -> None:
        # Forcing accepts bad replies, but there is no point in asking a server that gives none.
        bad = unanswered if self._force else sample.path_fault
        if bad and not (unanswered and self._give_up):
            self._faulty.add(sample.id)
        self._asking_streak = self._asking_streak + 1 if bad else 0

    def count_grading(self, sample: Sample) -> None:
        failed = not self._force and sample.fault and sample.fault.cause == "sandbox"
        self._grading_streak = self._grading_streak + 1 if failed else 0


def hidden_cap(samples: Iterable[Sample]) -> int | None:
    """The length at which different replies all break off, though each is said to have ended."""
    most, cut = 0, set[str | None]()
    for reply in filter(None, (sample.reply for sample in samples)):
        if (used := reply.completion_tokens or 0) > most:
            most, cut = used, set()
        # A sentence may well end without a full stop, so prose counts only at a likely cap.
        likely = reply.final_text.lstrip()[:1] == "{" or not (used % 16 and used % 50)
        believable = likely and len(reply.reasoning + reply.final_text) >= used
        if (used, reply.finish_reason) == (most, "stop") and believable and breaks_off(reply):
            cut.add(reply.content)
    return most if most >= SMALLEST_LIKELY_CAP and len(cut) >= CUTS_THAT_SHOW_A_CAP else None


def unchecked_streak(journal: Journal, samples: Iterable[Sample]) -> Voided | None:
    """Find unclean last replies that an outage or an interruption kept from being checked."""
    preflight = journal.gates.get(Gate.PREFLIGHT)
    if preflight and preflight.forced and not plain_probes_passed(preflight.checks):
        return None  # it may never pass a probe, so asking again would settle nothing
    keys, unchecked = journal.answered_keys()
    last_turns = {
        s.id.turn_key(next((t.name for t in reversed(s.turns) if t.role == "model"), "")): s
        for s in (samples if unchecked else ())
        if s.answered
    }
    unchecked = sum(key in last_turns for key in keys[len(keys) - unchecked :])
    keys = [key for key in keys if key in last_turns]
    streak = _unlikely_tail([looks_sound(last_turns[key]) for key in keys], unchecked)
    evidence = f"the last {streak} replies were unclean, and no probe could follow them"
    return Voided(keys=keys[-streak:], fault=fault("went_bad", evidence)) if streak else None
