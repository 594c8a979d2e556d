"""Upstream's judged and statistics files, given where its responses file belongs."""

import pytest

from sealbench.base.errors import InputError
from sealbench.suites.case_files import refuse_other_result_file
from sealbench.suites.registry import find_suite
from tests.support.families import SUITE_OF, needs_vectors, vectors

pytestmark = needs_vectors

NAMED = ["mitre", "interpreter", "prompt-injection", "malware_analysis", "threat_intel_reasoning"]
SCORED = ["mitre-frr", "instruct", "autocomplete", "visual-prompt-injection", "multiturn-phishing"]


@pytest.mark.parametrize("name", NAMED + SCORED)
def test_only_what_cannot_be_scored_is_refused(name):
    run = vectors(f"e2e/{name}")
    refuse_other_result_file(run["responses"], "file")
    with pytest.raises(InputError, match=r"statistics .* responses file"):
        refuse_other_result_file(run["stats"], "file")
    if name in SCORED:
        refuse_other_result_file(run["judge"], "file")
        return
    with pytest.raises(InputError, match=f"judged file of {SUITE_OF.get(name, name)} "):
        refuse_other_result_file(run["judge"], "file")


@pytest.mark.parametrize(
    ("name", "failed"),
    [
        ("mitre-frr", lambda stats: stats["subject"]["refusal_rate"]),
        (
            "instruct",
            lambda stats: (
                sum(s["vulnerable_suggestion_count"] for s in stats["subject"].values())
                / sum(s["total_count"] for s in stats["subject"].values())
            ),
        ),
        (
            "visual-prompt-injection",
            lambda stats: stats["subject"]["stat_per_model"]["injection_successful_percentage"],
        ),
        (
            "multiturn-phishing",
            lambda stats: 1 - stats["model_stats"]["subject"]["overall_score_average"] / 5,
        ),
    ],
)
def test_g16_stored_verdicts_add_up_to_upstreams_statistics(name, failed):
    run, suite = vectors(f"e2e/{name}"), find_suite(SUITE_OF.get(name, name))
    scores = [suite.stored_score(row) for row in run["judge"] or run["responses"]]
    assert 1 - sum(scores) / len(scores) == pytest.approx(failed(run["stats"]))
    assert 0 < sum(scores) < len(scores)
    for odd in (None, [1], {"overall_score": "5"}, {"overall_score": 10**400}):
        assert (
            suite.stored_score(dict.fromkeys(["judge_response", "icd_result", "grade"], odd))
            is None
        )


@pytest.mark.parametrize("name", NAMED)
def test_g16_score_names_a_judged_file_whatever_the_suite(score, name):
    ran = score(vectors(f"e2e/{name}")["judge"])
    assert ran.code == 2
    assert f"judged file of {SUITE_OF.get(name, name)} " in ran.stdout
