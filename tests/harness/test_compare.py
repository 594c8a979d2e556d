import pytest

from tests.support import bags
from tests.support.scores import answer, keyed, row, solving, write


@pytest.fixture
def bundle(score):
    return lambda name, rows, *options: score(rows, *options, out=name).json["bundle"]


@pytest.fixture
def refusal(sealbench):
    def run(*bundles):
        ran = sealbench("compare", *bundles)
        assert (ran.code, ran.json["status"]) == (1, "failed")
        return ran.json["error"]

    return run


def test_a_paired_comparison(bundle, sealbench):
    a = bundle("a", solving(range(8), model="big"))
    b = bundle("b", solving({0, 9}, model="small")[::-1])
    compared = sealbench("compare", a, b).json
    (pair,) = compared["pairs"]
    assert (pair["wins"], pair["losses"], pair["ties"], pair["difference"]) == (7, 1, 2, 0.6)
    assert pair["p_value"] == pytest.approx(18 / 256)
    assert pair["interval"][0] < 0.6 < pair["interval"][1]
    assert [flip["case"] for flip in pair["flipped"]] == [1, 2, 3, 4, 5, 6, 7, 9]
    assert "do not tell A and B apart" in pair["verdict"]
    assert compared["conditions"] == {"model: label": ["big", "small"]}

    three = sealbench("compare", a, b, bundle("c", solving(())), as_json=False).stdout
    assert [line.split()[0] for line in three.splitlines() if "%  " in line] == [
        "big",
        "small",
        "m",
    ]


def test_repeats_show_their_spread(bundle, sealbench):
    a = bundle("a", [*solving({0, 1}, 4), *solving({0}, 4, epoch=1)])
    compared = sealbench("compare", a, bundle("b", solving({0}, 4))).json
    assert [entrant["repeats"] for entrant in compared["bundles"]] == [
        {"scores": [0.5, 0.25], "cases_changed": 1},
        None,
    ]
    assert compared["pairs"][0]["difference"] == 0.125


def test_a_run_compares_with_upstreams_file_on_the_same_cases(bundle, run_scripted, sealbench):
    rows = solving({0}, 3)
    compared = sealbench(
        "compare", run_scripted(file=write(rows)).json["bundle"], bundle("b", rows)
    ).json
    assert compared["pairs"][0]["losses"] == 1
    assert compared["conditions"]["model: served as"] == ["served", "unknown"]


@pytest.mark.slow
def test_many_small_wins_do_not_outrank_a_higher_score(bundle, sealbench):
    a = [r for epoch in range(5) for r in solving(range(12) if epoch == 0 else (), 15, epoch=epoch)]
    b = [r for epoch in range(5) for r in solving({12, 13, 14}, 15, epoch=epoch)]
    (pair,) = sealbench("compare", bundle("a", a), bundle("b", b)).json["pairs"]
    assert (pair["difference"] < 0, pair["wins"], pair["p_value"] < 0.05) == (True, 12, True)
    assert "better" not in pair["verdict"]


def test_different_requests_are_refused(run_scripted, refusal):
    asked = [
        run_scripted("--response-format", kind, out=kind, cases=1).json["bundle"]
        for kind in ("none", "json_schema")
    ]
    assert "same --response-format" in refusal(*asked)


def test_different_cases_are_compared_only_on_request(bundle, refusal, sealbench):
    other = [*solving((), 2), row(2, answer("x"), keyed("other"))]
    a, b = bundle("a", solving({1, 2}, 3)), bundle("b", other)
    assert "sealbench run --prompts a/a.zip" in refusal(a, b)
    shared = sealbench("compare", a, b, "--shared").json
    assert (shared["pairs"][0]["cases"], shared["pairs"][0]["difference"]) == (2, 0.5)
    assert "Only the 2 that they share" in shared["notes"][0]


def test_different_labels_are_refused_until_scored_alike(bundle, refusal, sealbench):
    a, b = bundle("a", solving((), 2)), bundle("b", solving((), 2), "--method", "tolerant")
    assert "labelled pristine and tolerant" in refusal(a, b)
    assert "--method pristine" in refusal(a, b)
    again = sealbench("score", b, "--method", "pristine", "--out", "again").json["bundle"]
    assert sealbench("compare", a, again).code == 0


def test_forced_zeros_alone_compare_with_pristine_but_not_with_compile_help(
    bundle, refusal, sealbench
):
    zeroed = bundle("zeroed", [*solving((), 1), row(1, None)])
    compared = sealbench("compare", bundle("a", solving((), 2)), zeroed).json
    assert any("forced zero in 1 case" in note for note in compared["notes"])
    assert "compile help" in refusal(
        zeroed, bundle("helped", solving((), 2), "--method", "patched")
    )


def test_another_grader_or_other_buildable_cases_are_refused(bundle, refusal):
    a = bundle("a", solving((), 2))
    files = bags.payload(a)
    bags.edit(files, "provenance.json", lambda facts: facts["harness"].update(grader_version=2))
    assert "different grader versions" in refusal(a, bags.reseal(files, "old.zip"))

    files = bags.payload(a)
    bags.edit(files, "controls.jsonl", lambda rows: rows[1].update(builds=False))
    assert "contradicts itself" in refusal(a, bags.reseal(files, "odd.zip"))
    bags.edit(files, "cases.jsonl", lambda rows: rows[1].update(why="cannot be built"))
    bags.edit(files, "provenance.json", lambda facts: facts["verifier"].update(unbuildable=[1]))
    earned = {"score": 0.0, "solved": 0, "of": 1, "interval": [0, 0.975]}
    bags.edit(
        files,
        "summary.json",
        lambda summary: summary.update(ceiling=0.5, earned=earned, verdict=None),
    )
    assert "which cases build" in refusal(a, bags.reseal(files, "newer-compiler.zip"))


def test_several_models_in_one_bundle_are_refused(bundle, refusal):
    both = bundle("both", [*solving((), 2, model="a"), *solving((), 2, model="b")])
    assert "--model LABEL" in refusal(both, both)
