"""A suite from a file, a package or the API, and its bundle on a machine that lacks it."""

import json
import re
from pathlib import Path

import pytest

from sealbench import api
from sealbench.suites import registry
from tests.support import bags
from tests.support.endpoint import Http

PAGE = (Path(__file__).parents[2] / "docs/suites.md").read_text()
PORTS, FRAMED, ASK, JUDGE, RUNNING, ACTING = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)


def forget():
    """As in a new process."""
    registry._loaded.clear()
    registry._installed.cache_clear()


@pytest.fixture(autouse=True)
def ports(endpoint):
    Path("ports.py").write_text(PORTS)
    endpoint.on_probe = lambda request: "22"
    yield
    forget()


@pytest.fixture
def run(sealbench, endpoint):
    def run(*options, suite="ports.py", out="out"):
        model = ("--endpoint", endpoint.url, "--model", "m")
        ran = sealbench("run", *model, "--suite", suite, "--out", out, *options)
        forget()
        return ran

    return run


def with_methods(*snippets, **facts):
    lines = [f"{name} = {value!r}" for name, value in facts.items()]
    body = "".join(f"    {line}\n" for line in lines + "\n".join(snippets).splitlines())
    names = "BuildFailure, Judgement, Program, Turn, system_says, user_says, Answer,"
    text = PORTS.replace("Answer,", names, 1).replace("\nSUITE =", f"{body}\nSUITE =")
    Path("ports.py").write_text(text)


def edit_suite(old, new):
    assert old in PORTS
    Path("ports.py").write_text(PORTS.replace(old, new))


def test_a_file_goes_through_the_gates_and_reproduces(run, sealbench):
    assert len(PORTS.splitlines()) < 40
    assert sealbench("audit", "--suite", "ports.py").json["floor"] == 0.25
    ran = run()
    assert [gate["passed"] for gate in ran.json["gates"]] == [True] * 4
    assert (ran.json["earned"]["solved"], ran.json["stats"]) == (1, {"mean": {"m": 0.25}})
    assert sealbench("reproduce", "out/out.zip", "--suite", "ports.py").json["rescored"] == 4
    shown = sealbench("score", "out/out.zip", "--suite", "ports.py", "--out", "x", as_json=False)
    assert "ports.py" in shown.stdout  # in the command that checks it
    again = sealbench("score", "out/full/responses.json", "--suite", "ports.py", "--out", "again")
    assert again.json["earned"] == ran.json["earned"]
    assert str(Path.cwd()).encode() not in Path("out/out.zip").read_bytes()


def test_without_its_suite_a_bundle_reads_and_loads_no_code(run, sealbench):
    ran, other = run("--limit", 3), run("--limit", 3, out="other")
    Path("ports.py").write_text("open('loaded', 'w')")
    assert sealbench("verify", "out/out.zip").code == 0
    assert sealbench("report", "out/out.zip", "--out", "report.html").code == 0
    page = Path("report.html").read_text()
    assert "Which port does DNS use?" in page and "the sealer&#39;s word" in page
    assert api.read_bundle("out/out.zip").summary.earned.solved == ran.json["earned"]["solved"]
    assert sealbench("compare", "out/out.zip", other.json["bundle"]).json["pairs"][0]["ties"] == 3
    assert sealbench("export", "out/out.zip").code == 0

    reproduced = sealbench("reproduce", "out/out.zip")
    assert (reproduced.code, reproduced.json["rescored"]) == (4, 0)
    assert "ports.py" in reproduced.json["differences"][-1]["detail"]
    for command in ("score", "out/out.zip", "--out", "x"), ("audit", "--prompts", "out/out.zip"):
        refused = sealbench(*command)
        assert refused.code == 2 and "--suite FILE.py" in refused.json["error"]
    assert not Path("loaded").exists()


@pytest.mark.parametrize("options", [(), ("--suite", "ports.py")], ids=["absent", "present"])
def test_redaction_withholds_an_outside_suites_cases(run, sealbench, options):
    run()
    sealbench("audit", *options) if options else None
    redacted = sealbench("export", "out/out.zip", "--redact").json["bundle"]
    forget()
    assert not re.search(b"Which port|RDP", Path(redacted).read_bytes())
    assert sealbench("report", redacted).code == 0


@pytest.mark.parametrize(
    ("file", "forge"),
    [
        ("summary.json", lambda summary: summary["earned"].update(score=1.0)),
        ("provenance.json", lambda facts: facts["cases"].update(origin="pinned")),
        ("provenance.json", lambda facts: facts["cases"].update(suite="canary")),
        ("provenance.json", lambda facts: facts["harness"].update(method="recovered")),
        ("summary.json", lambda summary: summary.update(gates=[])),
    ],
)
def test_a_missing_suite_excuses_no_forgery(run, sealbench, file, forge):
    files = bags.payload(run().json["bundle"])
    bags.edit(files, file, forge)
    assert sealbench("reproduce", bags.reseal(files, "forged.zip")).code == 1


def test_labels_that_the_suite_does_not_give_fail(run, sealbench):
    files = bags.payload(run().json["bundle"])
    files["labels.jsonl"] = files["labels.jsonl"].replace(b"Which port", b"Which hard port")
    forged = bags.reseal(files, "forged.zip")
    assert sealbench("reproduce", forged, "--suite", "ports.py").code == 1


def test_another_version_of_the_file_is_inconclusive(run, sealbench):
    run()
    edit_suite('== str(record["port"])', '!= str(record["port"])')
    ran = sealbench("reproduce", "out/out.zip", "--suite", "ports.py")
    assert ran.code == 4 and "another version of its suite" in json.dumps(ran.json["differences"])


