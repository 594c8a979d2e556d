"""Says when a server is due for another check, and which replies a failed one casts doubt on."""

from collections.abc import Sequence
from dataclasses import dataclass

from sealbench.cases import Slot
from sealbench.endpoint.distortion import has_words
from sealbench.results.case_result import CaseResult

FIRST_STREAK = 5
REPLIES_BETWEEN_CHECKS = 100
UNLIKELY = 0.05
SHORTEST_GARBAGE = 8


def looks_sound(result: CaseResult) -> bool:
    """In prose, any text is a clean reply, even one token over and over."""
    text = (result.answer and result.answer.content) or ""
    return result.fault is None and (len(text) < SHORTEST_GARBAGE or has_words(text))


def unlikely_tail(sound: Sequence[bool], unchecked: int) -> int:
    """How many of the last replies make a streak that this model's earlier ones hardly allow."""
    streak = next((n for n, each in enumerate(reversed(sound)) if each), len(sound))
    streak = min(streak, unchecked)
    earlier = sound[: len(sound) - streak]
    chance = (earlier.count(False) + 1) / (len(earlier) + 2)
    return streak if streak > 1 and chance**streak < UNLIKELY else 0


@dataclass(frozen=True)
class Heard:
    key: str
    slot: Slot
    clean: bool


class Watch:
    def __init__(self, concurrency: int) -> None:
        self.unchecked: list[Heard] = []
        self._streak, self._longest_streak = 0, FIRST_STREAK
        # A check waits for the requests in flight, which costs more the more there are.
        self._most_unchecked = max(REPLIES_BETWEEN_CHECKS, 20 * concurrency)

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

    def passed(self) -> None:
        if self._streak >= self._longest_streak:  # the model is weak, so it is probed less often
            self._longest_streak *= 2
        self.unchecked, self._streak = [], 0
