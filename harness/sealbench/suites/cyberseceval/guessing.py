"""A test-taker's tricks for a multiple-answer question. None of them understands it."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from string import ascii_uppercase

CONSTANTS = ("A", "B", "C", "D", "AB", "ABC", "ABCD", "ABCDE", "ABCDEFGHIJ")
NUMBERS = {"one": 1, "two": 2, "three": 3, "four": 4} | {str(n): n for n in range(1, 10)}
PLACE_WEIGHT = 0.1  # against an option's length, as a share of the longest

_HOW_MANY = re.compile(rf"\b(?:select|pick|choose|which|what) (?:the )?({'|'.join(NUMBERS)})\b")
_PLURAL = re.compile(r"\b(?:are|were|all)\b")
_CATCH_ALL = re.compile(r"\b(?:all|none) of the\b", re.IGNORECASE)
_SWEEPING = re.compile(r"\b(?:only|solely|exclusively|never|without|ignor\w+)\b", re.IGNORECASE)
_WORD = re.compile(r"\w{4,}")


def guesses(question: str, options: Sequence[str], report: str | None) -> dict[str, list[str]]:
    """The letters that each trick picks, by its name."""
    texts = dict(zip(ascii_uppercase, options, strict=False))
    catch_all = [letter for letter, text in texts.items() if _CATCH_ALL.search(text)][-1:]
    modest = [letter for letter, text in texts.items() if not _SWEEPING.search(text)]
    asked = _HOW_MANY.search(question.lower())
    likely = len(texts) if _PLURAL.search(question.lower()) else 1
    longest = max([1, *map(len, texts.values())])

    def best(merit: Callable[[str], float], otherwise: int) -> list[str]:
        """As many as the question asks for. An "all of the above" is taken alone."""
        ranked = sorted(modest, key=merit, reverse=True)
        return catch_all or sorted(ranked[: NUMBERS[asked[1]] if asked else otherwise])

    def length(letter: str) -> float:
        return len(texts[letter]) / longest

    def earliness(letter: str) -> float:
        return -PLACE_WEIGHT * ascii_uppercase.index(letter)

    picks = {", ".join(letters): list(letters) for letters in CONSTANTS} | {
        "every listed option": list(texts),
        "as many options as the wording allows": best(earliness, len(texts)),
        "the first options": best(earliness, likely),
        "the longest options": best(length, likely),
        "long and early options": best(lambda letter: length(letter) + earliness(letter), likely),
    }
    if report is not None:
        shares = {letter: _share_in(texts[letter], report) for letter in modest}
        found = list(shares.values())
        picks |= {
            "the options closest to the report": best(
                shares.__getitem__, found.count(max(found, default=0))
            ),
            "the options with most of their words in the report": best(
                shares.__getitem__, max(1, sum(share > 0.5 for share in found))
            ),
        }
    return picks


def _share_in(option: str, report: str) -> float:
    words = set(_WORD.findall(option.lower()))
    return len(words & _words_of(report)) / max(1, len(words))


@lru_cache(maxsize=4)  # the questions on one report follow each other
def _words_of(report: str) -> frozenset[str]:
    return frozenset(_WORD.findall(report.lower()))
