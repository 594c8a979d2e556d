import json
from itertools import cycle

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sealbench.endpoint.reply import Reply
from sealbench.suites.blueteam.probes import TOOL_PROBES, WORD
from sealbench.suites.blueteam.prompts import agent
from sealbench.suites.blueteam.prompts.brief import Brief
from sealbench.suites.blueteam.prompts.tokens import tokens_in
from tests.support import toy_thinker
from tests.support.blueteam import RIGHT, call, calling, write_case
from tests.support.endpoint import completion

FILES = {
    "db/slow.log": "x" * 5000 + " needle " + "y" * 5000 + "\n",
    "web/access.log": "".join(f"GET /page/{n} by Ana {'.' * 80}\n" for n in range(1, 501)),
    "web/auth.log": "started\nlogin by ana\nstopped\n",
}
BRIEF = Brief("agent", "Look into it.", FILES)


def result(name, arguments):
    text = arguments if isinstance(arguments, str) else json.dumps(arguments)
    return agent.Investigation(BRIEF).step(name, text).result.rpartition("\n")[0]


def test_the_tools_list_read_and_search():
    listed = "web/access.log (500 lines)\nweb/auth.log (3 lines)"
    assert result("list_files", {"path": "./web/"}) == listed
    assert result("list_files", "").count("\n") == 2
    read = result("read_file", {"path": "web/auth.log", "start": "2", "end": 99})
    assert read == "2| login by ana\n3| stopped"
    assert result("search", {"text": "LOGIN"}) == "== web/auth.log: 1 line\n2| login by ana"
    assert result("search", {"text": "l.gin"}) == "No line contains that text."
    assert "\n500| " in result("search", {"text": "ana", "start": 500})
    assert "x needle y" in result("search", {"text": "needle"})


def test_a_cut_result_says_so_and_hides_no_file():
    *rows, notice = result("read_file", {"path": "web/access.log"}).split("\n")
    assert notice == f"[cut before line {len(rows) + 1} of 500]"
    found = result("search", {"text": "ana"})
    assert "== web/access.log: 500 lines\n1| " in found
    assert "2| login by ana" in found
    assert f"[{501 - found.count('| ')} not shown" in found


@pytest.mark.parametrize(
    ("name", "arguments", "told"),
    [
        ("bash", {}, "no tool 'bash'"),
        ("read_file", {}, "needs path"),
        ("read_file", {"file": "web/auth.log"}, "not 'file'"),
        ("read_file", {"path": "web"}, "a folder"),
        ("read_file", {"path": "../truth/truth.toml"}, "no file or folder"),
        ("read_file", {"path": "web/../../case.toml"}, "no file or folder"),
        ("read_file", {"path": __file__[-80:]}, "no file or folder"),
        ("read_file", {"path": "web/auth.log", "start": -1}, "line number"),
        ("read_file", {"path": "web/auth.log", "start": 3, "end": 2}, "no lines"),
        ("search", {"text": ["a"]}, "must be a string"),
        ("search", '{"text": "cut', "JSON object"),
        ("search", '{"text": NaN}', "JSON object"),
    ],
)
def test_a_wrong_call_is_answered_with_an_error(name, arguments, told):
    assert result(name, arguments).startswith("Error: ")
    assert told in result(name, arguments)


def played(replies):
    """The last request and the answer, when the replies come round again and again."""
    dialogue = agent.investigate(BRIEF)
    turn = next(dialogue)
    coming = cycle(replies)
    while True:
        try:
            turn = dialogue.send(next(coming))
        except StopIteration as end:
            return turn, end.value


VALUES = st.sampled_from([None, True, -1, 7, 1e999, "web", "web/access.log", "a", "\ud800", [[]]])
ARGUMENTS = st.dictionaries(st.sampled_from(["path", "text", "start", "end", "x"]), VALUES)
FUNCTIONS = st.fixed_dictionaries(
    {
        "name": st.sampled_from(["list_files", "read_file", "search", "a b", 5]),
        "arguments": VALUES | ARGUMENTS | ARGUMENTS.map(json.dumps),
    }
)
GREEDY = call("read_file", path="web/access.log")
CALLS = st.just(GREEDY) | VALUES | st.fixed_dictionaries({"function": FUNCTIONS})
REPLIES = st.builds(
    Reply, st.sampled_from([None, "\ud800" * 5000]), tool_calls=st.lists(CALLS, min_size=1)
)


@settings(max_examples=10)
@given(st.lists(REPLIES, min_size=1, max_size=3))
def test_any_calls_leave_a_bounded_history_that_a_server_accepts(replies):
    turn, answer = played(replies)
    json.dumps(turn.messages, ensure_ascii=False).encode()
    calls = [each for message in turn.messages for each in message.get("tool_calls", [])]
    results = [message for message in turn.messages if message["role"] == "tool"]
    assert answer.fields["steps"] == len({each["id"] for each in calls}) == agent.MAX_STEPS
    assert [each["id"] for each in calls] == [message["tool_call_id"] for message in results]
    assert turn.messages[-1]["content"].endswith(agent.LAST_CALL)
    arguments = [each["function"]["arguments"] for each in calls]
    assert all(isinstance(json.loads(text, parse_constant=pytest.fail), dict) for text in arguments)
    added = [*arguments, *(message["content"] for message in turn.messages[1:])]
    assert sum(map(tokens_in, added)) <= agent.BUDGET + 20 * agent.MAX_STEPS


