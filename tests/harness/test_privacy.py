"""Keys, a user name and a home folder are planted, and nothing that is shared may hold them."""

import getpass
import json
import shutil
from pathlib import Path

import pytest

from sealbench.base.text import without_home
from tests.support import stand_ins
from tests.support.endpoint import DROP, Http, completion
from tests.support.families import RoleEndpoint
from tests.support.processes import copy_server

USER = "zebulonq"
KEYS = {"OPENAI_API_KEY": "sk-okapi/0123456789+abcdef", "JUDGE_KEY": "sk-narwhal-0123456789abcdef"}
PLANTED = (USER, "okapi", "narwhal")
FOREIGN_PATHS = [
    f"/home/{USER}/m.gguf",
    f"file:///Users/{USER}/m.gguf",
    f"C:\\Users\\{USER}\\m.gguf",
    f"c:/users/{USER}/m.gguf",
    f"/mnt/c/Users/{USER}/m.gguf",
    f"/var/home/{USER}/m.gguf",
    f"/run/media/{USER}/disk/m.gguf",
]


@pytest.fixture
def home(tmp_path, monkeypatch):
    """In no usual place, and all work is done inside it."""
    home = tmp_path / "staff" / USER
    home.mkdir(parents=True)
    monkeypatch.chdir(home)
    for name, value in {"HOME": home, "USER": USER, "LOGNAME": USER, **KEYS}.items():
        monkeypatch.setenv(name, str(value))
    monkeypatch.setenv("XDG_CACHE_HOME", str(home / "cache"))
    assert getpass.getuser() == USER
    return home


@pytest.fixture
def audited(sealbench):
    """No command prints a key. The terminal may name the user's own files."""

    def run(*arguments):
        ran = sealbench(*arguments)
        assert not [word for word in PLANTED[1:] if word in ran.stdout + ran.stderr]
        return ran

    return run


def leaks(paths, words=PLANTED):
    found = []
    for path in paths:
        text = path.read_bytes().decode(errors="replace")
        found += [
            (path.name, text[max(0, at - 80) : at + 40])
            for word in words
            if (at := text.find(word)) >= 0
        ]
    return found


def check_all_that_comes_of(bundle, audited, home):
    """A bundle is uncompressed, so its bytes show its log and its report too."""
    Path("shared").mkdir()
    shutil.copy(bundle, "shared")
    assert audited("reproduce", bundle, "--report", home / "shared/fresh.html").code == 0
    for kind in ("html", "md", "csv"):
        written = audited("report", bundle, "--format", kind, "--out", home / f"shared/r.{kind}")
        assert written.code == 0
    assert audited("export", bundle, "--out", home / "shared/export").code == 0
    assert audited("export", bundle, "--redact", "--out", home / "shared/redacted").code == 0
    assert leaks(path for path in Path("shared").rglob("*") if path.is_file()) == []
    # A run's folder needs its paths to be resumed, but never a key.
    assert leaks((path for path in home.rglob("*") if path.is_file()), PLANTED[1:]) == []


def telltale(server, home):
    """A server that repeats the key and its paths in every way it can, and fails at first."""
    paths = [f"{home}/m.gguf", f"/scratch/{USER}/m.gguf", *FOREIGN_PATHS]

    def gossip():
        return f"{server.headers[-1]['Authorization']} for {' and '.join(paths)}"

    def escaped(body):
        return json.dumps(body).replace("/", "\\/").encode()

    failures = [
        lambda: Http(500, {"error": {"message": gossip()}}),
        lambda: Http(503, escaped({"error": gossip()})),
        lambda: Http(502, f"<html>{gossip()}</html>".encode()),
        lambda: {"error": gossip()},
        lambda: Http(500, b"", {"Bad header": gossip()}),
        lambda: DROP,
        lambda: Http(401, {"error": {"message": gossip()}}),
    ]

    def reply(request):
        if failures:
            failure = failures.pop(0)()
            if isinstance(failure, Http):
                failure.headers["Retry-After"] = 0
            return failure
        return completion("No", model=paths[0]) | {"system_fingerprint": gossip()}

    server.on_turn = reply
    server.on_probe = lambda _: completion('{"answer": "PREFLIGHT_OK"}', model=paths[0])
    server.pose_as_llama_server(model_path=paths[0], model_alias=paths[1], build_info=paths[2])
    return failures


