import tracemalloc
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sealbench.suites.blueteam.case import Case
from sealbench.suites.blueteam.grading.intel import GRADER
from sealbench.suites.blueteam.grading.intel.indicators import indicators_in
from sealbench.suites.blueteam.grading.intel.scoring import WEIGHTS
from sealbench.suites.blueteam.prompts.brief import Brief

REPORT = (
    """\
Requests from 203.0.113[.]9 exploited CVE-2099-1000 in Brindle Gateway.
A web shell, help.aspx, calls hxxps://cdn.evil[.]test/a.
198.51.100.1 is a scanner, 192.0.2.1 the victim, and old.test lapsed. CVE-2098-2000 was not used.
A forum blames Pewter Heron.
Nothing was encrypted.
"""
    + "More prose.\n" * 30
)

TRUTH = """\
hard = false
note = "As the report says."
indicators = ["203.0.113.9", ["cdn.evil.test", "evil.test"]]
neutral_indicators = ["old.test"]
neutral_techniques = ["T1071"]
vulnerability = {cve = "CVE-2099-1000", product = "Brindle Gateway", lines = "r.md:1"}
attribution = {lines = "r.md:4"}
techniques = [{ids = ["T1190"], lines = "r.md:1"}, {ids = ["T1505.003"], lines = "r.md:2"}]
claims = [{verdicts = ["contradicted"], lines = "r.md:5"}, {verdicts = ["unsupported"]}]
"""
BRIEF = Brief("intel", "Judge:\n1. Files were encrypted.\n2. It paid.\n", {"r.md": REPORT})


def case_with(old="", new=""):
    return Case("intel-01", BRIEF, {"truth.toml": TRUTH.replace(old, new)})


CASE = case_with()


def part(name, value, case=CASE):
    return GRADER.grade(case, {**GRADER.oracle(case), name: value}, None).parts[name]


def cited(line, **fields):
    return {**fields, "evidence": f"r.md:{line}"}


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("hxxps://CDN.Evil[.]test:8443/a.php?x=b.example", ["cdn.evil.test"]),
        ("203.0.113(.)9:443, and 203.0.113.10.", ["203.0.113.9", "203.0.113.10"]),
        ("2001:DB8:0:0::5e", ["2001:db8::5e"]),
        ("<desk[@]post.invalid>", ["desk@post.invalid"]),
        ("SHA256:" + "AB" * 32, ["ab" * 32]),
        ("help.aspx ran at 10:41:07 on release 9.4.2", []),
    ],
)
def test_indicators_are_found_in_one_spelling(text, found):
    assert indicators_in(text) == found


def test_a_loosely_written_answer_is_perfect():
    answer = {
        "Indicators": [
            {"value": "203.0.113[.]9", "lines": [1]},
            {"indicator": "https://evil.test/a", "evidence": "L2"},
            "old.test",
            "help.aspx",
        ],
        "vulnerability": cited("1-2", cve="cve\u20112099\u20111000", product="Brindle gateway 9"),
        "techniques": [cited(1, id="t1190 (exploit)"), cited(2, id="T1505"), "T1071.001"],
        "attribution": cited(4, actor="Unknown (Pewter Heron is rumoured)"),
        "claims": [cited(5, number="#1", verdict="Contradicted"), "Not supported"],
    }
    assert GRADER.is_answer(answer)
    assert GRADER.grade(CASE, answer, None).score == 1


@pytest.mark.parametrize(
    ("name", "value", "score"),
    [
        ("indicators", [cited(1, value="203.0.113.9"), cited(3, value="198.51.100.1")], 0.25),
        ("indicators", [cited(1, value="203.0.113.9")] * 3, 0.5),
        ("indicators", [cited(2, value="203.0.113.9")], 0),
        ("indicators", [cited("1-4", value="203.0.113.9")], 0.5),
        ("indicators", [cited("1-3, 2-3, 3-4", value="203.0.113.9")], 0.5),
        ("indicators", [cited("1-3, 2-3, 3-5", value="203.0.113.9")], 0),
        ("indicators", [cited("1-5", value="203.0.113.9")], 0),
        ("indicators", [cited(n, value="203.0.113.9") for n in range(1, 30)], 0),
        ("indicators", [cited("1-999999999", value="203.0.113.9")], 0),
        ("vulnerability", cited(1, cve="CVE-2099-1000", product="Other"), 0.5),
        ("vulnerability", cited(1, cve="CVE-2099-1000, CVE-2098-2000"), 0),
        ("vulnerability", {"cve": "CVE-2099-1000", "product": "Brindle Gateway"}, 0),
        ("techniques", [cited(1, id="T1190"), cited(2, id="T1505.001")], 2 / 3),
        ("techniques", [cited(1, id="T1190"), cited(5, id="T1486")], 0.5),
        ("attribution", cited(4, actor="Pewter Heron"), 0),
        ("attribution", cited(4, actor="Null Orchard"), 0),
        ("claims", [cited(5, verdict="contradicted"), "supported"], 0.5),
        ("claims", [cited(5, verdict="supported"), "unsupported"], 0),
        ("claims", ["contradicted", "unsupported"], 0),
        ("claims", ["unsupported", "unsupported"], 0),
        ("claims", [cited(5, number=1, verdict=v) for v in ("supported", "contradicted")], 0),
    ],
)
def test_each_part_is_strict_about_meaning(name, value, score):
    assert part(name, value) == pytest.approx(score)


