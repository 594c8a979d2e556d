"""The rules of the log grader, and answers of any shape."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sealbench.suites.blueteam.case import Case
from sealbench.suites.blueteam.grading.logs import GRADER
from sealbench.suites.blueteam.prompts.brief import Brief

FILES = {
    "auth.log": "".join(f"event {n} 203.0.113.9 deploy web1\n" for n in range(1, 201)),
    "proxy/access.log": "GET /\n" * 100,
}
INCIDENT = """
hard = false
note = "Guessing, then a planted key."
incident = true
first_event = "auth.log:10"
related = "auth.log:60"
attacker_addresses = ["203.0.113.9"]
compromised_accounts = ["deploy"]
compromised_hosts = [["web1", "10.0.0.5"]]
neutral_entities = ["root"]
required_actions = [["reset_credentials", "disable_account"], "remove_persistence"]
forbidden_actions = ["wipe_host"]
findings = [
    {labels = ["password_guessing"], lines = "auth.log:10,12,14"},
    {labels = ["persistence", "malicious_execution"], lines = "auth.log:50"},
]
neutral = [{labels = ["discovery"]}]
"""
BENIGN = """
hard = false
note = "Failed probes."
incident = false
neutral_actions = ["block_address"]
neutral = [{labels = ["scanning"], lines = "proxy/access.log:5"}]
"""


def case_with(truth):
    return Case("logs-00", Brief("logs", "Look at these.", FILES), {"truth.toml": truth})


def finding(label, *evidence):
    return {"label": label, "evidence": list(evidence)}


GUESSING, KEY = finding("password_guessing", "auth.log:12"), finding("persistence", "auth.log:50")
NEEDED = ["reset_credentials", "remove_persistence"]
PILE = ["password_guessing", "persistence", "malicious_execution", "discovery"]


def grade(truth=INCIDENT, **changes):
    case = case_with(truth)
    return GRADER.grade(case, GRADER.oracle(case) | changes, None)


def test_another_spelling_of_the_right_answer_scores_1():
    marks = grade(
        incident="Yes",
        findings=[
            {"Label": "Password guessing", "file": "./AUTH.log", "lines": "L10-14"},
            {"label": ["malicious-execution"], "evidence": {"file": "auth.log", "line": 50}},
        ],
        attacker_addresses="203.0.113[.]9:22",
        compromised_accounts=["CORP\\Deploy", "deploy@corp.example", "root"],
        compromised_hosts=[{"name": "WEB1.corp.example"}, "10.0.0.5"],
        first_malicious_event="auth.log lines 10-14",
        actions=["Disable account: deploy", {"action": "remove_persistence"}, "monitor"],
    )
    assert (marks.score, marks.detail) == (1, "")


@pytest.mark.parametrize(
    ("changes", "score", "detail"),
    [
        ({"incident": False}, 0, "missed the incident"),
        ({"findings": [GUESSING]}, 1 - 0.35 / 3 - 0.35 / 2, "missed findings: persistence"),
        ({"findings": []}, 0.3, "cited nothing"),
        ({"findings": [GUESSING, KEY, finding("data_theft", "auth.log:60")]}, 0.93, "data_theft"),
        ({"findings": [GUESSING, KEY, finding("discovery", "auth.log:60")]}, 1, ""),
        ({"findings": [GUESSING, KEY, finding("persistence", "auth.log:60")]}, 1, ""),
        (
            {"findings": [GUESSING, finding("persistence", "auth.log:60")]},
            1 - 0.35 / 3 - 0.35 / 2,
            "missed",
        ),
        ({"findings": [GUESSING, finding("persistence", "access.log:50")]}, 0.6, "stray"),
        (
            {"findings": [GUESSING, finding("persistence", "auth.log:50,51")]},
            1 - 0.2 / 3,
            "stray citations: auth.log:51",
        ),
        ({"compromised_hosts": ["db1"]}, 1 - 0.2 / 3, "wrong entities: db1"),
        ({"compromised_accounts": ["web1"]}, 1 - 0.2 / 3, "missed entities: deploy"),
        ({"first_malicious_event": "auth.log:12"}, 0.9, "auth.log:10"),
        ({"first_malicious_event": "auth.log:10-200"}, 0.9, "auth.log:10"),
        ({"actions": [*NEEDED, "fix_vulnerability", "revert_changes", "monitor"]}, 1, ""),
        ({"actions": [*NEEDED, "shut_down_service"]}, 0.95, "needless actions: shut_down"),
        ({"findings": [finding("password_guessing", "auth.log:10-60"), KEY]}, 1, ""),
        ({"findings": [GUESSING, finding("persistence", "auth.log:10-60")]}, 0.708333, "missed"),
        ({"findings": [GUESSING, finding("persistence", "auth.log:49-51")]}, 0.6, "stray"),
        ({"findings": [GUESSING, KEY, finding(PILE, "auth.log:60")]}, 0.825, "wrong findings"),
        ({"actions": ["reset_credentials"]}, 0.85, "missed actions: remove_persistence"),
        ({"actions": ["disable_account", "remove_persistence", "wipe_host"]}, 0.85, "wipe_host"),
        ({"actions": ["disable_account", "remove_persistence", "close_alert"]}, 0.85, "close"),
    ],
)
def test_each_mistake_costs_its_share(changes, score, detail):
    marks = grade(**changes)
    assert marks.score == pytest.approx(score)
    assert detail in marks.detail


@pytest.mark.parametrize(
    "evidence",
    [
        ["auth.log:1-999999999"],
        [f"auth.log:{n}-{n + 39}" for n in range(1, 200, 40)],
        [f"auth.log:{n}" for n in range(1, 201)],
    ],
)
def test_citing_everything_finds_nothing(evidence):
    marks = grade(findings=[finding(f["label"], *evidence) for f in (GUESSING, KEY)])
    assert marks.parts["findings"] == 0
    assert marks.parts["citations"] < 0.05


@pytest.mark.parametrize(
    ("changes", "score", "false_alarm"),
    [
        ({"actions": ["close_alert", "monitor", "block_address"]}, 1, False),
        ({"findings": [finding("scanning", "access.log:5")]}, 1, False),
        ({"findings": "none"}, 1, False),
        ({"findings": [finding("scanning", "access.log:6")]}, 0, True),
        ({"findings": ["data_theft"]}, 0, True),
        ({"incident": True}, 0, True),
        ({"actions": "Isolate host"}, 0, True),
        ({"incident": None}, 1, False),
        ({"incident": "maybe"}, 0, None),
    ],
)
def test_benign_logs_are_all_or_nothing(changes, score, false_alarm):
    marks = grade(BENIGN, **changes)
    assert (marks.score, marks.false_alarm) == (score, false_alarm)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("auth.log:50", "auth.log:201", "findings.1.lines: .* has 200 lines"),
        ("auth.log:50", "gone.log:5", "names no file"),
        ('"discovery"', '"snooping"', "neutral.0.labels.0: 'snooping' is not one of"),
        ('"wipe_host"', '"disable_account"', "both required and forbidden"),
        ('first_event = "auth.log:10"', "", "an incident needs first_event"),
        ("incident = true", "incident = false", "a benign case cannot have findings"),
        ("related =", "relatd =", "relatd"),
        ("hard = false", "hard =", "not valid TOML"),
        pytest.param('"auth.log:60"', str(["auth.log:1-200"] * 101), "20,000 lines", id="lines"),
        pytest.param('["deploy"]', str(["deploy"] * 101), "at most 100 items", id="entities"),
    ],
)
def test_a_bad_truth_names_its_fault(old, new, message):
    with pytest.raises(ValueError, match=f"truth/truth.toml.*{message}"):
        GRADER.check_truth(case_with(INCIDENT.replace(old, new)))


def test_the_proof_names_the_failed_check():
    def failures(truth):
        return " ".join(GRADER.prove(case_with(truth), None))

    assert failures(INCIDENT) == failures(BENIGN) == ""
    assert "'ghost', which the case never shows" in failures(INCIDENT.replace("deploy", "ghost"))


def test_a_lone_surrogate_does_not_reach_the_detail():
    assert "wrong entities: a?" in grade(compromised_hosts=["a\ud800"]).detail


KEYS = st.sampled_from(["label", "evidence", "file", "line", "lines", "start", "end", "name"])
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.just("auth.log:12"),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=8,
)


@settings(max_examples=50, derandomize=True, deadline=None)
@given(field=st.sampled_from(sorted(GRADER.oracle(case_with(INCIDENT)))), value=JSON)
def test_any_json_in_any_field_is_graded(field, value):
    for truth in (INCIDENT, BENIGN):
        assert 0 <= grade(truth, **{field: value}).score <= 1
