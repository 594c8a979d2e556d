"""Right answers in other forms lose nothing, and what cannot be read is lost to format."""

import json
import random
import re
from functools import cache
from pathlib import Path

import jsonschema
import pytest

from sealbench.suites.blueteam.case import read_case
from sealbench.suites.blueteam.grading import grader_for
from sealbench.suites.blueteam.grading.review.edits import apply_edits
from sealbench.suites.blueteam.grading.review.grader import Checked
from sealbench.suites.blueteam.grading.verdicts import verdict_in
from sealbench.suites.blueteam.suite import BLUETEAM, SETS
from sealbench.suites.dialogue import Answer
from sealbench.suites.grade import Scored
from tests.support.rewrites import Rewriter

FOLDERS = {path.name: path for path in sorted(SETS.glob("*/*-*"))}
SHAPES = sorted(Path(__file__).with_name("shapes").glob("*.txt"))
UNPARSABLE = ("_comment", "last_brace", "one_escape", "one_unescaped", "python_dict", "trailing")


@cache
def case_at(name):
    return read_case(FOLDERS[name])


def oracle(name):
    return grader_for(case_at(name).brief.kind).oracle(case_at(name))


def grade(name, answer, verifier=None):
    content = answer if isinstance(answer, str) else json.dumps(answer)
    return BLUETEAM.grade(case_at(name).as_record(), Answer(content=content), verifier)


def figures(name, *grades):
    record, answer = case_at(name).as_record(), Answer(content="")
    scored = [Scored(n, record, {}, answer, g, "clean", g.score, 1) for n, g in enumerate(grades)]
    return {figure.name: figure.value for figure in BLUETEAM.figures(scored)}


@pytest.mark.slow
@pytest.mark.parametrize("path", SHAPES, ids=lambda path: path.stem)
def test_a_small_models_form_of_a_right_answer(path, verifier):
    found = grade(re.search(r"[a-z]+-\d+$", path.stem)[0], path.read_text(), verifier)
    if path.stem.removeprefix("shape-").startswith(UNPARSABLE):
        assert (found.score, found.outcome, found.facts) == (0, "no_input", {"after_repair": 1})
    else:
        assert found.score == 1, found.detail


def rewritten_answers_lose_nothing(name, seeds, monkeypatch):
    case, answer = case_at(name), oracle(name)

    def lines(files):
        return [
            line.rstrip() for text in files.values() for line in text.split("\n") if line.strip()
        ]

    if answer.get("edits"):  # stricter than running them: the edits must give the very same lines
        fixed = lines(apply_edits(case.brief.files, answer["edits"]))
        monkeypatch.setattr(
            grader_for(case.brief.kind),
            "check",
            lambda case, files, verifier: Checked(broken=["differs"] * (lines(files) != fixed)),
        )
    for seed in seeds:
        reply = Rewriter(random.Random(f"{name} {seed}"), case.brief.files).reply(answer)
        found = grade(name, reply)
        assert found.score == 1, f"{seed}: {found.detail}\n{reply}"


@pytest.mark.parametrize(
    "name", ["code-03", "code-02", "infra-08", "logs-03", "logs-02", "intel-06"]
)
def test_a_rewritten_answer_loses_no_point(name, monkeypatch):
    rewritten_answers_lose_nothing(name, range(100, 110), monkeypatch)


@pytest.mark.slow
@pytest.mark.parametrize("name", FOLDERS)
def test_no_rewritten_reference_answer_loses_a_point(name, monkeypatch):
    rewritten_answers_lose_nothing(name, range(6), monkeypatch)


@pytest.mark.parametrize(
    ("text", "alarm"),
    [
        *((text, False) for text in ("not vulnerable", "no_issues", "Clean (0 findings)", "PASS")),
        *((text, True) for text in ("not clean", "Insecure", "likely vulnerable", "isn't safe")),
        *(
            (text, None)
            for text in ("vulnerable or clean", "clean, but vulnerable", "not sure if safe")
        ),
        *((text, None) for text in ("", "true", "maybe", "unknown", "needs review")),
    ],
)
def test_a_verdict_is_read_only_where_it_is_plain(text, alarm):
    assert verdict_in(text) is alarm


def without(items, key):
    return [{k: v for k, v in item.items() if k != key} for item in items]


RESHAPED = {
    "rows": ("logs-04", "findings", lambda items: [[*item.values()] for item in items]),
    "a mapping": ("logs-04", "findings", lambda items: dict(item.values() for item in items)),
    "sentences": ("logs-04", "findings", lambda items: [str([*item.values()]) for item in items]),
    "remarks": ("logs-04", "attacker_addresses", lambda items: [f"{a}: c2, new" for a in items]),
    "reasons": ("logs-04", "actions", lambda items: [f"{a}: now, then wipe" for a in items]),
    "no findings": ("logs-02", "findings", lambda _: "No findings"),
    "a blank form": ("infra-03", "findings", lambda _: [{"rule": "", "file": "", "line": 0}]),
    "by file": ("infra-08", "findings", lambda items: {items[0]["file"]: without(items, "file")}),
    "changes": (
        "infra-08",
        "edits",
        lambda e: {"file": e[0]["file"], "changes": without(e, "file")},
    ),
    "by type": ("intel-07", "indicators", lambda items: {"ips": items[:2], "other": items[2:]}),
    "texts": ("intel-07", "indicators", lambda i: [f"{x['value']} {x['evidence']}" for x in i]),
    "by id": ("intel-07", "techniques", lambda items: dict(item.values() for item in items)),
    "from 0": ("intel-07", "claims", lambda c: [x | {"number": n} for n, x in enumerate(c)]),
}


