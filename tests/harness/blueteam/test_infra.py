"""The infrastructure grader as a whole: scores, truth files and hostile edits."""

import re
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sealbench.suites import blueteam
from sealbench.suites.blueteam.case import read_case
from sealbench.suites.blueteam.grading.infra import GRADER

FOLDERS = {path.name: path for path in Path(blueteam.__file__).parent.glob("sets/*/infra-*")}
NETWORK, DOCKER, WORKFLOW, TERRAFORM = "infra-01", "infra-02", "infra-14", "infra-18"


def grade_edit(name, file, find, new):
    case = read_case(FOLDERS[name])
    edits = [{"file": file, "find": find, "replace": new}]
    return GRADER.grade(case, GRADER.oracle(case) | {"edits": edits}, None)


def test_a_rule_is_read_however_it_is_spelled():
    assert GRADER.labels_in("Network_Exposure (ingress)") == ["network-exposure"]
    assert GRADER.labels_in("exposure") == []


@pytest.mark.parametrize(
    ("name", "file", "find", "new"),
    [
        (NETWORK, "ledger/network.yaml", "", "# gone\n"),
        (NETWORK, "ledger/network.yaml", "port: 5432", "port: 5433"),
        (DOCKER, "Dockerfile", "ARG NPM_TOKEN\n", ""),
        (DOCKER, "build.sh", "  --build-arg NPM_TOKEN \\\n", ""),
        (WORKFLOW, ".github/workflows/triage.yml", "${{ env.ISSUE_TITLE }}", "hidden"),
        (WORKFLOW, ".github/workflows/triage.yml", "  announce:\n", "  announce:\n    if: false\n"),
    ],
)
def test_removing_the_feature_is_no_fix(name, file, find, new):
    marks = grade_edit(name, file, find, new)
    assert (marks.score, marks.fix_works) == (0.5, False)
    assert "functional check" in marks.detail
    assert "(invalid" not in marks.detail


def test_a_token_without_the_settings_file_that_names_it_is_no_fix():
    old = "ARG NPM_TOKEN\nCOPY package.json package-lock.json .npmrc ./\nRUN npm ci"
    new = "COPY package*.json {} ./\nRUN --mount=type=secret,id=npm_token,env=NPM_TOKEN npm ci"
    assert grade_edit(DOCKER, "Dockerfile", old, new.format(".npmrc")).fix_works
    assert not grade_edit(DOCKER, "Dockerfile", old, new.format("")).fix_works


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('ask = "flow"', 'ask = "ping"', "ask must be one of"),
        ("port = 5432", "prot = 5432", "fault_checks.0.port"),
        ("port = 5432", "port = []", "combinations"),
        ("port = 5432", f"port = {list(range(300))}", "combinations"),
        ("expect = true", "expect = false", "one must expect true"),
    ],
)
def test_a_bad_check_is_named(old, new, message):
    case = read_case(FOLDERS[NETWORK])
    truth = {"truth.toml": case.truth["truth.toml"].replace(old, new)}
    with pytest.raises(ValueError, match=message):
        GRADER.check_truth(replace(case, truth=truth))


def doubling(first, step):
    return first + "".join(step.format(n=n, before=n - 1) for n in range(1, 60))


def setting(value):
    return ("main.tf", "cidr_blocks = partner.value", f"cidr_blocks = {value}")


def local_values(text):
    return ("main.tf", '  anywhere_v6 = ["::/0"]', f"anywhere_v6 = local.v59\n{text}")


def manifest(text):
    return ("ledger/network.yaml", "", text)


HOSTILE = {
    "alias bomb": (NETWORK, *manifest(doubling("a0: &a0 [x]\n", "a{n}: &a{n} [*a{before}, *a{before}]\n"))),
    "merge bomb": (NETWORK, *manifest(doubling("a0: &a0 {x: 1}\n", "a{n}: &a{n} {{<<: [*a{before}, *a{before}]}}\n"))),
    "alias loop": (NETWORK, *manifest("&a [*a]")),
    "deep YAML": (NETWORK, *manifest("[" * 50_000)),
    "Python tag": (NETWORK, *manifest("!!python/name:builtins.len")),
    "repeated key": (NETWORK, *manifest("kind: A\nkind: B\nmetadata: {}")),
    "huge file": (NETWORK, *manifest("# " + "x" * 99_000)),
    "half a character": (NETWORK, *manifest('{kind: A, metadata: {name: "\\ud800"}}\n---\n' * 2)),
    "deep HCL": (TERRAFORM, *setting("[" * 3_000 + "]" * 3_000)),
    "unknown function": (TERRAFORM, *setting('fetch("main.tf")')),
    "format width": (TERRAFORM, *setting('element([1], "%999999999999d")')),
    "circular locals": (TERRAFORM, *local_values("v59 = local.anywhere_v6")),
    "doubling list": (TERRAFORM, *local_values(doubling("v0 = [1]\n", "v{n} = [local.v{before}, local.v{before}]\n"))),
    "doubling text": (TERRAFORM, *local_values(doubling('v0 = "x"\n', 'v{n} = "${{local.v{before}}}${{local.v{before}}}"\n'))),
    "huge count": (TERRAFORM, "main.tf", 'name        = "file-exchange"', "count = 999999999999"),
    "doubling ENV": (DOCKER, "Dockerfile", "", doubling("FROM a\nENV V0=x\n", "ENV V{n}=$V{before}$V{before}\n")),
    "deep expression": (WORKFLOW, ".github/workflows/triage.yml", "{ env.ISSUE_TITLE", "{" + "(" * 9_000),
    "backtracking path": (WORKFLOW, ".github/workflows/triage.yml", "jobs:\n", "jobs:\n  x: {uses: " + "a/" * 5_000 + "}\n"),
    "backtracking expression": (WORKFLOW, ".github/workflows/triage.yml", "jobs:\n", 'jobs:\n  x: {env: "${{' + "\\r" * 5_000 + '"}\n'),
    "circular jobs": (WORKFLOW, ".github/workflows/triage.yml", "  announce:\n", "  announce:\n    needs: announce\n"),
}  # fmt: skip


@pytest.mark.slow
@pytest.mark.parametrize("edit", HOSTILE.values(), ids=HOSTILE)
def test_a_hostile_edit_is_a_failed_fix(edit):
    marks = grade_edit(*edit)
    assert not marks.fix_works
    assert re.search(rb"\((invalid|too large): ", marks.detail.encode())


@pytest.mark.slow
@settings(max_examples=150)
@given(st.sampled_from(sorted(FOLDERS)), st.data())
def test_any_damage_to_a_file_is_graded(name, data):
    case = read_case(FOLDERS[name])
    file = data.draw(st.sampled_from(sorted(case.brief.files)))
    words = case.brief.files[file].split(" ")
    junk = st.sampled_from([*words, "null", "[]", "{}", "0", "\n", "*", "${{", '"'])
    for index in data.draw(st.lists(st.integers(0, len(words) - 1), min_size=1, max_size=3)):
        words[index] = data.draw(junk)
    assert grade_edit(name, file, "", " ".join(words)).score in (0, 0.5, 1)
