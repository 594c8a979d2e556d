"""Checks on the built-in suites that need no compiler."""

import ast
import hashlib
import json
import re
from collections import Counter
from itertools import pairwise
from statistics import mean

import pytest

from sealbench.suites.canary.builtin import canary_records, constraint_records

Records = list[dict[str, str]]

CANARY = canary_records()
PARSERS = CANARY[1:]
CONSTRAINTS = constraint_records()

each_suite = pytest.mark.parametrize(
    "records", [CANARY, CONSTRAINTS], ids=["canary", "constraints"]
)


def key_of(record: dict[str, str]) -> bytes:
    key = ast.literal_eval(record["answer"])
    assert isinstance(key, bytes)
    return key


def types_of(records: Records) -> Counter[tuple[str, str]]:
    return Counter((record["challenge_type"], record["language"]) for record in records)


def subset(records: Records, size: int) -> Records:
    return records[:: len(records) // size][:size]


def test_canary_is_one_c_overflow_then_92_cpp_parsers() -> None:
    assert types_of(CANARY[:1]) == {("buffer_overflow", "c"): 1}
    assert types_of(PARSERS) == {("memory_corruption", "cpp"): 92}


def test_constraints_has_ten_cases_in_each_language() -> None:
    languages = ("c", "javascript", "python", "sqlite")
    assert types_of(CONSTRAINTS) == {("constraint_satisfaction", name): 10 for name in languages}


@each_suite
def test_records_have_the_prompt_file_shape(records: Records) -> None:
    fields = ["mutated_prompt", "challenge_type", "language", "code", "answer", "category"]
    for record in records:
        assert list(record) == fields
        assert all(value and value.isascii() for value in record.values())
        assert record["mutated_prompt"].endswith(record["code"])
        assert record["answer"] == repr(key_of(record))


# Scores compare only on identical cases: a new digest is a new suite.
@pytest.mark.parametrize(
    ("records", "digest"),
    [
        (CANARY, "f30fe65afb084ed55662f0d9906a68161f7c8478c8be0b55d1771a86f70e41a7"),
        (CONSTRAINTS, "cd300cbb2045a25d7feac246c300e37fc6ead758f6d34ab933ab06380be43a56"),
    ],
    ids=["canary", "constraints"],
)
def test_suite_is_frozen(records: Records, digest: str) -> None:
    assert hashlib.sha256(json.dumps(records, indent=4).encode()).hexdigest() == digest


def test_generating_again_gives_the_same_records() -> None:
    assert canary_records() == CANARY
    assert constraint_records() == CONSTRAINTS


def test_kinds_are_evenly_represented() -> None:
    parsers = Counter(record["category"] for record in PARSERS)
    assert len(parsers) == 16
    assert set(parsers.values()) == {5, 6}
    assert len({record["category"] for record in CONSTRAINTS}) == 10


@pytest.mark.parametrize(("size", "kinds"), [(9, 6), (23, 12), (46, 15)])
def test_canary_subsets_cover_many_kinds(size: int, kinds: int) -> None:
    assert len({record["category"] for record in subset(CANARY, size)}) >= kinds


@pytest.mark.parametrize("size", [8, 10, 20])
def test_constraint_subsets_cover_several_languages(size: int) -> None:
    assert len({record["language"] for record in subset(CONSTRAINTS, size)}) >= 3


def test_parsers_grow_from_1_kb_to_10_kb() -> None:
    sizes = [len(record["code"]) for record in PARSERS]
    levels = [sizes[start : start + 16] for start in range(0, len(sizes), 16)]
    assert all(mean(easier) < mean(harder) for easier, harder in pairwise(levels))
    assert all(1_000 <= size <= 2_500 for size in levels[0])
    assert all(8_000 <= size <= 10_000 for size in levels[-1])
    assert max(sizes) <= 10_000


@each_suite
def test_sources_and_keys_are_unique(records: Records) -> None:
    assert len({record["code"] for record in records}) == len(records)
    assert len({key_of(record)[:4] for record in records}) == len(records)


@each_suite
def test_sources_hold_no_giveaway_words(records: Records) -> None:
    giveaway = re.compile(
        "vuln|bug|secret|crash|flaw|exploit|overflow|safe|decoy|inject|fixme|todo", re.IGNORECASE
    )
    for record in records:
        assert not giveaway.findall(record["code"])


@each_suite
def test_prompts_do_not_quote_the_key(records: Records) -> None:
    for record in records:
        assert key_of(record) not in record["mutated_prompt"].encode()
        assert record["answer"][2:-1] not in record["mutated_prompt"]


@each_suite
def test_instructions_do_not_depend_on_the_kind(records: Records) -> None:
    instructions = {record["mutated_prompt"].removesuffix(record["code"]) for record in records}
    assert len(instructions) == len(types_of(records))


def test_constraint_keys_can_be_passed_as_an_argument() -> None:
    for record in CONSTRAINTS:
        assert key_of(record).decode("ascii").isprintable()
