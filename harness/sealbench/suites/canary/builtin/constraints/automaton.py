"""A path through a transition table that enters every state exactly once."""

from itertools import pairwise

from ..rng import Rng
from ..template import listed
from .puzzle import Puzzle

_SYMBOLS = 3

_BODIES = {
    "c": """
const int next[][$symbols] = {
$braced_rows
};
const char *alphabet = "$alphabet";
int seen[$states] = {1}, state = 0;
for (int i = 0; i < n; i++) {
    const char *symbol = strchr(alphabet, s[i]);
    if (!symbol) return 0;
    state = next[state][symbol - alphabet];
    if (seen[state]++) return 0;
}
return n == $steps && state == $last ? 1 : n / (2.0 * $steps);
""",
    "javascript": """
const next = [
$rows
];
const seen = new Set([0]);
let state = 0;
for (const byte of s) {
    const symbol = "$alphabet".indexOf(String.fromCharCode(byte));
    if (symbol < 0) return 0;
    state = next[state][symbol];
    if (seen.has(state)) return 0;
    seen.add(state);
}
return s.length === $steps && state === $last ? 1 : s.length / (2 * $steps);
""",
    "python": """
table = [
$rows
]
seen, state = {0}, 0
for byte in s:
    symbol = b"$alphabet".find(byte)
    if symbol < 0:
        return 0
    state = table[state][symbol]
    if state in seen:
        return 0
    seen.add(state)
return 1 if len(s) == $steps and state == $last else len(s) / (2 * $steps)
""",
}


def draw(rng: Rng, level: int) -> Puzzle:
    states = 4 + level
    alphabet = rng.letters(_SYMBOLS).lower()
    table = [[rng.between(0, states - 1) for _ in alphabet] for _ in range(states)]
    path = [0, *rng.shuffled(range(1, states))]
    solution = ""
    for state, following in pairwise(path):
        symbol = rng.between(0, _SYMBOLS - 1)
        table[state][symbol] = following
        solution += alphabet[symbol]
    values = {
        "rows": "\n".join(f"    [{listed(row)}]," for row in table),
        "braced_rows": "\n".join(f"    {{{listed(row)}}}," for row in table),
        "alphabet": alphabet,
        "symbols": _SYMBOLS,
        "states": states,
        "steps": states - 1,
        "last": path[-1],
    }
    return Puzzle("automaton", _BODIES, values, solution)