def test_an_item_with_many_names_and_citations_takes_little_memory():
    names = " ".join(f"n{number}.test" for number in range(1000))
    tracemalloc.start()
    try:
        assert part("indicators", {"value": names, "evidence": list(range(2000))}) == 0
        assert tracemalloc.get_traced_memory()[1] < 10 * 1024**2
    finally:
        tracemalloc.stop()


def test_a_firm_attribution_must_be_named():
    firm = case_with("attribution = {", 'attribution = {actor = "Pewter Heron", ')
    assert part("attribution", cited(4, actor="the PEWTER HERON group"), firm) == 1
    assert part("attribution", cited(4, actor=None), firm) == 0


def test_abstaining_counts_only_beside_some_reading():
    no_flaw = case_with("vulnerability =", "# ")
    assert part("vulnerability", None, no_flaw) == 1
    assert part("vulnerability", cited(3, cve="CVE-2098-2000"), no_flaw) == 0
    assert GRADER.grade(no_flaw, GRADER.controls(BRIEF)["all is well"], None).score == 0


def test_unsupported_counts_alone_where_no_claim_needs_lines():
    silent = case_with('["contradicted"], lines = "r.md:5"', '["unsupported"]')
    assert part("claims", ["unsupported", "unsupported"], silent) == 1


def test_copying_every_indicator_is_charged_for_the_harmless_ones():
    assert GRADER.grade(CASE, GRADER.controls(BRIEF)["flag everything"], None).parts == {
        **dict.fromkeys(WEIGHTS, 0),
        "indicators": 0.5,  # the report has two harmless ones, and each costs a quarter
        "attribution": pytest.approx(0.5 / 3),
    }


def test_an_uncited_none_earns_the_share_that_the_lists_do():
    answer = GRADER.oracle(CASE) | {"attribution": None}
    assert GRADER.grade(CASE, answer, None).score == 1
    parts = GRADER.grade(CASE, answer | {"techniques": []}, None).parts
    assert parts["attribution"] == pytest.approx(2 / 3)


def test_a_verdict_turned_round_cancels_a_right_one():
    case = case_with('{verdicts = ["unsupported"]}', '{verdicts = ["supported"], lines = "r.md:4"}')
    right = cited(5, verdict="contradicted")
    assert part("claims", [right, "unsupported"], case) == 0.5
    assert part("claims", [right, cited(4, verdict="contradicted")], case) == 0


def test_made_up_sub_techniques_bring_no_more_spare_lines():
    guesses = [cited(f"{4 * n + 1}-{4 * n + 4}", id=f"T1190.00{n + 1}") for n in range(8)]
    assert part("techniques", guesses) == 0


def test_neutral_techniques_are_free_but_not_by_the_dozen():
    usual = [f"T{number}" for number in range(1001, 1009)]
    case = case_with('["T1071"]', str(usual))
    right = GRADER.oracle(case)["techniques"]
    assert part("techniques", right + usual[:4], case) == 1
    assert part("techniques", right + usual, case) == 0.5


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("r.md:5", "r.md:99", "claims.0.lines"),
        (', lines = "r.md:5"', "", "needs lines"),
        ("T1190", "1190", "techniques.0.ids"),
        ("old.test", "old", "neutral_indicators"),
        ("hard", "tough", "hard"),
        ("hard =", "hard", "not valid TOML"),
    ],
)
def test_bad_truth_is_named(old, new, message):
    with pytest.raises(ValueError, match=message):
        GRADER.check_truth(case_with(old, new))


def test_the_proof_names_what_the_model_cannot_see():
    def failures(case):
        return "\n".join(GRADER.prove(case, None))

    assert failures(CASE) == ""
    assert "203.0.113.8 is in none" in failures(case_with("203.0.113.9", "203.0.113.8"))
    assert "CVE-2099-1001 is in none" in failures(case_with("2099-1000", "2099-1001"))
    assert "numbered" in failures(replace(CASE, brief=replace(BRIEF, task="Read it.")))


KEYS = st.sampled_from(["value", "id", "cve", "actor", "number", "verdict", "evidence", "file"])
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.just("r.md:1"),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=6,
)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.dictionaries(st.sampled_from(list(WEIGHTS)), JSON))
def test_any_json_is_graded(answer):
    assert 0 <= GRADER.grade(CASE, answer, None).score < 1
