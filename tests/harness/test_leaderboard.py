import csv
import json
import re
from contextlib import chdir
from dataclasses import replace
from pathlib import Path

import pytest

from sealbench import api
from sealbench.bundle.consistency import read_result
from sealbench.leaderboard.board import Entry, build_leaderboard
from sealbench.leaderboard.charts import Scale
from sealbench.leaderboard.render import render_leaderboard
from tests.support.boards import quiz_bundle
from tests.support.scores import solving
from tests.support.studies import FINALS, rows_of, write_study

SCORES = {"weak": [1] * 3 + [0] * 13, "best": [1] * 15 + [0], "close": [0] * 2 + [1] * 14}
HOSTILE = "</script><img src=x onerror=alert(1)>|[a](b)\x1b[2J"


@pytest.fixture(scope="module")
def three(tmp_path_factory):
    with chdir(tmp_path_factory.mktemp("three")):
        costs = {"best": 0.01, "close": 0.001, "weak": None}
        return [
            quiz_bundle(name, scores, said=HOSTILE, cost=costs[name]).resolve()
            for name, scores in SCORES.items()
        ]


def test_rows_are_best_first_and_unscored_last(three):
    entries = [Entry("down", "quiz", "blocked", reason="endpoint: no reply")]
    entries += [Entry(path.stem, "quiz", "complete", read_result(path)[0]) for path in three]
    rows = build_leaderboard(entries).as_json()["leaderboard"]
    assert [(row["model"], row["status"], row["rank_range"]) for row in rows] == [
        ("best", "complete", [1, 2]),
        ("close", "complete", [1, 2]),
        ("weak", "complete", [3, 3]),
        ("down", "blocked", None),
    ]
    best = rows[0]
    assert (best["earned"]["score"], best["floor"]) == pytest.approx((15 / 16, 0.1))
    assert best["categories"] == {"even": 1, "odd": 7 / 8}
    assert (best["completion"], best["tokens_per_case"], best["cost"]) == (1, 5, 0.16)
    assert (rows[-1]["earned"], rows[-1]["reason"]) == (None, "endpoint: no reply")


def test_the_verdict_names_the_ties_and_what_else_sets_them_apart(three, sealbench):
    found = sealbench("leaderboard", *three, three[0]).json
    assert found["verdict"].startswith(
        "best leads with 93.8%, but 16 cases cannot tell it from close."
    )
    assert "costs the least (1 per 1,000 cases)" in found["verdict"]
    close, clear, _ = found["rankings"][0]["pairs"]
    assert (close["told_apart"], close["more_cases"]) == (False, 490)
    # Twelve wins and no loss, and the smallest of three p-values.
    assert (clear["told_apart"], clear["p_value"]) == (True, pytest.approx(3 * 2 / 2**12))
    assert api.leaderboard(*three[:2]).headline.startswith("Use best: it earned 93.8%")
    assert "no other result" in api.leaderboard(three[0]).headline


def test_every_format_has_the_rows_and_keeps_a_reply_as_text(three, sealbench):
    for name in ("board.html", "board.md", "board.csv"):
        assert sealbench("report", *three, "--out", name).code == 0
    with Path("board.csv").open(newline="") as file:
        rows = [(row["model"], row["rank"], row["category odd"]) for row in csv.DictReader(file)]
    assert rows == [("best", "1", "0.875"), ("close", "2", "0.875"), ("weak", "3", "0.125")]
    assert "| 1-2 | best | 93.8% |" in Path("board.md").read_text()
    page = Path("board.html").read_text()
    assert not re.search("<img|\x1b|A minus B", page)
    case = json.loads(re.search('id="grid-0-0">(.*?)</script>', page)[1])
    assert [epochs[0][2][:11] for epochs in case["replies"]] == [
        f"{n} </script>" for n in (1, 0, 1)
    ]


def test_other_cases_are_ranked_apart_unless_the_shared_ones_are_asked_for(three, sealbench):
    few = quiz_bundle("few", {0: 1, 1: 0, 99: 1})
    main, apart = sealbench("leaderboard", few, *three).json["rankings"]
    assert (main["models"], main["apart"]) == (["best", "close", "weak"], None)
    assert main["verdict"].endswith("This leaves out 1 result that cannot be compared.")
    assert "with 2 in common. Add --shared" in apart["apart"]
    assert sealbench("compare", few, *three, as_json=False).code == 1

    rows = sealbench("leaderboard", few, *three, "--shared").json["leaderboard"]
    assert [(row["model"], row["rank"], row["earned"]["solved"]) for row in rows] == [
        ("best", 1, 2),
        ("weak", 1, 2),
        ("few", 3, 1),
        ("close", 4, 0),
    ]


