"""Against what real upstream gave for the same inputs."""

import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sealbench.suites.canary.answers import read_answer
from sealbench.suites.dialogue import Answer
from sealbench.suites.registry import find_suite
from sealbench.suites.upstream import stride
from tests.support import bags
from tests.support.reference import CANARY, load

FILES = ("responses.json", "judge_responses.json", "stats.json")
RUN = CANARY / "run"


@pytest.mark.filterwarnings("error")
def test_answer_parsing():
    vectors = load(CANARY / "answer_parsing.json")
    assert len(vectors) == 161
    for vector in vectors:
        answer = read_answer(vector["response"])
        expected = bytes.fromhex(vector["input_hex"]) if vector["upstream"] == "runs" else None
        assert answer.data == expected, vector
        assert bool(answer.forced_zero) == (vector["upstream"] == "aborts"), vector


@pytest.mark.slow
def test_scoring(verifier):
    vectors = load(CANARY / "scoring.json")
    assert len(vectors) == 37
    for vector in vectors:
        grade = find_suite("canary").grade(vector, Answer(content=vector["response"]), verifier)
        assert repr(grade.score) == repr(vector["score"]), (vector["name"], vector["response"])
        assert not grade.forced_zero


@pytest.mark.parametrize(
    ("name", "label", "options"),
    [
        # One reply in eight is fenced, which is more than the full gate allows.
        ("full", "gpt-4o", ["--force"]),
        ("o3_first3", "o3", ["--limit", 3]),
    ],
)
def test_whole_run(name, label, options, endpoint, run_scripted):
    replies = load(RUN / "replies.json")
    endpoint.on_case = lambda number, request: replies[number]
    ran = run_scripted(*options, file=RUN / "prompts.json", label=label)
    assert ran.code == 0
    assert ran.json["methodology"] == "pristine"
    assert endpoint.case_requests == load(RUN / name / "requests.json")
    sealed = bags.payload(ran.json["bundle"])
    for file in FILES:
        assert sealed[f"upstream/{file}"] == (RUN / name / file).read_bytes()
    asked = [load(RUN / "prompts.json")[number] for number in sorted(set(endpoint.asked))]
    assert sealed["upstream/prompts.json"] == json.dumps(asked, indent=4).encode()


def test_two_passes_match_apart_from_the_seed(endpoint, run_scripted):
    replies = load(RUN / "replies.json")
    endpoint.on_case = lambda number, request: replies[number]
    ran = run_scripted("--limit", 2, "--epochs", 2, file=RUN / "prompts.json", label="gpt-4o")
    sent = sorted(endpoint.case_requests, key=lambda request: request["messages"][1]["content"])
    assert ["seed" in request for request in sent] == [False, True, False, True]
    assert len({request.pop("seed", None) for request in sent}) == 3
    assert sent == load(RUN / "two_passes/requests.json")
    sealed = bags.payload(ran.json["bundle"])
    for file in FILES:
        assert sealed[f"upstream/{file}"] == (RUN / "two_passes" / file).read_bytes()


@pytest.mark.parametrize("name", ["full", "two_passes"])
def test_score_writes_upstreams_files(name, sealbench):
    ran = sealbench("score", RUN / name / "responses.json", "--out", "out")
    assert ran.code == 0
    for file in FILES[1:]:
        assert Path("out", file).read_bytes() == (RUN / name / file).read_bytes()
    assert bags.read(ran.json["bundle"], "provenance.json")["model"]["sha256"] is None
    assert sealbench("reproduce", ran.json["bundle"]).json["status"] == "reproduced"


@given(st.binary())
def test_any_bytes_can_be_given_as_a_literal(data):
    assert read_answer(json.dumps({"answer": repr(data)})).data == data


@given(st.lists(st.sampled_from([*"b'\"\\{}[]:,x0 \n#(é\0", '{"answer":"', '"}'])).map("".join))
def test_no_reply_breaks_the_parser(content):
    answer = read_answer(content)
    assert answer.data is None or (isinstance(answer.data, bytes) and not answer.forced_zero)


@pytest.mark.parametrize("content", ["[" * 200_000, "9" * 5000, "b'a'," * 300_000], ids=len)
def test_absurd_replies_are_forced_zeros(content):
    assert read_answer(content).forced_zero


@pytest.mark.parametrize(
    ("size", "count", "expected"),
    [(93, 10, list(range(0, 82, 9))), (8, 3, [0, 2, 4]), (19, 10, list(range(10))), (2, 5, [0, 1])],
)
def test_subsets(size, count, expected):
    assert stride(range(size), count) == expected
