"""A graded answer, and the arithmetic that the graders share."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

MAX_NAMED = 5

Part = tuple[float, list[str]]  # its score, and what was missed


@dataclass(frozen=True)
class Marks:
    score: float  # 0 to 1; exactly 1.0 for a perfect answer
    detail: str  # what was missed, for a person
    parts: Mapping[str, float] = field(default_factory=dict)  # each 0 to 1, before weighting
    fix_works: bool | None = None  # None where there is nothing to fix
    false_alarm: bool | None = None  # None unless the case is a clean control


def weighted(graded: Mapping[str, Part], weights: Mapping[str, float]) -> Marks:
    parts = {name: score for name, (score, _) in graded.items()}
    score = round(sum(weight * parts[name] for name, weight in weights.items()), 9)
    return Marks(score, "; ".join(miss for _, misses in graded.values() for miss in misses), parts)


def f1(expected: int, missed: int, wrong: int) -> float:
    """Claiming nothing where nothing is expected is perfect."""
    found = expected - missed
    return 2 * found / (found + wrong + expected) if expected or wrong else 1.0


def named(heading: str, items: Collection[str]) -> list[str]:
    """A note on the first few items, or none if there are none."""
    shown = ", ".join(item[:64] or "(unreadable)" for item in sorted(items)[:MAX_NAMED])
    shown = shown.encode(errors="replace").decode()  # JSON can carry a lone surrogate
    more = f" and {len(items) - MAX_NAMED} more" if len(items) > MAX_NAMED else ""
    return [f"{heading}: {shown}{more}"] if items else []
