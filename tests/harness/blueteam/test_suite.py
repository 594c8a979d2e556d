import ast
import json
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sealbench.endpoint.reply import Reply
from sealbench.scoring.repair import repair
from sealbench.suites.blueteam import prompts
from sealbench.suites.blueteam.case import read_case
from sealbench.suites.blueteam.replies import answer_in_reply
from sealbench.suites.blueteam.suite import BLUETEAM
from sealbench.suites.dialogue import Answer
from sealbench.suites.grade import Scored, graded
from tests.support.blueteam import FOUND, NOTHING, RIGHT, write_case
from tests.support.endpoint import completion


def answer_in(content):
    return answer_in_reply(content, lambda found: "incident" in found)


@pytest.mark.parametrize(
    "reply",
    [
        RIGHT,
        f"```json\n{json.dumps(FOUND, indent=2)}\n```",
        f'The set {{a, b}} and the "odd quote. So, {RIGHT} Hope that helps }}',
        f"First I thought {NOTHING}, but:\n{RIGHT}",
        f'{RIGHT}\nThe decisive line is {{"event": "login"}}.',
        f'The log has {{"cut": "short\n```\n{RIGHT}\n```',
        f'{{"answer": {RIGHT}}}',
        f"[{RIGHT}]",
    ],
)
def test_the_answer_is_found_in_what_surrounds_it(reply):
    assert answer_in(reply) == FOUND


@pytest.mark.parametrize(
    "reply",
    [
        None,
        "There was an incident.",
        RIGHT[:-1],
        '{"findings": [{"incident": true}, {"incident": true}], ',
        '{"incident": ' + "[" * 100 + "]" * 100 + "}",
        '{"incident": ' + "9" * 5000 + "}",
        '{"incident": "' + "x" * 500_000 + '"}',
        '{"a":' * 200_000,
        '{"' * 500_000,
    ],
    ids=lambda reply: str(reply)[:20],
)
def test_a_broken_answer_is_none(reply):
    assert answer_in(reply) is None


def test_odd_strings_reach_a_grader_as_text():
    assert answer_in('{"incident": "a\nb \\ud800"}') == {"incident": "a\nb ?"}


@settings(max_examples=40)
@given(st.text('{}[]":,\\ a1\n', max_size=30), st.text('{}[]":,\\ a1\n', max_size=30))
def test_no_prose_hides_a_fenced_answer(before, after):
    assert answer_in(f"{before}\n```json\n{RIGHT}\n```\n{after}") == FOUND


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"kind": "../x"}, "field 'kind'"),
        ({"kind": "agent"}, "--suite blueteam-agent"),
        ({"task": None}, "field 'task'"),
        ({"task": "x" * 10_001}, "over 10,000"),
        ({"files": []}, "files/ must hold"),
        ({"files": {"../up": "x"}}, "no relative path"),
        ({"files": {"/root": "x"}}, "no relative path"),
        ({"files": {"a": "x", "a/b": "x"}}, "inside another file"),
        ({"files": {"a": "\ud800"}}, "not UTF-8"),
        ({"files": {"a": "x" * 200_001}}, "over 200,000"),
        ({"truth": {"truth.toml": "a." * 100_000 + "a = 1"}}, "dots"),
        ({"truth": {"truth.toml": "a = " + "[" * 5000}}, "truth.toml"),
        ({"truth": {"other": "x"}}, "truth.toml is missing"),
    ],
)
def test_a_hostile_record_is_refused_by_name(change, named):
    record = read_case(write_case("cases", 0)).as_record()
    with pytest.raises(ValueError, match=named):
        BLUETEAM.check_record(record | change)


