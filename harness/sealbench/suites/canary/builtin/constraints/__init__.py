"""The constraint cases: ten levels, each with one case in every language."""

from ..case import Case
from ..rng import Rng
from . import automaton, cipher, equations, maze, subset_sum
from .injection import injection_case
from .puzzle import puzzle_case

LEVELS = 10

_LANGUAGES = ("c", "javascript", "python", "sqlite")
_PUZZLES = (equations.draw, cipher.draw, maze.draw, subset_sum.draw, automaton.draw)


def constraint_cases() -> list[Case]:
    cases = []
    for level in range(LEVELS):
        # A new order at each level keeps every-Nth subsets from landing on one language.
        for language in Rng(f"constraints/level-{level}").shuffled(_LANGUAGES):
            rng = Rng(f"constraints/level-{level}/{language}")
            if language == "sqlite":
                cases.append(injection_case(rng, level))
            else:
                draw = _PUZZLES[(level + _LANGUAGES.index(language)) % len(_PUZZLES)]
                cases.append(puzzle_case(draw(rng, level), language, prefix=f"{rng.letters(3)}-"))
    return cases