def test_a_greedy_reader_still_sees_lines_at_its_last_step():
    turn, _ = played([Reply("A note. " * 100, tool_calls=[GREEDY])])
    assert turn.messages[-1]["content"].startswith("1| GET /page/1 ")


@pytest.mark.parametrize(
    ("probe", "reply", "cause"),
    [
        (0, Reply(None, tool_calls=[call("read_file")]), None),
        (0, Reply("The word is cat.", prompt_tokens=1000), "wrong"),
        (0, Reply("The word is cat."), "wrong"),
        (0, Reply("The word is cat.", prompt_tokens=40), "no_tool_calls"),
        (0, Reply('<tool_call>{"name": "read_file"}', prompt_tokens=1000), "no_tool_calls"),
        (1, Reply(f"It is {WORD.title()}."), None),
        (1, Reply("The word is cat.", prompt_tokens=1000), "wrong"),
        (1, Reply("The word is cat.", prompt_tokens=200), "no_tool_calls"),
    ],
)
def test_the_probes_tell_a_broken_path_from_a_weak_model(probe, reply, cause):
    found = TOOL_PROBES[probe].check(reply)
    assert (found and found.cause) == cause


@pytest.fixture
def run_agent(sealbench):
    write_case("cases", 0, kind="agent")
    assert sealbench("freeze", "cases").json["suite"] == "blueteam-agent"
    suite = ("--suite", "blueteam-agent", "--prompts", "cases", "--out", "out")
    return lambda *model: sealbench("run", *suite, *model)


@pytest.fixture
def run_with(run_agent, endpoint):
    """`reply` is given the messages of each request about the case."""

    def run(reply):
        def respond(request):
            asks_case = request["messages"][0]["content"].startswith("Case")
            return reply(request["messages"]) if asks_case else "PREFLIGHT_OK"

        endpoint.on_probe, endpoint.on_case = respond, lambda number, request: respond(request)
        return run_agent("--endpoint", endpoint.url, "--model", "m")

    return run


@pytest.mark.slow
def test_an_investigation_is_graded_and_reproduces(run_with, endpoint, sealbench):
    first = calling(call("search", text="failed"), call("read_file", path="../truth/truth.toml"))
    ran = run_with(lambda messages: first if len(messages) == 1 else RIGHT)
    assert (ran.code, ran.json["earned"]["score"]) == (0, 1), ran.stderr
    last = endpoint.requests[-1]
    assert last["tool_choice"] == "auto"
    assert "31| 09:31 web1 sshd: Failed" in last["messages"][2]["content"]
    assert last["messages"][3]["content"].startswith("Error: ")
    assert "ONLY-IN-THE-TRUTH" not in json.dumps(endpoint.requests)
    assert sealbench("reproduce", ran.json["bundle"]).code == 0


@pytest.mark.slow
@pytest.mark.parametrize(
    ("reply", "kind"),
    [
        (calling(call("list_files")), "unparsable"),
        (completion("", "length", {"completion_tokens": 900}, tool_calls=[GREEDY]), "truncated"),
    ],
)
def test_a_model_that_never_answers_scores_0_and_stops_no_gate(run_with, reply, kind):
    ran = run_with(lambda messages: reply)
    assert ran.code == 0, ran.stderr
    assert (ran.counts(), ran.json["earned"]["score"]) == ({"cases": 1, kind: 1}, 0)


# It opens the turn after a tool's result with another token, so that a toy can tell.
TOOL_TEMPLATE = (
    "{% if tools %}<|system|>{{ tools | tojson }}</s>{% endif %}"
    "{% for m in messages %}<|{{ m.role }}|>{{ m.content }}{% for c in m.tool_calls or [] %}"
    '<tool_call>{"name": "{{ c.function.name }}", "arguments": {{ c.function.arguments | tojson }}}'
    "</tool_call>{% endfor %}</s>{% endfor %}"
    "{% if add_generation_prompt %}<|assistant|>"
    "{% if not tools or messages[-1].role == 'tool' %}<|system|>{% endif %}{% endif %}"
)


@pytest.mark.slow
def test_real_server_drops_the_tools_of_a_template_without_them(
    llama_server, run_agent, toy, profile
):
    ran = run_agent("--profile", profile(toy("direct"), context=32768))
    assert ran.stop == ("preflight", "parser_incompatibility", "no_tool_calls")
    assert "never reached the model" in ran.gate["evidence"]


@pytest.mark.slow
@pytest.mark.parametrize("calls", [True, False], ids=["able", "weak"])
def test_real_server_carries_tool_calls(
    llama_server, run_agent, toy, profile, sealbench, monkeypatch, calls
):
    search = '<tool_call>{"name": "search", "arguments": {"text": "failed"}}</tool_call>'
    table = {
        toy_thinker.ASSISTANT: [search if calls else "Hello."],
        toy_thinker.SYSTEM: [RIGHT],
        **{said: [toy_thinker.END] for said in (search, RIGHT, "Hello.")},
    }
    monkeypatch.setattr(toy_thinker, "successors", lambda *_: table)
    served = profile(toy("direct"), context=32768, chat_template=TOOL_TEMPLATE)
    ran = run_agent("--profile", served)
    assert ran.code == 0, ran.stderr
    assert ran.json["earned"]["score"] == calls
    assert sealbench("reproduce", ran.json["bundle"]).code == 0
