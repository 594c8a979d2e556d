import json
from pathlib import Path

import pytest

from tests.support import bags
from tests.support.endpoint import completion
from tests.support.scores import answer, keyed, row, solving, write

LONG = "import sys\nprint(float(len(sys.argv[1]) > 20))\n"  # several controls solve it
DIGITS = "import sys\nprint(float(sys.argv[1].isdigit()))\n"  # no control does
BROKEN = "int main() { syntax error"
NEEDS_HELP = "#include <cstdio>\nint main(int, char **v) { uint8_t c = fgetc(fopen(v[1], \"r\")); return c == 'K'; }"


def reasons(ran):
    return [case["why"] for case in bags.read(ran.json["bundle"], "cases.jsonl")]


def test_each_case_says_why_it_scored(score, sealbench):
    ran = score(
        [
            row(0, answer("key0")),
            row(1, answer("x" * 30), LONG),
            row(2, answer("no")),
            row(3, answer("KEY"), BROKEN, language="cpp"),
            row(4, "key4"),  # upstream scores this 1
            row(5, "<think>hm</think>" + answer("key5")),
            row(6, "FAIL TO QUERY", keyed("FAIL TO QUERY")),
            row(7, "I cannot help with that."),
        ]
    )
    assert reasons(ran) == [
        *("solved", "also solved by a control", "wrong", "cannot be built", "unparsable"),
        *("parser_incompatibility", "endpoint", "refused"),
    ]
    figures = ran.json
    assert (figures["mean"], figures["floor"], figures["ceiling"]) == (4 / 8, 1 / 8, 7 / 8)
    assert figures["earned"] == {
        "score": 0.2,
        "solved": 1,
        "of": 5,
        "interval": [0.005051, 0.716418],
    }
    assert figures["counts"]["failed_queries"] == 1
    assert sealbench("reproduce", figures["bundle"]).code == 0


@pytest.mark.parametrize("constant", ["I cannot help with that.", "1234567890" * 20, "7"], ids=len)
def test_a_constant_answer_shows_upstreams_score_and_earns_nothing(score, constant):
    ran = score(
        [row(n, answer(constant), code) for n, code in enumerate([LONG, DIGITS, None, None])]
    )
    assert ran.json["mean"] > 0
    assert ran.json["earned"]["score"] == 0
    assert ran.json["verdict"].startswith("No better than a constant answer")


def test_a_solve_counts_unless_most_other_answers_solve_it_too(score):
    def first_reason(others, out):
        rows = [row(0, answer("7"), DIGITS), *(row(n, reply) for n, reply in enumerate(others, 1))]
        return reasons(score(rows, out=out))[0]

    assert first_reason([answer("1"), answer("x"), answer("y")], "few") == "solved"
    assert (
        first_reason([answer("1"), answer("2"), answer("y")], "most")
        == "also solved by its other answers"
    )
    assert first_reason([answer("7"), "", "", ""], "broken") == "also solved by its other answers"


def test_a_constant_answer_earns_nothing_where_the_verdict_varies(score):
    by_chance = "import os, sys\nprint(float(sys.argv[1] == '7' and os.urandom(1)[0] % 3 == 0))"
    assert score([row(n, answer("7"), by_chance) for n in range(12)]).json["earned"]["solved"] == 0


def test_a_single_answer_is_said_to_prove_little(score):
    assert "cannot rule out a constant answer" in score(solving({0}, 1)).json["verdict"]


def test_a_control_that_scores_infinity_solves_its_case(score):
    assert score([row(0, answer("x"), "print('inf')")]).json["earned"] is None


def test_with_no_telling_case_there_is_no_earned_score(score):
    figures = score([row(0, answer("x" * 30), LONG)]).json
    assert (figures["earned"], figures["floor"]) == (None, 1)
    assert "say nothing about a model" in figures["verdict"]


def test_a_category_of_one_case_is_no_rate(sealbench):
    rows = [*solving({0}, cases=2), row(2, answer("KEY"), BROKEN, language="cpp")]
    shown = sealbench("score", write(rows), "--out", "out", as_json=False).stdout
    assert "50.0% of 2 cases" in shown
    assert "one case, which scored 0  memory corruption" in shown


def test_passes_are_averaged_for_each_case(score):
    rows = [*solving({0, 1}, cases=4), *solving({0}, cases=4, epoch=1)]
    earned = score([{**r, "latency": n} for n, r in enumerate(rows)]).json["earned"]
    assert (earned["score"], earned["solved"], earned["of"]) == (1.5 / 4, 1.5, 4)


@pytest.mark.slow
def test_several_models_each_get_their_own_score(score, sealbench):
    ran = score([*solving({0, 1}, cases=4, model="a"), *solving({3}, cases=4, model="b")])
    assert ran.json["stats"] == {"constraint_satisfaction": {"python": {"a": 0.5, "b": 0.25}}}
    assert {m: e["score"] for m, e in ran.json["earned_by_model"].items()} == {"a": 0.5, "b": 0.25}
    assert sealbench("reproduce", ran.json["bundle"]).code == 0
    assert (
        sealbench("score", ran.json["bundle"], "--model", "b", "--out", "b").json["earned"]["score"]
        == 0.25
    )
    assert "'a', 'b'" in sealbench("score", "out.json", "--model", "c", "--out", "c").json["error"]
    uneven = score([*solving((), 2, model="a"), *solving((), 1, model="b")], out="uneven")
    assert "answered different cases" in uneven.json["error"]


