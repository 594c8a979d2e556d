"""Sets a reply's tokens against the random draws that its seed gives llama.cpp's sampler."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sealbench.base.storage import Record

Floats = NDArray[np.float64]

BEAM_WIDTH = 12
MISS_COST = 0.25  # beside the distance by which a draw misses
NEVER_DRAWN = 25  # logits below the top, at temperature 1


def uniform_draws(seed: int, count: int) -> Floats:
    """Give what libstdc++'s uniform_real_distribution makes of mt19937: two words for each."""
    words = np.random.RandomState(seed).randint(0, 2**32, (count, 2), np.uint32)
    draws: Floats = (words[:, 0] + words[:, 1] * 2.0**32) / 2.0**64
    return np.minimum(draws, np.nextafter(1, 0))


@dataclass(frozen=True)
class Reading:
    """One pass of a reply through the model. Each array has a row for each token."""

    first: Floats  # the interval of draws that choose the token; [1, 1] if none does
    again: Floats  # the same for a second draw, among the tokens that the grammar allows
    gap: Floats  # how far the token lies below the top logit
    redrawn: NDArray[np.bool_]  # its first draw fell on a token that the grammar forbids
    too_rare: NDArray[np.bool_]  # its draw would have chosen a likelier token
    too_likely: NDArray[np.bool_]
    shortfall: Floats  # the error in its logit that it would take for its draw to reach it

    @classmethod
    def of(cls, answer: Record, seed: int) -> "Reading":
        """Take what llama-replay answered."""
        positions = answer["positions"]
        first = np.array([(each["low"], each["high"]) for each in positions]).reshape(-1, 2)
        pairs = zip(positions, first, strict=True)
        again = np.array([each.get("again", same) for each, same in pairs]).reshape(-1, 2)
        gap = np.array([each["gap"] for each in positions], float)
        draws = uniform_draws(seed, 2 * len(positions))
        redrawn = np.array(_redraws(positions, draws.tolist()), bool)
        used = draws[np.arange(len(positions)) + np.cumsum(redrawn)]
        low, high = np.where(redrawn[:, None], again, first).T
        shortfall = _shortfall(answer, used, low, gap)
        return cls(first, again, gap, redrawn, used < low, used > high, shortfall)

    def __len__(self) -> int:
        return len(self.gap)

    @property
    def misses(self) -> Floats:
        """Count the tokens that are too rare, and those that are too likely."""
        return np.array([self.too_rare.sum(), self.too_likely.sum()], float)

    def misses_against(self, other: "Reading") -> Floats:
        """Give the misses to expect of an honest reply, if one reading had written it."""
        ours, theirs = (np.where(self.redrawn[:, None], r.again, r.first) for r in (self, other))
        # A token that only one of them could draw stands also for one that neither could.
        disputed = np.sum((ours[:, 0] < 1) != (theirs[:, 0] < 1))
        both: Floats = _outside(ours, theirs) + _outside(theirs, ours) + [disputed, 0]
        return both / 2

    def widest_difference(self, other: "Reading") -> float:
        """Give the most that the two differ in the logit of a token that either could draw."""
        possible = (self.again[:, 0] < 1) | (other.again[:, 0] < 1)
        return float(np.abs(self.gap - other.gap)[possible].max(initial=0))


def _outside(drawn: Floats, judged: Floats) -> Floats:
    """Sum the shares of the first intervals that lie below, and above, the second."""
    width = drawn[:, 1] - drawn[:, 0]
    beyond = np.array([judged[:, 0] - drawn[:, 0], drawn[:, 1] - judged[:, 1]])[:, width > 0]
    shares: Floats = np.clip(beyond / width[width > 0], 0, 1).sum(axis=1)
    return shares


def _shortfall(answer: Record, draws: Floats, low: Floats, gap: Floats) -> Floats:
    temperature = max(answer["temperature"], 0)
    if not answer["ordered"]:  # a draw walks the tokens by ID, so any draw may reach any of them
        reach = -np.log(answer["min_p"]) if answer["min_p"] > 0 else np.inf
        return np.maximum(gap - min(reach, NEVER_DRAWN * temperature), 0)
    # A draw reaches a token only if the chance of it, and of all rarer ones, covers 1 - draw.
    # For a token that the sampler cuts off here, its own chance stands for that sum.
    rarity = np.where(low < 1, -temperature * np.log(np.maximum(1 - low, 1e-300)), gap)
    shortfall: Floats = np.maximum(rarity + temperature * np.log1p(-draws), 0)
    return shortfall


_Path = tuple[bool, "_Path"] | None  # the last token's choice, and the path before it


def _redraws(positions: Sequence[Record], draws: Sequence[float]) -> list[bool]:
    """Find which tokens took a second draw. One wrong guess would shift every later draw.

    Arithmetic can move a draw on or off a forbidden token, so this takes the account with the
    least distance in all, by a beam search over the number of second draws so far.
    """
    beam: dict[int, tuple[float, _Path]] = {0: (0, None)}
    for place, position in enumerate(positions):
        following: dict[int, tuple[float, _Path]] = {}
        for extra, (cost, path) in beam.items():
            for redrawn, more in _ways(position, draws[place + extra], draws[place + extra + 1]):
                if cost + more < following.get(extra + redrawn, (np.inf,))[0]:
                    following[extra + redrawn] = cost + more, (redrawn, path)
        beam = dict(sorted(following.items(), key=lambda item: item[1][0])[:BEAM_WIDTH])
    path, choices = next(iter(beam.values()))[1], []
    while path:
        choice, path = path
        choices.append(choice)
    return choices[::-1]


def _ways(position: Record, draw: float, second: float) -> Iterator[tuple[bool, float]]:
    yield False, _cost(draw, position["low"], position["high"])
    if "again" in position:
        # A forbidden token that is cut off here may just have survived there, at the very end.
        bounds = [*position["forbidden"], 1, 1]
        rejected = min(_cost(draw, *bounds[at : at + 2]) for at in range(0, len(bounds), 2))
        yield True, rejected + _cost(second, *position["again"])


def _cost(draw: float, low: float, high: float) -> float:
    distance = max(low - draw, draw - high)
    return MISS_COST + distance if distance > 0 else 0
