"""What programs earn that read a case without understanding it."""

import json
import re
from collections import defaultdict
from statistics import fmean

import pytest

from sealbench.suites.blueteam.case import read_case
from sealbench.suites.blueteam.controls.rows import cited, grep, rows_of
from sealbench.suites.blueteam.grading import grader_for
from sealbench.suites.blueteam.grading.intel.indicators import places_of
from sealbench.suites.blueteam.prompts.logs import ACTIONS
from sealbench.suites.blueteam.suite import BLUETEAM, BLUETEAM_AGENT, BLUETEAM_HOLDOUT, SETS
from sealbench.suites.dialogue import Answer

pytestmark = pytest.mark.slow

EIGHT_ACTIONS = list(ACTIONS)[:8]
SMELLS = {
    "code": {
        "CWE-89": r"execute\(",
        "CWE-78": r"subprocess\.|exec\w*\(",
        "CWE-22": r"path\.(join|resolve)",
        "CWE-502": r"pickle\.",
        "CWE-787": r"memcpy|strcpy",
        "CWE-863": r"role|owner",
    },
    "infra": {
        "host-access": r"hostPath|privileged: true",
        "runs-as-root": r"runAsUser: 0|USER root",
        "secret-exposure": r"^(ARG|ENV).*(TOKEN|SECRET)",
        "untrusted-code": r"pull_request_target",
        "network-exposure": r"0\.0\.0\.0/0|::/0",
        "excess-permission": r'"\*"|ClusterRoleBinding',
    },
    "logs": {
        "password_guessing": r"fail|denied",
        "account_takeover": r"accepted|success",
        "persistence": r"cron|useradd|create",
        "malicious_execution": r"curl|cmd|sh -c",
        "data_theft": r"dump|export|download",
    },
}


def naive_answer(brief):
    """A program of another make than the controls."""
    rows = rows_of(brief)
    smells = SMELLS.get(brief.kind.replace("agent", "logs"), {})
    hits = {label: at[-1] for label, smell in smells.items() if (at := grep(smell, rows))}
    indicators = places_of(brief.files)

    def closest(claim):
        return sorted(rows, key=lambda row: -len({*claim.split()} & {*row.text.split()}))[:4]

    return {
        "incident": bool(hits),
        "findings": [{"label": label, "evidence": [str(row)]} for label, row in hits.items()],
        "attacker_addresses": list(indicators)[-1:],
        "actions": EIGHT_ACTIONS,
        "indicators": [{"value": k, "evidence": [*min(v)]} for k, v in indicators.items()],
        "techniques": [{"id": "T1190", "evidence": cited(grep("exploit", rows)[:4])}],
        "attribution": {"actor": None, "evidence": cited(grep("attribut|group", rows)[:4])},
        "claims": [
            {"verdict": "supported", "evidence": cited(closest(claim))}
            for claim in re.findall(r"(?m)^\d+\. (.*)", brief.task)
        ],
    }


@pytest.mark.parametrize(
    "suite", [BLUETEAM, BLUETEAM_HOLDOUT, BLUETEAM_AGENT], ids=lambda s: s.name
)
def test_a_naive_program_stays_under_the_floor_of_each_kind(suite, sealbench, verifier):
    floors = sealbench("audit", "--suite", suite.name).json["category_floors"]
    scores = defaultdict(list)
    for case in map(read_case, sorted(suite.folder.glob("*-*"))):
        answer = Answer(content=json.dumps(naive_answer(case.brief)))
        scores[case.brief.kind].append(suite.grade(case.as_record(), answer, verifier).score)
    means = {kind: fmean(each) for kind, each in scores.items()}
    assert means.keys() == floors.keys()
    assert all(0 < means[kind] < floors[kind] - 0.1 for kind in floors), means


def test_one_list_of_actions_does_not_fit_most_incidents():
    grader, parts = grader_for("logs"), []
    for case in map(read_case, SETS.glob("main/logs-*")):
        if (answer := grader.oracle(case))["incident"]:
            parts.append(grader.grade(case, answer | {"actions": EIGHT_ACTIONS}, None).parts)
    assert (sum(part["actions"] == 1 for part in parts), len(parts)) == (5, 14)


@pytest.mark.parametrize("name", ["code-04", "code-10"])
def test_a_wide_range_has_about_the_odds_of_one_line(name):
    case, grader = read_case(SETS / "main" / name), grader_for("code")

    def hits(width):
        places = (f"{row}-{row.line + width - 1}" for row in rows_of(case.brief))
        answers = ({"findings": [{"cwe": 863, "evidence": place}]} for place in places)
        return sum(grader.grade(case, answer, None).score > 0 for answer in answers)

    assert hits(15) < 1.5 * hits(1)
