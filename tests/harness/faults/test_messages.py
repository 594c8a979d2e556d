"""Options and files that were once misread in silence."""

import random

import pytest

from tests.support.scores import answer, row, solving


@pytest.mark.parametrize(
    "options",
    [
        ("--model", "b"),
        ("--limit", 1, "--limit=2"),
        ("--option", "deadline=1", "--option", "Deadline=2"),
        ("--template-arg", "a=1", "--template-arg", "a=2"),
        ("--judge", "self,temperature=0,temperature=1"),
        ("--judge", "self,max_tokens=1,max-tokens=2"),
    ],
)
def test_m2_a_repeated_option_is_an_error(run_scripted, options):
    ran = run_scripted(*options)
    assert ran.code == 2
    assert "2 times" in ran.json["error"] or "twice" in ran.json["error"]


def test_m3_a_bundle_brings_its_epochs(run_scripted):
    bundle = run_scripted("--epochs", 2, "--limit", 2, cases=4).json["bundle"]
    assert run_scripted(file=bundle, out="same").json["counts"]["cases"] == 4
    assert run_scripted("--epochs", 1, file=bundle, out="once").json["counts"]["cases"] == 2


@pytest.mark.slow
def test_m4_swapping_the_sides_mirrors_the_comparison(score, sealbench):
    score(solving(range(8), 12), out="a")
    score(solving({0, 1, 11}, 12), out="b")
    one, other = (
        sealbench("compare", *order).json["pairs"][0]
        for order in (("a/a.zip", "b/b.zip"), ("b/b.zip", "a/a.zip"))
    )
    assert one["interval"] == [-bound for bound in reversed(other["interval"])]


def test_a_winner_is_named_only_where_the_interval_leaves_out_0():
    from sealbench.bundle.compare import _Contest

    chance = random.Random(0)
    for _ in range(60):
        values = [
            chance.choice((0, 0.05, 0.05, 0.05, 1, -0.4)) for _ in range(chance.randint(5, 40))
        ]
        contest, mirrored = _Contest(values), _Contest([-value for value in values])
        low, high = contest.interval
        assert mirrored.interval == (-high, -low)
        assert contest.win == -mirrored.win
        assert contest.win == 0 or low > 0 or high < 0


def test_g16_score_says_how_many_stored_verdicts_it_overturned(score):
    rows = [row(n, answer("key0")) | {"score": 1.0} for n in range(3)]
    assert score(rows).json["overturned"] == 2


def test_every_result_names_its_model(run_scripted, score):
    assert "Model       famous" in run_scripted(label="famous", cases=1, as_json=False).stdout
    assert score(solving({0}, 1, model="theirs"), out="scored").json["model"] == "theirs"
