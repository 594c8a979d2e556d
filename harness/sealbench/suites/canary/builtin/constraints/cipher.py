"""A reversible scramble of the input, compared with a table."""

from string import ascii_lowercase

from ..rng import Rng
from ..template import listed
from .puzzle import Puzzle

_BODIES = {
    "c": """
const int expected[] = {$expected};
if (n != $length) return 0;
int carry = $start, matched = 0;
for (int i = 0; i < n; i++) {
    carry = $step;
    matched += carry == expected[i];
}
return matched / $length.0;
""",
    "javascript": """
const expected = [$expected];
if (s.length !== $length) return 0;
let carry = $start, matched = 0;
for (let i = 0; i < s.length; i++) {
    carry = $step;
    if (carry === expected[i]) matched++;
}
return matched / $length;
""",
    "python": """
expected = [$expected]
if len(s) != $length:
    return 0
carry, matched = $start, 0
for i in range(len(s)):
    carry = $step
    matched += carry == expected[i]
return matched / $length
""",
}


def draw(rng: Rng, level: int) -> Puzzle:
    length = (4, 5, 7, 7, 11)[level // 2]  # prime where strided, so that every byte is visited
    solution = "".join(rng.sample(ascii_lowercase, length))
    start = rng.between(1, 99)
    mask = rng.between(1, 63) if level >= 2 else 0
    stride = rng.between(2, length - 1) if level >= 4 else 1
    slope = rng.between(2, 9) if level >= 6 else 0

    term = f"s[i * {stride} % {length}]" if stride > 1 else "s[i]"
    term = f"({term} ^ {mask})" if mask else term
    term = f"{term} + {slope} * i" if slope else term
    carry, expected = start, []
    for i in range(length):
        carry = (carry + (ord(solution[i * stride % length]) ^ mask) + slope * i) % 256
        expected.append(carry)
    values = {
        "length": length,
        "start": start,
        "step": f"(carry + {term}) % 256",
        "expected": listed(expected),
    }
    return Puzzle("cipher", _BODIES, values, solution)
