"""A ranking's cases by its models, with the replies behind each cell."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from sealbench.bundle.comparability import CaseKey, Side
from sealbench.report.view import CaseView, view_sample


@dataclass(frozen=True)
class GridCase:
    key: CaseKey
    title: str
    category: str
    credits: list[float]  # of each model, averaged over its epochs

    @property
    def spread(self) -> float:
        """How far the models differ on it."""
        mean = sum(self.credits) / len(self.credits)
        return sum((credit - mean) ** 2 for credit in self.credits)


@dataclass(frozen=True)
class Grid:
    sides: Sequence[Side]  # best first
    shared: Sequence[CaseKey]

    @cached_property
    def cases(self) -> list[GridCase]:
        first = self.sides[0]
        return [
            GridCase(
                key,
                first.case_name(key) or f"Case {first.cases[key]}",
                category,
                [side.credit[key] for side in self.sides],
            )
            for category, keys in first.by_category(self.shared).items()
            for key in keys
        ]

    def replies(self, case: GridCase, model: int) -> list[CaseView]:
        """What the model at this position said to a case, in each of its epochs."""
        side = self.sides[model]
        numbers = self._positions[model][side.cases[case.key]]
        return [view_sample(side.result, number) for number in numbers]

    @cached_property
    def _positions(self) -> list[dict[int, list[int]]]:
        by_model: list[dict[int, list[int]]] = [defaultdict(list) for _ in self.sides]
        for by_case, side in zip(by_model, self.sides, strict=True):
            for number, sample in enumerate(side.result.run.samples):
                by_case[sample.id.case].append(number)
        return by_model