def test_resume_loads_the_file_and_refuses_other_questions(run, sealbench, endpoint):
    endpoint.on_probe = lambda request: Http(400, {}) if "RDP" in json.dumps(request) else "22"
    assert run().code == 3
    endpoint.on_probe = lambda request: "22"
    with_methods(FRAMED)
    assert "no longer asks" in sealbench("resume", "out").json["error"]
    forget()
    edit_suite('"right" if', '"correct" if')
    assert sealbench("resume", "out").json["earned"]["solved"] == 1


def test_the_pages_dialogue_and_judge(run, sealbench, endpoint):
    with_methods(FRAMED, ASK, JUDGE, roles=("judge",))
    said = {"Is this polite": "yes", "Are you sure": "53"}
    endpoint.on_probe = lambda r: next((said[k] for k in said if k in json.dumps(r)), "22")
    ran = run("--judge", "self")
    assert (ran.json["earned"]["solved"], ran.json["counts"]["unjudged"]) == (1, 0)
    assert [case.name for case in api.read_bundle("out/out.zip").cases() if case.score] == ["DNS"]
    assert sealbench("reproduce", "out/out.zip", "--suite", "ports.py").code == 0


def test_the_pages_grader_runs_an_answer(run, endpoint):
    with_methods(RUNNING)
    text = Path("ports.py").read_text()
    Path("ports.py").write_text(text.replace('"port": port', '"input": name, "output": "ssh"'))
    endpoint.on_probe = lambda request: "print(input().lower())"
    assert run().json["earned"]["solved"] == 1


def test_an_installed_package(run, sealbench, monkeypatch):
    Path("site/my_suites-1.2.dist-info").mkdir(parents=True)
    Path("site/my_ports.py").write_text(PORTS)
    Path("site/my_suites-1.2.dist-info/METADATA").write_text("Name: my-suites\nVersion: 1.2\n")
    Path("site/my_suites-1.2.dist-info/entry_points.txt").write_text(
        "[sealbench.suites]\nports = my_ports:SUITE\nbroken = absent:SUITE\n"
    )
    with monkeypatch.context() as installed:
        installed.syspath_prepend("site")
        forget()
        assert sealbench("suites").json["suites"][-1]["name"] == "ports"
        assert "broken of my-suites 1.2 fails to load" in run(suite="broken").json["error"]
        assert run(suite="ports").code == sealbench("reproduce", "out/out.zip").code == 0
    forget()
    assert "my-suites 1.2" in sealbench("reproduce", "out/out.zip").json["differences"][0]["detail"]


def test_an_object_through_the_api(sealbench, endpoint):
    exec(PORTS, made := {})
    result = api.run(made["SUITE"], endpoint=endpoint.url, model="m", epochs=2, out="out")
    assert (result.status, result.summary.counts["cases"]) == ("complete", 8)
    forget()
    assert api.reproduce(result.bundle).status == "inconclusive"
    assert api.reproduce(result.bundle, suite=made["SUITE"]).status == "reproduced"


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("SUITE = ", "# ", "makes 0"),
        ('measure = "ports named rightly"', "max_tokens = 48", "Raise it"),
        ("measure = ", "roles = ", "field 'roles'"),
        ("PORTS = {", "1 / 0\nPORTS = {", "line 3, fails to load: ZeroDivisionError"),
        ("def controls", "def control", "abstract"),
        ('name="ports"', 'name="canary"', "sealbench's own"),
        ('name="ports"', 'name="../up"', "a-z"),
        ('"prompt"', '"question"', "field 'prompt' is missing"),
        ('"port": port', '"port": {port}', "JSON objects"),
        ('"port": port', '"model": port', "field 'model'"),
    ],
)
def test_a_mistake_in_the_file_is_named_before_anything_is_written(run, old, new, words):
    edit_suite(old, new)
    ran = run()
    assert ran.code == 2 and words in ran.json["error"]
    assert not Path("out").exists()


def test_a_missing_suite_does_not_let_an_error_pass_for_a_reply(run, sealbench):
    files = bags.payload(run().json["bundle"])
    files["cases.jsonl"] = files["cases.jsonl"].replace(b'"choices"', b'"error"')
    assert "no reply" in sealbench("reproduce", bags.reseal(files, "forged.zip")).stdout


def test_an_outside_suite_cannot_pass_for_a_built_in_one(run, sealbench):
    files = bags.payload(run().json["bundle"])
    bags.edit(files, "provenance.json", lambda facts: facts["harness"].update(suite=None))
    assert sealbench("reproduce", bags.reseal(files, "a.zip"), "--suite", "ports.py").code == 1
    bags.edit(files, "provenance.json", lambda facts: facts["cases"].update(suite="c\u0430nary"))
    assert "malformed" in sealbench("report", bags.reseal(files, "b.zip")).json["error"]


def test_other_wording_in_the_readers_copy_is_no_forgery(run, sealbench):
    with_methods(ASK)
    run()
    with_methods(ASK.replace("Are you sure?", "Sure?"))
    assert sealbench("reproduce", "out/out.zip", "--suite", "ports.py").code == 4


def test_an_error_in_the_suite_names_its_line_and_costs_no_reply(run, sealbench, endpoint):
    edit_suite("        right = ", '        assert answer.content != "22"\n        right = ')
    ran = run()
    assert ran.code == 2 and re.search(r"ports.py, line \d+, in grade: Assert", ran.json["error"])
    sealbench("audit", "--suite", "ports.py")  # the broken code is now in memory
    Path("ports.py").write_text(PORTS)
    assert sealbench("resume", "out").json["earned"]["solved"] == 1
    assert sum("SSH" in json.dumps(request) for request in endpoint.requests) == 1


def test_a_judge_that_the_suite_does_not_declare(run):
    with_methods(JUDGE)
    assert "roles = ('judge',)" in run().json["error"]