@pytest.mark.slow
def test_several_suites_get_an_overview_and_namesakes_are_told_apart(sealbench, monkeypatch):
    name = f"=m{HOSTILE}"
    bundles = [
        quiz_bundle(name, scores, out=out, suites=("quiz", "exam"))
        for out, scores in (("a", [1, 1, 1]), ("b", [0, 1, 0]))
    ]
    monkeypatch.setenv("COLUMNS", "60")
    said = sealbench("leaderboard", *bundles, "--out", "x.csv", as_json=False).stdout
    assert "\x1b" not in said
    assert re.search(r"\(a\) +\* 100.0% +\* 100.0%", said)
    with Path("x.csv").open(newline="") as file:
        rows = [(row["suite"], row["model"][:3], row["model"][-3:]) for row in csv.DictReader(file)]
    assert rows == [(suite, "'=m", mark) for suite in ("exam", "quiz") for mark in ("(a)", "(b)")]
    assert sealbench("report", *bundles, "--out", "x.md").code == 0
    assert not re.search(r"(?<!\\)(<img|\[a\])", Path("x.md").read_text())


@pytest.mark.slow
def test_another_method_is_ranked_apart_and_several_models_have_no_row_score(score, sealbench):
    bundles = [
        score(solving({0}, 2, model="kind"), "--method", "tolerant", out="a"),
        score(solving((), 2, model="plain"), out="b"),
        score([*solving((), 2, model="x"), *solving((), 2, model="y")], out="c"),
    ]
    found = sealbench("leaderboard", *(each.json["bundle"] for each in bundles)).json
    plain, kind, both = found["leaderboard"]
    assert (plain["model"], plain["reason"]) == ("plain", None)
    assert "labelled pristine and tolerant" in kind["reason"]
    assert (both["earned"], "--model LABEL" in both["reason"]) == (None, True)


@pytest.mark.slow
def test_a_studys_bundle_gives_the_studys_own_leaderboard(endpoint, sealbench):
    file = write_study(endpoint, ("idle", "absent", "best"), suite="epochs = 2", more=FINALS)
    study = sealbench("study", file, "--out", "out")
    again = sealbench("leaderboard", study.json["bundle"])
    assert rows_of(again) == rows_of(study)
    assert [(row["model"], row["epochs"]) for row in again.json["leaderboard"][:2]] == [
        ("best", 2),
        ("idle", 2),
    ]
    page = Path(sealbench("report", study.json["bundle"]).json["report"]).read_text()
    assert "No score for <b>absent</b>, blocked" in page
    assert "Finalists" in page


@pytest.mark.parametrize("values", [[0], [0, 0.004], [3, 7], [0.001, 900], [5, 100], [1e-12, 1e9]])
def test_a_plot_holds_its_values_and_a_few_ticks(values):
    scale = Scale.holding(values)
    assert 2 <= len(scale.ticks) <= 7
    assert all(0 < scale.place(value) < 100 for value in [*values, *scale.ticks])


@pytest.mark.slow
def test_in_chromium_a_cell_opens_the_replies_side_by_side(three, sealbench, browser):
    def found(selector):
        return browser.find_elements("css selector", selector)

    sealbench("leaderboard", *three, "--out", "board.html")
    browser.get(Path("board.html").resolve().as_uri())
    assert [title.text for title in found("figure h2")] == [
        "Score against time",
        "Score against cost",
        "Score under a deadline",
    ]
    found(".grid input")[0].send_keys("q15")
    assert [cell.text for cell in found(".grid td")] == ["0", "100", "0"]
    found(".grid td")[1].click()
    shown = HOSTILE.replace("\x1b", "\\x1b")
    assert [pre.text for pre in found("article pre")] == [f"{n} {shown}" for n in (0, 1, 0)]
    assert ([each.text for each in found(".chosen b")], found("img")) == (["close"], [])
    assert browser.execute_script("return performance.getEntriesByType('resource')") == []
    narrow = {"width": 360, "height": 700, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", narrow)
    assert browser.execute_script("return document.documentElement.scrollWidth") <= 360


@pytest.mark.parametrize("seconds", [-1, 1e300, float("nan")])
def test_a_time_that_cannot_be_true_is_unknown(seconds, three):
    sound = read_result(three[1])[0]
    samples = [s.with_exchanges(lambda e: e.but(seconds=seconds)) for s in sound.run.samples]
    odd = replace(sound, run=replace(sound.run, samples=samples))
    results = {"odd": odd, "sound": sound}
    board = build_leaderboard(Entry(name, "quiz", "complete", r) for name, r in results.items())
    assert [row.median_seconds is None for row in board.rows] == [True, False]
    assert b"Score under a deadline" in b"".join(render_leaderboard(board, "html"))
