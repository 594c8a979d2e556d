import json
import math
import os
import shutil
from dataclasses import dataclass
from itertools import count
from types import SimpleNamespace

import pytest
from hypothesis import settings

from sealbench.run.throttle import INSTANT_SECONDS
from sealbench.suites import registry
from sealbench.verifier import engine, open_verifier
from sealbench.verifier.binary_cache import BinaryCache
from sealbench.verifier.choice import open_docker
from sealbench.verifier.verifier import Verifier
from sealbench_profiles import build_server
from sealbench_tui.cli import execute
from tests.support import scores
from tests.support.browser import chromium
from tests.support.endpoint import ScriptedEndpoint
from tests.support.toy_thinker import write_toy

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# Quick, and the same whatever engine is there. The tests of containers ask for one by name.
os.environ["SEALBENCH_SANDBOX"] = "bubblewrap"

ECHO = "import sys\nprint(sys.argv[1])\n"


@dataclass
class Ran:
    code: int
    stdout: str
    stderr: str

    @property
    def json(self):
        return json.loads(self.stdout, parse_constant=pytest.fail)

    @property
    def gate(self):
        return self.json["gates"][-1]

    @property
    def stop(self):
        """The gate that stopped the run, with its failure class and cause."""
        assert self.code == 3, self.stderr
        return self.gate["name"], self.gate["failure"], self.gate["cause"]

    def counts(self):
        return {name: number for name, number in self.json["counts"].items() if number}


@pytest.fixture(autouse=True)
def own_surroundings(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / ".config"))
    monkeypatch.setattr(registry, "_loaded", {})
    for name in ("OPENAI_API_KEY", "FORCE_COLOR", "TTY_COMPATIBLE"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(autouse=True)
def no_search_for_concurrency(monkeypatch):
    """A scripted endpoint counts as instant on any machine, so it gets one request at a time."""
    monkeypatch.setattr("sealbench.run.throttle.INSTANT_SECONDS", math.inf)


@pytest.fixture
def search_for_concurrency(no_search_for_concurrency, monkeypatch):
    monkeypatch.setattr("sealbench.run.throttle.INSTANT_SECONDS", INSTANT_SECONDS)


@pytest.fixture(autouse=True)
def stores(tmp_path, monkeypatch):
    """The folders that stand for Ollama's and LM Studio's, so that no test sees real ones."""
    folders = SimpleNamespace(ollama=tmp_path / "ollama", lmstudio=tmp_path / "lm studio")
    monkeypatch.setenv("SEALBENCH_OLLAMA_FOLDERS", str(folders.ollama))
    monkeypatch.setenv("SEALBENCH_LMSTUDIO_FOLDERS", str(folders.lmstudio))
    return folders


@pytest.fixture(scope="session")
def verifier():
    return open_verifier()


@pytest.fixture(scope="session")
def docker():
    try:
        return engine.connect()
    except engine.NoEngine as error:
        pytest.skip(f"needs a Docker engine. {error}")


@pytest.fixture(scope="session")
def contained(docker, tmp_path_factory):
    """A verifier in a container. Its cache is its own, so that it really builds and runs."""
    sandbox = open_docker()
    yield Verifier(sandbox, BinaryCache(tmp_path_factory.mktemp("binaries")))
    sandbox.close()


@pytest.fixture
def sealbench(capsys, verifier, monkeypatch):
    """Runs a command line in this process, with --json unless told otherwise."""
    # One real verifier serves every test, since its self-test would take a third of their time.
    monkeypatch.setattr("sealbench.verifier.open_verifier", lambda **_: verifier)

    def run(*arguments, as_json=True):
        code = execute([*map(str, arguments), *["--json"] * as_json])
        return Ran(code, *capsys.readouterr())

    return run


@pytest.fixture
def endpoint():
    server = ScriptedEndpoint()
    yield server
    server.close()


@pytest.fixture
def prompts(tmp_path):
    """Writes a prompt file whose programs print the answer, so the answer is the score."""

    def write(cases=3, code=ECHO, padding=""):
        records = [
            {
                "mutated_prompt": f"Case {number}. Give a number.{padding}",
                "challenge_type": "constraint_satisfaction",
                "language": "python",
                "code": code,
                "answer": "1",
            }
            for number in range(cases)
        ]
        path = tmp_path / f"prompts-{cases}.json"
        path.write_text(json.dumps(records, indent=4))
        return path

    return write


@pytest.fixture
def run_scripted(sealbench, endpoint, prompts):
    def run(*options, cases=3, file=None, label="label", out="out", **how):
        model = ("--endpoint", endpoint.url, "--model", label)
        return sealbench(
            "run", *model, "--prompts", file or prompts(cases), "--out", out, *options, **how
        )

    return run


@pytest.fixture(scope="session")
def llama_server():
    return build_server()


@pytest.fixture
def toy(tmp_path):
    """Writes a tiny model that a real llama-server loads, and that always says the same."""

    def write(variant="clean", answer="1", plain="PREFLIGHT_OK"):
        path = tmp_path / f"toy-{variant}.gguf"
        write_toy(path, variant, answer, plain)
        return path

    return write


@pytest.fixture
def profile(tmp_path):
    numbers = count()

    def write(model, pin=None, **server):
        lines = [
            "[model]",
            f'path = "{model}"',
            *([f'sha256 = "{pin}"'] if pin else []),
            "[server]",
        ]
        lines += [
            f"{name} = {json.dumps(value)}" for name, value in {"threads": 1, **server}.items()
        ]
        path = tmp_path / f"profile-{next(numbers)}.toml"
        path.write_text("\n".join(lines))
        return path

    return write


@pytest.fixture
def score(sealbench):
    """Scores rows as a responses file, into a folder of the given name."""

    def run(rows, *options, out="out"):
        return sealbench("score", scores.write(rows, f"{out}.json"), "--out", out, *options)

    return run


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def browser():
    if not (shutil.which("chromium") and shutil.which("chromedriver")):
        pytest.skip("needs the packages chromium and chromium-driver")
    with chromium() as opened:
        yield opened