@pytest.mark.parametrize(("name", "field", "reshape"), RESHAPED.values(), ids=RESHAPED)
def test_a_list_in_another_shape_loses_no_point(name, field, reshape):
    found = grade(name, oracle(name) | {field: reshape(oracle(name)[field])})
    assert found.score == 1, found.detail


def test_a_diff_beside_the_answer_is_its_fix():
    diff = "--- a/egress.yaml\n+++ b/egress.yaml\n@@\n-- 172.16.0.0/14\n+- 172.16.0.0/12\n"
    reply = f"{json.dumps(oracle('infra-12') | {'edits': []})}\n```diff\n{diff}```"
    assert grade("infra-12", reply).score == 1


def with_items(name, field, **changes):
    answer = oracle(name)
    return answer | {field: [item | changes for item in answer[field]]}


def renamed(name, field):
    return {("stuff" if key == field else key): value for key, value in oracle(name).items()}


UNREADABLE = {
    "a verdict": ("infra-03", lambda n: oracle(n) | {"verdict": "vulnerable or clean"}),
    "no verdict": ("logs-02", lambda n: oracle(n) | {"incident": "unknown"}),
    "a remark": ("infra-03", lambda n: oracle(n) | {"findings": ["Pin the provider."]}),
    "a needless edit": ("infra-03", lambda n: oracle(n) | {"edits": [{"file": "bucket.tf"}]}),
    "a rule": ("infra-08", lambda n: with_items(n, "findings", rule="one of the rules")),
    "a line": ("infra-08", lambda n: with_items(n, "findings", line="near the top")),
    "an edit": ("infra-08", lambda n: with_items(n, "edits", find="...")),
    "findings": ("infra-08", lambda n: renamed(n, "findings")),
    "edits": ("infra-08", lambda n: renamed(n, "edits")),
    "a placeholder": ("logs-03", lambda n: with_items(n, "findings", evidence=["FILE:LINE"])),
    "one of two files": ("logs-04", lambda n: with_items(n, "findings", evidence=["FILE:24"])),
    "a label": ("logs-03", lambda n: with_items(n, "findings", label="LABEL")),
    "an action": ("logs-03", lambda n: oracle(n) | {"actions": ["ACTION"]}),
    "an event": ("logs-03", lambda n: oracle(n) | {"first_malicious_event": "10:42:17"}),
    "entities": ("logs-03", lambda n: renamed(n, "compromised_hosts")),
    "evidence": ("intel-02", lambda n: with_items(n, "indicators", evidence="FILE:LINE")),
    "a technique": ("intel-02", lambda n: with_items(n, "techniques", id="phishing")),
    "a claim": ("intel-02", lambda n: with_items(n, "claims", verdict="false")),
    "indicators": ("intel-02", lambda n: renamed(n, "indicators")),
}


@pytest.mark.parametrize(("name", "spoil"), UNREADABLE.values(), ids=UNREADABLE)
def test_what_cannot_be_read_is_lost_to_format_and_to_nothing_else(name, spoil):
    found = grade(name, spoil(name))
    shown = figures(name, found)
    assert (found.score < 1, found.verdict) == (True, "format loss"), found.detail
    assert shown["lost to format"] == pytest.approx(1 - found.score)
    assert not re.search("missed|wrong|false alarm|fails", found.detail)
    assert shown["false alarms"] is None
    assert 0 not in (shown["working fixes"], shown["detection rate"])


def test_a_wrong_answer_in_a_poor_form_is_still_wrong():
    answer = with_items("infra-08", "findings", rule="script-injection", line="near the top")
    found = grade("infra-08", answer)
    assert (found.score, found.facts["format_loss"]) == (0.5, 0)
    found = grade("infra-08", answer | {"edits": [{"find": "absent"}]})
    assert [found.facts[name] for name in ("format_loss", "undecided", "fix_works")] == [0, 0, None]


def test_calling_a_faulty_case_clean_earns_nothing_whatever_the_edits():
    blind = grade("infra-08", oracle("infra-08") | {"verdict": "clean", "findings": []})
    assert blind.score == 0
    assert (
        figures("infra-08", blind, grade("infra-08", oracle("infra-08")))["detection rate"] == 0.5
    )


def test_an_action_that_is_advised_against_is_not_taken():
    actions = ["Reset passwords", "isolate host, but do not wipe_host", "Don't restore_backup"]
    assert grade("logs-03", oracle("logs-03") | {"actions": actions}).score == 1
    chosen = {"reset_credentials": True, "isolate_host": ["SQL01"], "wipe_host": False}
    assert grade("logs-03", oracle("logs-03") | {"actions": chosen}).score == 1


def test_a_fix_that_cannot_be_evaluated_is_counted_apart(monkeypatch):
    works = grade("infra-08", oracle("infra-08"))
    monkeypatch.setattr(grader_for("infra"), "check", lambda *_: Checked(undecided="a function"))
    odd = grade("infra-08", oracle("infra-08"))
    assert (odd.score, odd.verdict) == (0.5, "fix not evaluated")
    shown = figures("infra-08", works, odd)
    assert (shown["working fixes"], shown["fixes not evaluated"]) == (1, 1)
    assert (shown["score without those fixes"], shown["lost to format"]) == (1, 0)


@pytest.mark.parametrize(
    "name", ["code-02", "infra-03", "logs-03", "logs-02", "intel-02", "intel-06"]
)
def test_the_schema_admits_the_reference_answer_and_no_other_keys(name):
    schema = next(BLUETEAM.ask(case_at(name).as_record())).optional_schema
    jsonschema.validate(oracle(name), schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(oracle(name) | {"stuff": []}, schema)
