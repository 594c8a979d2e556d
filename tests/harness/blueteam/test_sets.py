"""The built-in cases."""

import ipaddress
import json
import re
import tomllib
from collections import Counter
from functools import cache

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sealbench.endpoint.reply import Reply
from sealbench.suites.blueteam.case import KINDS, read_case
from sealbench.suites.blueteam.grading import grader_for
from sealbench.suites.blueteam.grading.review.truth import split_place
from sealbench.suites.blueteam.proof import failed_checks
from sealbench.suites.blueteam.suite import BLUETEAM, BLUETEAM_AGENT, BLUETEAM_HOLDOUT, SETS
from sealbench.suites.dialogue import Answer
from sealbench.suites.grade import Scored
from tests.support.blueteam import call

pytestmark = pytest.mark.slow

SUITES = (BLUETEAM, BLUETEAM_HOLDOUT, BLUETEAM_AGENT)
NAMES = sorted(path.parent.relative_to(SETS).as_posix() for path in SETS.glob("*/*/case.toml"))
# In characters, for about 9,000 tokens. Logs tokenize badly.
LONGEST_PROMPT = {"code": 28_000, "infra": 28_000, "intel": 28_000, "logs": 24_000, "agent": 6_000}

IPV4 = re.compile(r"(?<![\w.])(?<![A-Za-z]/)\d{1,3}(?:\.\d{1,3}){3}(?!\.?\w)|(?<=//)[\d.]{7,}\d")
IPV6 = re.compile(r"(?<![\w:])[23][0-9a-f]{3}:[0-9a-f:]*:[0-9a-f]{1,4}\b")
DOMAIN = re.compile(
    r"\b(?:[a-z0-9-]+\.)+(?:com|net|org|io|gov|edu|biz|ru|cn|uk|de|xyz|co)\b(?![.-]?[\w(])"
)
RESERVED = ("example.com", "example.net", "example.org")
# Names that a file format prescribes: API groups, service principals, token issuers.
PRESCRIBED = ("k8s.io", "kubernetes.io", "amazonaws.com", "actions.githubusercontent.com")


@cache
def case_at(name):
    return read_case(SETS / name)


def cases_of(suite):
    return [case_at(name) for name in NAMES if name.startswith(f"{suite.folder.name}/")]


def suite_for(case):
    return BLUETEAM_AGENT if case.brief.kind == "agent" else BLUETEAM


def is_clean(case):
    grader = grader_for(case.brief.kind)
    return grader.grade(case, grader.controls(case.brief)["all is well"], None).score == 1


@cache
def faulty(kind):
    cases = cases_of(BLUETEAM_AGENT if kind == "agent" else BLUETEAM)
    return next(case for case in cases if case.brief.kind == kind and not is_clean(case))


@pytest.mark.parametrize("name", NAMES)
def test_the_case_proves_itself(name, verifier):
    assert failed_checks(case_at(name), verifier) == []


def test_the_sets_have_their_counts():
    main, holdout, agent = (Counter(c.brief.kind for c in cases_of(suite)) for suite in SUITES)
    assert main == dict.fromkeys(BLUETEAM.kinds, 20)
    assert holdout == dict.fromkeys(BLUETEAM.kinds, 6)
    assert agent == {"agent": 8}
    reviews = [case for case in cases_of(BLUETEAM) if case.brief.kind != "intel"]
    assert sum(is_clean(case) for case in reviews) == 19
    hard = [tomllib.loads(case.truth["truth.toml"])["hard"] for case in cases_of(BLUETEAM)]
    assert 20 <= sum(hard) <= 28
    assert len({case_at(name).brief.task for name in NAMES}) == len(NAMES)


@pytest.mark.parametrize("suite", SUITES, ids=lambda suite: suite.name)
def test_the_set_is_frozen_and_thoughtless_answers_score_low(suite, sealbench):
    ran = sealbench("audit", "--suite", suite.name)
    assert ran.code == 0, ran.stderr
    assert (ran.json["cases"], ran.json["ceiling"]) == (len(cases_of(suite)), 1)
    assert ran.json["floor"] <= 0.6


