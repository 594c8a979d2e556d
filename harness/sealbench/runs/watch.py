"""Says when a server is due for another check, and which replies a failed one casts doubt on."""

from dataclasses import dataclass

from sealbench.cases import Slot

FIRST_STREAK = 5
REPLIES_BETWEEN_CHECKS = 100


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