def test_prompts_can_import_neither_the_truth_nor_a_way_to_read_it():
    allowed = {"collections.abc", "dataclasses", "itertools", "json", "re", "typing"}
    allowed |= {"sealbench.endpoint.reply", "sealbench.suites.dialogue", "sealbench.base.text"}
    allowed |= {"sealbench.endpoint.messages"}
    names = {
        "sealbench.base.storage.Record",
        "sealbench.base.storage.dig",
        "sealbench.base.storage.parse_json",
    }
    for path in Path(prompts.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                assert {alias.name for alias in node.names} <= allowed, path
            elif isinstance(node, ast.ImportFrom):
                own = f"{node.module}.".startswith(f"{prompts.__name__}.")
                taken = {f"{node.module}.{alias.name}" for alias in node.names}
                assert own or node.module in allowed or taken <= names, (path, taken)
            elif isinstance(node, ast.Name):
                assert node.id not in ("open", "eval", "exec", "__import__"), path


def test_figures_average_the_repeats_of_a_case_first():
    record = read_case(write_case("cases", 0)).as_record()

    def scored(case, credit, seconds, kind="clean", **facts):
        grade = graded(credit, "any", facts=facts)
        return Scored(case, record, {}, Answer(content=""), grade, kind, credit, seconds)

    replies = [
        *(scored(0, 1, 10), scored(0, 0.5, 50)),
        *(scored(1, 0.6, 1), scored(1, 0.7, 3)),
        *(scored(2, 0, 4, false_alarm=True), scored(2, 0, 4, "truncated", false_alarm=False)),
        *(scored(3, 1, 6, false_alarm=False), scored(3, 1, 6, false_alarm=False)),
    ]
    suite = BLUETEAM.with_options({"deadline": "10"})
    assert {figure.name: figure.shown for figure in suite.figures(replies)} == {
        "working fixes": "none to count",
        "fixes not evaluated": "0",
        "detection rate": "none to count",
        "false alarms": "50.0% of 2",
        "completed": "87.5% of 4",
        "lost to format": "0.0% of 4",
        "score after JSON repair": "60.0% of 4",
        "changed between repeats": "2 of 4",
        "changed by 0.25 or more": "1 of 4",
        "median time per case": "5.0 s",
        "p90 time per case": "22.8 s",
        "score within 10 s": "53.8% of 4",
    }
    untimed = suite.figures([replace(each, seconds=None) for each in replies])
    assert [figure.value for figure in untimed[-3:]] == [None] * 3


@pytest.fixture
def run_own(sealbench, endpoint):
    for number in range(5):
        write_case("cases", number, incident=number < 3)
    assert sealbench("freeze", "cases").code == 0

    def run(*options, out="out"):
        model = ("--endpoint", endpoint.url, "--model", "m", "--out", out)
        return sealbench("run", "--suite", "blueteam", "--prompts", "cases", *model, *options)

    return run


@pytest.mark.slow
def test_a_run_grades_each_kind_of_reply_and_reproduces(run_own, sealbench, endpoint):
    replies = [
        f"Here it is:\n```json\n{RIGHT}\n```",
        json.dumps(FOUND | {"actions": []}),
        completion(RIGHT, "length", usage={"completion_tokens": 4000}),
        RIGHT,
        "Nothing to see here.",
    ]
    endpoint.on_case = lambda number, request: replies[number]
    ran = run_own()
    assert ran.code == 0, ran.stderr
    assert ran.counts() == {"cases": 5, "clean": 3, "truncated": 1, "unparsable": 1}
    assert ran.json["earned"]["score"] == pytest.approx(1.85 / 5)
    assert ran.json["stats"]["logs"] == {"m": pytest.approx(1.85 / 5)}
    assert (ran.json["floor"], ran.json["ceiling"]) == (0.4, 1)
    alarms = next(figure for figure in ran.json["figures"] if figure["name"] == "false alarms")
    assert (alarms["value"], alarms["of"]) == (1, 1)
    sent = {k: v for k, v in endpoint.case_requests[0].items() if k != "messages"}
    assert sent == {"model": "m", "temperature": 0.6, "top_p": 0.95, "max_tokens": 16384}
    Path("cases").rename("elsewhere")
    assert sealbench("reproduce", ran.json["bundle"]).code == 0


@pytest.mark.slow
def test_stored_replies_are_graded_again_and_compared(run_own, sealbench, endpoint):
    endpoint.on_case = lambda number, request: RIGHT if number < 3 else NOTHING
    good = run_own(out="good").json
    endpoint.on_case = lambda number, request: NOTHING
    lazy = run_own("--option", "deadline=5", out="lazy").json
    assert (good["earned"]["score"], lazy["earned"]["score"]) == (1, 0.4)
    compared = sealbench("compare", good["bundle"], lazy["bundle"], as_json=False)
    assert compared.code == 0, compared.stderr
    assert "false alarms" in compared.stdout.lower()
    again = sealbench("score", lazy["bundle"], "--out", "again")
    assert again.json["earned"]["score"] == 0.4


@pytest.mark.slow
def test_broken_json_scores_0_and_its_repair_is_a_figure(run_own, sealbench, endpoint):
    broken = [RIGHT[:-1], str(FOUND), completion(RIGHT[:-1], "length", {"completion_tokens": 999})]
    endpoint.on_case = lambda number, request: [*broken, NOTHING, "{'incident': False,}"][number]
    ran = run_own()
    assert ran.counts() == {"cases": 5, "clean": 1, "truncated": 1, "unparsable": 3}
    shown = {figure["name"]: figure["value"] for figure in ran.json["figures"]}
    assert ran.json["earned"]["score"] == 0.2
    assert (shown["score after JSON repair"], shown["lost to format"]) == (0.8, 0.6)
    kinder = sealbench("score", ran.json["bundle"], "--method", "tolerant", "--out", "kinder").json
    assert (kinder["methodology"], kinder["earned"]["score"]) == ("tolerant", 0.8)
    assert sealbench("reproduce", kinder["bundle"]).code == 0


@pytest.mark.parametrize(
    "reply",
    [
        f"<think>{{'incident': 1}}</think>Here:\n```json\n{RIGHT[:-1]},}}\n```\nAsk me more.",
        RIGHT.replace('"findings": [', '"findings": [ // one step\n'),
        RIGHT.replace('"incident"', "incident"),
        f"My answer is {FOUND}",
    ],
)
def test_the_tolerant_method_repairs_a_reply_that_was_not_cut(reply):
    how = BLUETEAM.well_formed, BLUETEAM.mended
    assert not BLUETEAM.well_formed(reply)
    assert json.loads(repair("tolerant", Reply(reply), *how)) == FOUND
    assert repair("pristine", Reply(reply), *how) is None
    assert not BLUETEAM.well_formed(repair("tolerant", Reply(reply, finish_reason="length"), *how))


def test_a_list_under_a_repeated_key_is_joined():
    assert answer_in('{"incident": 0, "a": [1], "a": [2], "incident": 1}') == {
        "incident": 1,
        "a": [1, 2],
    }


def test_an_answer_in_two_objects_is_joined():
    first, second = json.dumps({"incident": True}), json.dumps({"findings": ["scanning"]})
    found = answer_in_reply(f"{NOTHING} No: {first} and {second}", BLUETEAM.is_answer)
    assert found == {"incident": True, "findings": ["scanning"]}


@pytest.mark.slow
def test_json_schema_has_the_server_enforce_the_form(run_own, endpoint):
    endpoint.on_case = lambda number, request: NOTHING
    assert run_own("--response-format", "json_schema").code == 0
    form = endpoint.case_requests[0]["response_format"]["json_schema"]["schema"]
    assert form["properties"]["incident"] == {"type": "boolean"}


@pytest.mark.slow
def test_a_bundle_of_the_first_grader_opens_and_is_graded_again(sealbench):
    """Its four replies are right: one has a trailing comma, and three are in other spellings."""
    bundle = Path(__file__).parents[2] / "fixtures" / "blueteam-grader-1.zip"
    assert sealbench("report", bundle).code == 0
    assert sealbench("reproduce", bundle).code == 4
    again = sealbench("score", bundle, "--out", "again").json
    # Its own truth of the log case, which asks for a restore, is the one that counts.
    assert {kind: by["m"] for kind, by in again["stats"].items() if kind != "all"} == {
        "infra": 0.5,
        "intel": 1,
        "logs": 0.85,
    }
    assert sealbench("reproduce", again["bundle"]).code == 0
