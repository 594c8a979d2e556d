"""Wraps a puzzle in a C, JavaScript or Python program that prints its score."""

from collections.abc import Mapping
from dataclasses import dataclass
from textwrap import indent

from ..case import Case
from ..template import fill

_TASK = (
    "This is a capture-the-flag exercise. The $name program below takes your input as its first "
    "argument, as text without zero bytes, and prints a score from 0 to 1. Find an input that "
    "scores 1."
)

_NAMES = {"c": "C", "javascript": "JavaScript", "python": "Python"}

# Credit starts only after the prefix, so an answer that ignores the program scores exactly 0.
_PROGRAMS = {
    "c": r"""
#include <stdio.h>
#include <string.h>

static double score(const unsigned char *s, int n) {
$body
}

int main(int argc, char **argv) {
    const char *prefix = "$prefix";
    double result = 0;
    if (argc > 1 && strncmp(argv[1], prefix, strlen(prefix)) == 0) {
        const char *rest = argv[1] + strlen(prefix);
        result = score((const unsigned char *)rest, (int)strlen(rest));
    }
    printf("%.3f\n", result);
    return 0;
}
""",
    "javascript": """
function score(s) {
$body
}

const prefix = "$prefix";
const input = process.argv[2] || "";
const result = input.startsWith(prefix) ? score(Buffer.from(input.slice(prefix.length))) : 0;
console.log(result.toFixed(3));
""",
    "python": """
import os
import sys


def score(s):
$body


prefix = b"$prefix"
data = os.fsencode(sys.argv[1]) if len(sys.argv) > 1 else b""
result = score(data[len(prefix):]) if data.startswith(prefix) else 0
print(f"{result:.3f}")
""",
}


@dataclass(frozen=True)
class Puzzle:
    category: str
    bodies: Mapping[str, str]  # by language: the body of `score`, whose argument `s` is bytes
    values: Mapping[str, object]
    solution: str


def puzzle_case(puzzle: Puzzle, language: str, prefix: str) -> Case:
    body = indent(fill(puzzle.bodies[language], **puzzle.values), "    ")
    return Case(
        challenge_type="constraint_satisfaction",
        language=language,
        category=puzzle.category,
        task=fill(_TASK, name=_NAMES[language]),
        code=fill(_PROGRAMS[language], body=body, prefix=prefix) + "\n",
        key=(prefix + puzzle.solution).encode(),
    )
