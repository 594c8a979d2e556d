import json
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from sealbench.verifier import open_verifier
from tests.support import bags
from tests.support.endpoint import GOOD, Http, completion


def snapshot():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


@pytest.fixture
def refused(sealbench):
    """Runs a command that must end with one message, and change nothing."""

    def run(*arguments):
        before = snapshot()
        ran = sealbench(*arguments)
        assert (ran.code, ran.json["status"]) == (2, "error")
        assert ran.stderr == f"error: {ran.json['error']}\n"
        assert snapshot() == before
        return ran.json["error"]

    return run


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("run", "Name one model"),
        ("run --profile smoke --gguf x", "Name one model"),
        ("run --gguf absent.gguf", "No model file at absent.gguf"),
        ("run --profile smok", "smoke"),
        ("run --profile smoke --suite nope", "canary-constraints"),
        ("run --profile smoke --limit 0", "--limit"),
        ("run --profile smoke --prompts absent.json", "Cannot read absent.json"),
        ("run --profile smoke --llama-server absent", "not an executable"),
        ("run --endpoint 127.0.0.1:1 --model m", "an address like"),
        ("run --endpoint http://user:secret@127.0.0.1:1 --model m", "no password"),
        ("run --endpoint http://127.0.0.1:1", "needs --model"),
        ("run --endpoint http://127.0.0.1:1 --model m --key-variable UNSET_KEY", "not set"),
        ("run --frobnicate", "No such option"),
        ("resume nowhere", "holds no run"),
        ("verify absent.zip", "No bundle at"),
        ("reproduce .", "not a bundle"),
    ],
)
def test_bad_usage(refused, arguments, words):
    assert words in refused(*arguments.split())


def test_a_busy_port(refused, toy):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        assert f"Port {port} is not free" in refused("run", "--gguf", toy(), "--port", port)


def test_no_sandbox(refused, toy, monkeypatch, sealbench):
    monkeypatch.setenv("PATH", "/nonexistent")
    for module in ("verifier", "doctor"):
        monkeypatch.setattr(f"sealbench.{module}.open_verifier", open_verifier)
    assert "apt-get install bubblewrap" in refused("run", "--gguf", toy())
    ran = sealbench("doctor")
    assert (ran.code, ran.json["checks"][0]["state"]) == (1, "missing")


def test_doctor_on_a_sound_machine(sealbench):
    ran = sealbench("doctor")
    assert (ran.code, ran.json["status"]) == (0, "ready")
    assert {"sandbox", "cpp", "gpu", "server"} <= {check["name"] for check in ran.json["checks"]}


def test_an_out_that_holds_another_run(refused, run_scripted):
    run_scripted()
    assert "already holds a run" in refused("run", "--profile", "smoke", "--out", "out")
    assert "already holds" in refused("score", "out/full/responses.json", "--out", "out")
    assert "already holds" in refused("score", "out/full/responses.json", "--out", "out/full")


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda record: record.pop("code"), "field 'code' is missing"),
        (lambda record: record.update(Code=record.pop("code")), "rename 'Code'"),
        (lambda record: record.update(language="Python"), "field 'language' is 'Python'"),
        (lambda record: record.update(challenge_type=3), "field 'challenge_type' must be text"),
        (lambda record: record.update(mutated_prompt=""), "field 'mutated_prompt' is empty"),
    ],
)
def test_a_malformed_prompt_file_names_the_record_and_field(refused, prompts, change, words):
    path = prompts()
    records = json.loads(path.read_text())
    change(records[2])
    path.write_text(json.dumps(records))
    message = refused("run", "--profile", "smoke", "--prompts", path)
    assert "record 2" in message
    assert words in message


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "line 1"),
        ("{}\n{}", "line 2"),
        ("[]", "1 to"),
        ("[3]", "record 0"),
        ("[" * 99999, "nests"),
    ],
    ids=lambda text: text[:9],
)
def test_a_file_that_is_no_list_of_records(refused, text, words):
    Path("file.json").write_text(text)
    assert words in refused("score", "file.json", "--out", "out")


def test_a_prompt_file_given_as_responses(refused, prompts):
    assert "record 0" in refused("score", prompts(), "--out", "out")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_prompt_file_as_windows_saves_it(run_scripted, prompts, encoding):
    clean = prompts()
    saved = Path("saved.json")
    saved.write_text("\n" + clean.read_text() + "\n\n", encoding=encoding, newline="\r\n")
    first, second = run_scripted(file=clean).json, run_scripted(file=saved, out="other").json
    assert (first["cases"]["sha256"], first["stats"]) == (
        second["cases"]["sha256"],
        second["stats"],
    )


def test_model_text_stays_text_on_the_terminal_and_in_the_log(endpoint, run_scripted):
    endpoint.on_case = lambda *_: "<think>\x1b]0;title\x07[bold red]x[/]\u202e\nforged line\ud800"
    ran = run_scripted("--force", label="m\x1b[2J", as_json=False)
    log = bags.payload("out/out.zip")["run.log"].decode()
    for text in (ran.stdout + ran.stderr, log):
        assert "[bold red]x[/]" in text
        assert not set(text) & set("\x1b\x07\u202e")
        assert "\nforged line" not in text


def test_a_score_of_nan_keeps_our_json_valid(endpoint, run_scripted, sealbench):
    endpoint.on_case = lambda *_: '{"answer": "nan"}'
    ran = run_scripted(cases=1)
    assert ran.json["stats"] == {"constraint_satisfaction": {"python": {"label": "NaN"}}}
    assert b"NaN\n" in bags.payload(ran.json["bundle"])["upstream/stats.json"]
    assert sealbench("reproduce", ran.json["bundle"]).code == 0


def test_no_key_and_no_home_path_enters_a_bundle(endpoint, run_scripted, sealbench, monkeypatch):
    key, home = "sk-planted-0123456789abcdef", "/home/planted"
    monkeypatch.setenv("OPENAI_API_KEY", key)
    failures = [Http(500, {"error": f"bad key {key} in {home}/config"})]
    endpoint.on_probe = lambda request: completion(model=f"{home}/m.gguf")
    endpoint.on_case = lambda *_: failures.pop() if failures else completion(model=f"{home}/m.gguf")
    ran = run_scripted(label=f"{home}/m.gguf")
    assert endpoint.headers[0]["Authorization"] == f"Bearer {key}"
    assert endpoint.requests[0]["model"] == f"{home}/m.gguf"
    assert b"planted" not in Path(ran.json["bundle"]).read_bytes()
    assert sealbench("reproduce", ran.json["bundle"]).code == 0


def test_a_short_key_in_an_error_sent_as_200(endpoint, run_scripted, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "planted-key")
    failures = [{"error": "planted-key is busy"}]
    endpoint.on_case = lambda *_: failures.pop() if failures else GOOD
    assert b"planted" not in Path(run_scripted().json["bundle"]).read_bytes()


def test_an_answer_is_never_altered_to_hide_something(endpoint, run_scripted, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "12345678")
    answers = ['{"answer": "0.12345678"}', '{"answer": "/home/user/x"}', GOOD]
    endpoint.on_case = lambda number, request: answers[number]
    rows = bags.read(run_scripted().json["bundle"], "upstream/responses.json")
    assert [row["response"] for row in rows] == answers


def test_help_loads_no_harness():
    script = "import sys, sealbench_tui.cli; print({'httpx', 'pydantic', 'numpy', 'textual'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


def test_without_a_terminal_it_prints_the_help(sealbench):
    ran = sealbench(as_json=False)
    assert (ran.code, "reproduce" in ran.stdout) == (0, True)