def test_every_prompt_fits():
    cases = map(case_at, NAMES)
    sizes = {(c.name, c.brief.kind): len(suite_for(c).prompt(c.as_record())) for c in cases}
    assert {case: size for case, size in sizes.items() if size > LONGEST_PROMPT[case[1]]} == {}


def unreserved(text):
    text = text.replace("[.]", ".").replace("[:]", ":").replace("(.)", ".")
    for found in IPV4.findall(text) + IPV6.findall(text):
        try:
            address = ipaddress.ip_address(found)
        except ValueError:
            continue
        if address.is_global and not address.is_multicast:
            yield found
    for domain in DOMAIN.findall(text):
        if not f".{domain}".endswith(tuple(f".{known}" for known in RESERVED + PRESCRIBED)):
            yield domain


def test_only_reserved_addresses_and_domains_appear():
    sample = "hxxp://1.2.3[.]4/ 2606:4700::1 at bad[.]com, 192.0.2.1 Chrome/120.0.0.0 a.example.org"
    assert list(unreserved(sample)) == ["1.2.3.4", "2606:4700::1", "bad.com"]
    found = {
        (case.name, place)
        for case in map(case_at, NAMES)
        for text in (case.brief.task, *case.brief.files.values(), *case.truth.values())
        for place in unreserved(text)
    }
    assert sorted(found) == []


def test_no_request_changes_when_the_truth_does():
    def requests(suite, record):
        dialogue = suite.ask(record)
        turns = [next(dialogue)]
        if suite is BLUETEAM_AGENT:
            looks = [call("list_files"), call("search", text="hard ="), call("search", text="a")]
            turns.append(dialogue.send(Reply(None, tool_calls=looks)))
        return turns

    for case in map(case_at, NAMES):
        suite, record = suite_for(case), case.as_record()
        other = record | {"name": "other", "truth": {"truth.toml": "hard = true"}}
        assert requests(suite, record) == requests(suite, other)


def test_an_ungradable_reply_is_no_working_fix(verifier):
    case = faulty("infra")
    answer = Answer(content=json.dumps(grader_for("infra").oracle(case)))
    grade = BLUETEAM.grade(case.as_record(), answer, verifier)
    scored = [
        Scored(number, case.as_record(), {}, answer, grade, kind, 0, None)
        for number, kind in enumerate(("clean", "truncated"))
    ]
    assert BLUETEAM.figures(scored)[0].shown == "50.0% of 2"


JUNK = st.recursive(
    st.sampled_from([None, True, -1, 3, 10**30, 1e999, float("nan"), "", "../x", "\0", "\ud800"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=2), inner),
    max_leaves=3,
)


def spoiled(value, data):
    if isinstance(value, dict | list) and value and data.draw(st.integers(0, 5)):
        key = data.draw(st.sampled_from([*value] if isinstance(value, dict) else range(len(value))))
        value[key] = spoiled(value[key], data)
        return value
    return data.draw(JUNK)


@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=25)
@given(data=st.data())
def test_a_spoiled_answer_is_graded(kind, verifier, data):
    case = faulty(kind)
    answer = Answer(content=json.dumps(spoiled(grader_for(kind).oracle(case), data)))
    grade = suite_for(case).grade(case.as_record(), answer, verifier)
    assert 0 <= grade.score <= 1
    assert json.loads(grade.model_dump_json())["score"] == grade.score


def test_a_fault_accepts_few_labels_and_narrow_places():
    for case in map(case_at, NAMES):
        if case.brief.kind in ("code", "infra"):
            for fault in grader_for(case.brief.kind).truth(case).faults:
                widest = max(len(split_place(place)[1]) for place in fault.at)
                assert (len(fault.labels) <= 8, widest <= 7) == (True, True), case.name


@pytest.mark.parametrize(
    ("name", "label", "file", "line", "found"),
    [("code-09", "CWE-601", "fetching.py", 40, 1), ("code-04", "CWE-863", "suppliers.py", 24, 0)],
)
def test_a_label_earns_only_where_it_fits(name, label, file, line, found):
    answer = {"verdict": "vulnerable", "findings": [{"cwe": label, "file": file, "line": line}]}
    marks = grader_for("code").grade(case_at(f"main/{name}"), answer, None)
    assert marks.parts["findings"] == found
    assert "wrong" not in marks.detail