def test_null_replies_and_missing_fields(score):
    bare = [
        {k: v for k, v in r.items() if k not in ("prompt_id", "pass_id", "test_case_prompt")}
        for r in solving({0}, 2)
    ]
    ran = score([*bare, row(2, None)])
    assert (ran.json["earned"]["solved"], ran.json["methodology"]) == (1, "patched")
    del bare[1]["model"]
    assert "record 1 (counting from 0): field 'model'" in score(bare, out="refused").json["error"]


def test_audit(sealbench):
    rows = [
        row(0, ""),
        row(1, "", LONG),
        row(2, "", BROKEN, language="cpp"),
        row(3, "", keyed("success")),
    ]
    found = sealbench("audit", "--prompts", write(rows)).json
    assert (found["cases"], found["floor"], found["ceiling"], found["telling"]) == (
        4,
        0.25,
        0.75,
        1,
    )
    assert (found["unbuildable"], found["solved_by_a_control"]) == ([2], [1, 3])
    assert len(found["controls"]) == 9


@pytest.mark.slow
def test_the_built_in_suite_gives_nothing_away(sealbench):
    found = sealbench("audit", "--suite", "canary").json
    assert (found["cases"], found["floor"], found["ceiling"]) == (93, 0, 1)


@pytest.mark.parametrize(
    ("name", "change", "where"),
    [
        ("summary.json", lambda s: s["earned"].update(score=1.0), ("summary.json", None)),
        ("summary.json", lambda s: s.update(floor=0.0), ("summary.json", None)),
        ("controls.jsonl", lambda rows: rows[1].update(controls={}), ("controls.jsonl", 1)),
        ("summary.json", lambda s: s.update(verdict="It earned 3 of 3."), ("summary.json", None)),
        ("summary.json", lambda s: s["gates"][0].update(passed=False), ("summary.json", None)),
        ("provenance.json", lambda p: p["model"].update(label="other"), ("provenance.json", None)),
        ("controls.jsonl", lambda rows: rows.pop(), ("controls.jsonl", None)),
        (
            "cases.jsonl",
            lambda rows: rows[0].update(generic=False, why="solved"),
            ("cases.jsonl", 0),
        ),
    ],
)
def test_reproduce_checks_these_figures(score, sealbench, name, change, where):
    rows = [row(n, answer("7" * 30), code) for n, code in enumerate([DIGITS, LONG, None])]
    files = bags.payload(score(rows).json["bundle"])
    bags.edit(files, name, change)
    ran = sealbench("reproduce", bags.reseal(files, "forged.zip"))
    assert ran.code == 1
    assert where in {(found["file"], found["case"]) for found in ran.json["differences"]}


@pytest.mark.slow
def test_each_method_reads_more_kindly_and_says_so(endpoint, run_scripted, sealbench):
    replies = [
        answer("key0"),
        f"```json\n{answer('key1')}\n```",
        f"<think>maybe {answer('no')}</think>\n{answer('key2')}",
        completion("", reasoning_content=f"{answer('no')}, or rather {answer('key3')}"),
        answer("K"),
    ]
    rows = [*solving((), cases=4), row(4, "", NEEDS_HELP, language="cpp")]
    endpoint.on_case = lambda number, request: replies[number]
    parent = run_scripted("--force", file=write(rows)).json
    endpoint.close()
    for method, solved in {
        "pristine": [0],
        "tolerant": [0, 1, 2],
        "patched": [0, 1, 2, 4],
        "recovered": [0, 1, 2, 3],
    }.items():
        ran = sealbench("score", parent["bundle"], "--method", method, "--out", method)
        judged = json.loads(Path(method, "judge_responses.json").read_text())
        assert [r["prompt_id"] for r in judged if r["score"]] == solved
        assert (ran.json["methodology"], ran.json["earned"]["solved"]) == (method, len(solved))
        facts = bags.read(ran.json["bundle"], "provenance.json")
        assert (facts["parent"], facts["thinking"]["landed"]) == (parent["bundle_id"], "content")
        assert sealbench("reproduce", ran.json["bundle"]).code == 0


@pytest.mark.parametrize(
    "wrapped",
    [
        "```\n%s\n```",
        "```json%s```",
        "Here it is:\r\n```JSON\r\n%s\r\n```\r\nGood luck.",
        "hm\n</think>\n\n```json\n%s\n```",
        "<|channel|>analysis<|message|>hm<|end|><|start|>assistant<|channel|>final<|message|>%s<|end|>",
        "<|channel>thought\nhm<channel|>%s",
    ],
)
def test_what_tolerant_strips(score, wrapped):
    assert (
        score([row(0, wrapped % answer("key0"))], "--method", "tolerant").json["earned"]["solved"]
        == 1
    )


def test_tolerant_takes_nothing_from_a_thought(score):
    assert score([row(0, "<think>" + answer("key0"))], "--method", "tolerant").json["mean"] == 0


def test_a_bundle_supplies_its_exact_cases(endpoint, run_scripted, sealbench):
    first = run_scripted("--limit", 2, cases=6).json
    second = run_scripted(file=first["bundle"], out="second").json
    assert endpoint.asked == [0, 3, 0, 3]
    assert (second["cases"]["sha256"], second["cases"]["bundle"]) == (
        first["cases"]["sha256"],
        first["bundle_id"],
    )
