"""The figures of a run that is still going, kept up as its cases come in."""

from collections import Counter, defaultdict

from sealbench.records.sample import Sample
from sealbench.suites.cases import SampleId


class RunningTotals:
    def __init__(self) -> None:
        self._samples: dict[SampleId, Sample] = {}
        self._sums: dict[str, float] = defaultdict(float)
        self.outcomes: Counter[str] = Counter()

    def add(self, sample: Sample) -> None:
        """A case that is asked again replaces its earlier result."""
        if earlier := self._samples.get(sample.id):
            self._count(earlier, -1)
        self._samples[sample.id] = sample
        self._count(sample, 1)

    @property
    def mean(self) -> float | None:
        """Upstream's score over the cases scored so far."""
        return self._sums["score"] / self._sums["scored"] if self._sums["scored"] else None

    @property
    def tokens_per_second(self) -> float | None:
        """Written tokens over the whole time of their requests, reading the prompts included."""
        return self._sums["tokens"] / self._sums["seconds"] if self._sums["seconds"] > 0 else None

    def _count(self, sample: Sample, sign: int) -> None:
        self.outcomes[sample.standing] += sign
        amounts: dict[str, float] = {}
        if sample.grade and sample.grade.counted:
            amounts |= {"scored": 1, "score": sample.grade.score}
        if tokens := sum(reply.completion_tokens or 0 for reply in sample.replies):
            amounts |= {"tokens": tokens, "seconds": sample.seconds or 0}
        for name, amount in amounts.items():
            self._sums[name] += sign * amount
