"""The figures of a run that is still going, kept up as its cases come in."""

from collections import Counter, defaultdict

from sealbench.cases import Slot
from sealbench.results.case_result import CaseResult


class Tally:
    def __init__(self) -> None:
        self._results: dict[Slot, CaseResult] = {}
        self._sums: dict[str, float] = defaultdict(float)
        self.outcomes: Counter[str] = Counter()

    def add(self, result: CaseResult) -> None:
        """A case that is asked again replaces its earlier result."""
        if earlier := self._results.get(result.slot):
            self._count(earlier, -1)
        self._results[result.slot] = result
        self._count(result, 1)

    @property
    def mean(self) -> float | None:
        """Upstream's score over the cases scored so far."""
        return self._sums["score"] / self._sums["scored"] if self._sums["scored"] else None

    @property
    def tokens_per_second(self) -> float | None:
        """Written tokens over the whole time of their requests, reading the prompts included."""
        return self._sums["tokens"] / self._sums["seconds"] if self._sums["seconds"] > 0 else None

    def _count(self, result: CaseResult, sign: int) -> None:
        self.outcomes[result.standing] += sign
        amounts: dict[str, float] = {}
        if result.grade and result.grade.counted:
            amounts |= {"scored": 1, "score": result.grade.score}
        if tokens := sum(reply.completion_tokens or 0 for reply in result.replies):
            amounts |= {"tokens": tokens, "seconds": result.seconds or 0}
        for name, amount in amounts.items():
            self._sums[name] += sign * amount
