"""Equations over the input's bytes. Taken in the right order, each gives one more byte."""

from string import ascii_lowercase

from ..rng import Rng
from .puzzle import Puzzle

_BODIES = {
    "c": """
if (n != $length) return 0;
int met = 0;
$statements
return met / $length.0;
""",
    "javascript": """
if (s.length !== $length) return 0;
let met = 0;
$statements
return met / $length;
""",
    "python": """
if len(s) != $length:
    return 0
met = 0
$lines
return met / $length
""",
}


def _equation(rng: Rng, form: int, text: bytes, new: int, known: list[int]) -> str:
    """An equation, valid in all three languages, that fixes byte `new` given the known ones."""
    a, b, factor = rng.choice(known), rng.choice(known), rng.between(2, 5)
    x, y, z = text[new], text[a], text[b]
    forms = (
        f"s[{new}] + s[{a}] == {x + y}",
        f"s[{a}] - s[{new}] == {y - x}",
        f"(s[{new}] ^ s[{a}]) == {x ^ y}",
        f"{factor} * s[{new}] - s[{a}] == {factor * x - y}",
        f"(s[{new}] + {factor} * s[{a}]) % 256 == {(x + factor * y) % 256}",
        f"((s[{new}] + s[{a}]) ^ s[{b}]) == {(x + y) ^ z}",
    )
    return forms[form % len(forms)]


def draw(rng: Rng, level: int) -> Puzzle:
    length = 3 + level
    solution = "".join(rng.sample(ascii_lowercase, length))
    text = solution.encode()
    order = rng.shuffled(range(length))
    first, second = order[:2]
    # From the middle levels on no byte is given outright: the first two come as a pair.
    if level < 4:
        equations = [f"s[{first}] == {text[first]}"]
    else:
        equations = [f"2 * s[{first}] - s[{second}] == {2 * text[first] - text[second]}"]
    equations += [_equation(rng, i - 1, text, order[i], order[:i]) for i in range(1, length)]
    lines = [f"met += {equation}" for equation in rng.shuffled(equations)]
    values = {
        "length": length,
        "lines": "\n".join(lines),
        "statements": "\n".join(f"{line};" for line in lines),
    }
    return Puzzle("equations", _BODIES, values, solution)
