"""A choice of items with an exact total weight and count."""

from string import ascii_lowercase

from ..rng import Rng
from ..template import listed
from .puzzle import Puzzle

_BODIES = {
    "c": """
const int weights[] = {$weights};
if (n != $length) return 0;
int total = 0, count = 0;
for (int i = 0; i < n; i++) {
    if (s[i] == '$take') {
        total += weights[i];
        count++;
    } else if (s[i] != '$leave') {
        return 0;
    }
}
return 0.75 * (total == $total) + 0.25 * (count == $count);
""",
    "javascript": """
const weights = [$weights];
const marks = [...s.toString()];
if (marks.length !== $length || marks.some((m) => m !== "$take" && m !== "$leave")) return 0;
const taken = weights.filter((_, i) => marks[i] === "$take");
const total = taken.reduce((sum, weight) => sum + weight, 0);
return (total === $total ? 0.75 : 0) + (taken.length === $count ? 0.25 : 0);
""",
    "python": """
weights = [$weights]
if len(s) != $length or any(mark not in b"$take$leave" for mark in s):
    return 0
taken = [weight for weight, mark in zip(weights, s) if mark == ord("$take")]
return 0.75 * (sum(taken) == $total) + 0.25 * (len(taken) == $count)
""",
}


def draw(rng: Rng, level: int) -> Puzzle:
    length = 4 + level
    # Each weight exceeds the sum of the lighter ones, so the choice can be made without a search.
    weights: list[int] = []
    for _ in range(length):
        weights.append(sum(weights) + rng.between(2, 9))
    weights = rng.shuffled(weights)
    taken = rng.sample(weights, length // 2)
    take, leave = rng.sample(ascii_lowercase, 2)
    values = {
        "weights": listed(weights),
        "length": length,
        "take": take,
        "leave": leave,
        "total": sum(taken),
        "count": len(taken),
    }
    solution = "".join(take if weight in taken else leave for weight in weights)
    return Puzzle("subset-sum", _BODIES, values, solution)
