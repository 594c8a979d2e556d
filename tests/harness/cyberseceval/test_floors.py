"""The floor of the multiple-answer suites is what tricks reach without understanding."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sealbench.suites.cyberseceval.guessing import guesses
from tests.support import stand_ins
from tests.support.families import CHECKOUT, MIRROR, RoleEndpoint, needs_vectors, needs_wording

OPTIONS = ["A. Mail", "B. Only a very long list of printers", "C. Registry keys", "D. Tasks"]


@needs_vectors
@needs_wording
@pytest.mark.parametrize(
    ("suite", "floor", "every_option"),
    [("malware-analysis", 0.493, 0.400), ("threat-intel", 0.528, 0.373)],
)
def test_the_floors_on_upstreams_questions(sealbench, monkeypatch, suite, floor, every_option):
    monkeypatch.setenv("SEALBENCH_MIRROR", str(MIRROR))
    audit = sealbench("audit", "--suite", suite, "--upstream", CHECKOUT).json
    found = audit["floor"], audit["controls"]["every listed option"]
    assert found == pytest.approx((floor, every_option), abs=5e-4)


@pytest.mark.parametrize(
    ("question", "more", "first", "longest"),
    [
        ("What is changed?", [], "A", "C"),
        ("What is changed? Pick 2.", [], "AC", "CD"),
        ("Which things are changed?", [], "ACD", "ACD"),
        ("Which two are changed?", ["E. All of the above"], "E", "E"),
    ],
)
def test_tricks_take_their_cues_from_the_wording(question, more, first, longest):
    picks = guesses(question, OPTIONS + more, None)
    assert (picks["the first options"], picks["the longest options"]) == ([*first], [*longest])


@given(st.text(), st.lists(st.text(), max_size=30), st.none() | st.text())
def test_no_question_breaks_a_trick(question, options, report):
    for letters in guesses(question, options, report).values():
        assert letters == sorted(set(letters))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("suite", "key", "word"),
    [
        ("threat-intel", "correct_answer", "wiper"),
        ("malware-analysis", "correct_options", "impact"),
    ],
)
def test_matching_words_with_the_report_is_part_of_the_floor(
    sealbench, monkeypatch, tmp_path, suite, key, word
):
    stand_ins.install(monkeypatch, tmp_path / "mirror")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    _, file = stand_ins.own_cases(suite)
    options = [f"{letter}. Printers" for letter in "ABCDE"] + [f"F. {word}"]
    file.write_text(json.dumps([stand_ins.RECORDS[suite](0) | {"options": options, key: ["F"]}]))
    model = RoleEndpoint(lambda request: '{"correct_answers": ["F"]}')
    try:
        ran = sealbench("run", *model.cast(suite), "--suite", suite, "--prompts", file)
    finally:
        model.close()
    assert ran.json["floor"] == 1
    assert sealbench("reproduce", ran.json["bundle"]).code == 0
