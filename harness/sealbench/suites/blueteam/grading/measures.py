"""The arithmetic that the graders share."""

from collections.abc import Mapping


def f1(matched: int, claimed: int, expected: int) -> float:
    """Claiming nothing where nothing is expected is perfect."""
    return 2 * matched / (claimed + expected) if claimed + expected else 1.0


def weighted(parts: Mapping[str, float], weights: Mapping[str, float]) -> float:
    return round(sum(weight * parts[name] for name, weight in weights.items()), 9)
