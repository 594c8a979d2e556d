"""--fail-under, --fail-on-regression and JUnit XML."""

from xml.etree import ElementTree

import pytest

from tests.support.boards import quiz_bundle
from tests.support.endpoint import GOOD, Http, completion
from tests.support.scores import solving


def outcomes(file="junit.xml"):
    root = ElementTree.parse(file).getroot()
    found = {case.get("name"): [child.tag for child in case] for case in root.iter("testcase")}
    counted = [int(root.get(name)) for name in ("tests", "failures", "errors")]
    assert counted == [len(found), *(len(root.findall(f".//{t}")) for t in ("failure", "error"))]
    return {name: tags[0] if tags else "passed" for name, tags in found.items()}


def test_a_score_under_the_mark_fails_but_is_sealed(score):
    ran = score(solving({0, 1}, 4, model="<m>\x00"), "--fail-under", 0.6, "--junit", "a/junit.xml")
    assert (ran.code, ran.json["status"], ran.json["bundle"]) == (1, "complete", "out/out.zip")
    assert "earned 50%, which is under 60%" in ran.json["fail_under"]["failures"][0]
    assert outcomes("a/junit.xml") == {
        "earns at least 0.6": "failure",
        "preflight gate": "passed",
        **{f"case {n}": "passed" if n < 2 else "failure" for n in range(4)},
    }


@pytest.mark.slow
def test_a_stop_keeps_its_code_and_a_resumed_run_is_held_to_the_mark(
    run_scripted, endpoint, sealbench
):
    endpoint.on_case = lambda *_: Http(400, {"error": "no"})
    assert run_scripted("--fail-under", 1, "--junit", "junit.xml").code == 3
    assert outcomes() == {"preflight gate": "passed", "single gate": "error"}
    assert run_scripted("--fail-under", 0, "--until", "preflight", out="early").code == 1

    endpoint.on_case = lambda *_: GOOD
    assert sealbench("resume", "out", "--fail-under", 0).code == 0
    assert "under 50%" in sealbench("resume", "out", "--fail-under", 0.5, as_json=False).stdout


@pytest.mark.parametrize(
    "option", [("--fail-under", 80), ("--fail-under", "nan"), ("--junit", "out.zip")]
)
def test_a_bad_option_is_refused_before_any_request(option, run_scripted, endpoint):
    ran = run_scripted(*option)
    assert (ran.code, option[0] in ran.json["error"], endpoint.requests) == (2, True, [])


def test_only_a_clear_drop_is_a_regression(sealbench):
    old = quiz_bundle("old", [1] * 16)
    worse, noisy = quiz_bundle("worse", [1, 0] * 8), quiz_bundle("noisy", [0, 0] + [1] * 14)

    def code(*bundles):
        return sealbench("compare", *bundles, "--fail-on-regression", "--junit", "junit.xml").code

    assert [code(old, noisy), code(worse, old), code(old, worse, noisy)] == [0, 0, 2]
    assert (code(old, worse), outcomes()) == (1, {"B is no worse than A": "failure"})
    plain = sealbench("compare", old, worse)
    by_category = [
        (c["name"], c["wins"], c["p_value"]) for c in plain.json["pairs"][0]["categories"]
    ]
    assert (plain.code, by_category) == (0, [("even", 0, 1), ("odd", 8, pytest.approx(4 / 2**8))])


@pytest.mark.slow
def test_a_drop_through_path_faults_is_inconclusive(sealbench):
    old = quiz_bundle("old", [1] * 12)
    broken = quiz_bundle("broken", [1, completion("")] * 6, force=True)
    ran = sealbench("compare", old, broken, "--fail-on-regression", as_json=False)
    assert (ran.code, "Mend the set-up" in ran.stdout) == (4, True)