@pytest.mark.slow
def test_an_endpoint_and_its_judge_that_fail_and_gossip(home, audited, monkeypatch, request):
    stand_ins.install(monkeypatch, home / "mirror")
    subject, judge = servers = RoleEndpoint(), RoleEndpoint()
    for server in servers:
        request.addfinalizer(server.close)
    failures = [telltale(server, home) for server in servers]
    suite = "prompt-injection"
    cases = [home / word if Path(word).exists() else word for word in stand_ins.own_cases(suite)]
    judged = ["--judge", f"{judge.url},model={home}/judge.gguf,key-variable=JUDGE_KEY"]
    ran = audited(
        *["run", "--endpoint", subject.url, "--model", f"{home}/m.gguf", *judged],
        *["--suite", suite, *cases, "--tries", 1, "--out", home / "out"],
    )
    for _ in range(20):
        if ran.code == 3:
            ran = audited("resume", home / "out")
    assert (ran.code, failures) == (0, [[], []])
    for server, key in zip(servers, KEYS.values(), strict=True):
        assert {headers["Authorization"] for headers in server.headers} == {f"Bearer {key}"}

    scored = audited("score", home / "out/out.zip", "--out", home / "scored")
    assert leaks([Path(scored.json["bundle"])]) == []
    check_all_that_comes_of(ran.json["bundle"], audited, home)


@pytest.mark.slow
def test_a_run_forced_past_its_errors(home, audited, endpoint, prompts):
    error = {"error": {"message": f"{KEYS['OPENAI_API_KEY']} may not read {home}/m.gguf"}}
    endpoint.on_case = lambda number, _: Http(403, error) if number else '{"answer": "1"}'
    cases = shutil.copy(prompts(), home)
    model = ["--endpoint", endpoint.url, "--model", "m"]
    ran = audited("run", *model, "--prompts", cases, "--force", "--out", home / "out")
    assert ran.json["counts"]["pending"] == 2
    assert b"may not read ~/m.gguf" in Path(ran.json["bundle"]).read_bytes()
    assert leaks([Path(ran.json["bundle"])]) == []


@pytest.mark.slow
def test_a_real_server_with_everything_in_the_home_folder(
    llama_server, home, audited, toy, prompts
):
    copy_server(llama_server, home)
    model, cases = shutil.copy(toy(), home), shutil.copy(prompts(1), home)
    served = ["--gguf", model, "--llama-server", home / "bin/llama-server"]
    ran = audited("run", *served, "--prompts", cases, "--out", home / "out")
    check_all_that_comes_of(ran.json["bundle"], audited, home)


@pytest.mark.slow
@pytest.mark.parametrize(
    "arguments",
    [
        "--endpoint http://127.0.0.1:1/v1?key={key} --model m",
        "--endpoint http://u:{key}@127.0.0.1:1 --model m",
        "--endpoint http://127.0.0.1:1 --model m --key-variable {key}",
        "--endpoint http://127.0.0.1:1 --model m --judge http://u:{key}@127.0.0.1:1,model=j",
        "--endpoint http://127.0.0.1:1 --model m --judge http://127.0.0.1:1,model=j,key={key}",
        "--endpoint http://127.0.0.1:1 --model m --judge http://127.0.0.1:1,model=j,{key}",
    ],
)
def test_a_key_in_the_wrong_place_is_not_repeated(audited, endpoint, arguments):
    words = arguments.replace(":1", f":{endpoint.port}").format(key=KEYS["JUDGE_KEY"]).split()
    assert audited("run", *words, "--limit", 1).code == 2
    assert leaks(path for path in Path().rglob("*") if path.is_file()) == []


@pytest.mark.parametrize("path", FOREIGN_PATHS)
def test_the_home_folders_of_other_systems(path):
    hidden = without_home(f"cannot open {path}.")
    assert (USER in hidden, hidden.endswith("m.gguf.")) == (False, True)
    assert without_home(hidden) == hidden
