"""Installs sealbench as a stranger would: not as root, with an empty home, and no checkout."""

import json
import os
import pwd
import shutil
import subprocess
import sys
import tempfile
import tomllib
import zipfile
from pathlib import Path

import pytest
from uv import find_uv_bin

from tests.support.processes import copy_server
from tests.support.toy_thinker import write_toy

pytestmark = pytest.mark.slow

CHECKOUT = Path(__file__).parents[2]
PROJECT = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())
PACKAGES = PROJECT["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]
NETWORK_SETTINGS = ("PROXY", "INDEX", "CERT", "CA_BUNDLE")


class Stranger:
    def __init__(self, home):
        self.home = home
        self.root = os.geteuid() == 0
        self.account = pwd.getpwnam("nobody") if self.root else pwd.getpwuid(os.geteuid())
        # Root's own Python may lie in a folder that nobody else can enter.
        self.python = "/usr/bin/python3" if self.root else sys.executable
        self.environment = {
            **{
                k: v for k, v in os.environ.items() if any(s in k.upper() for s in NETWORK_SETTINGS)
            },
            "HOME": str(home),
            "PATH": f"{home}/.local/bin:/usr/bin:/bin",
            "SEALBENCH_SANDBOX": "bubblewrap",
        }

    def run(self, *command, **environment):
        ids = {"user": self.account.pw_uid, "group": self.account.pw_gid, "extra_groups": []}
        done = subprocess.run(
            [*map(str, command)],
            cwd=self.home,
            env=self.environment | environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            **(ids if self.root else {}),
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout


@pytest.fixture(scope="module")
def sources():
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    if not (CHECKOUT / ".git").exists():
        pytest.skip("needs a Git checkout")
    names = subprocess.check_output(listing, cwd=CHECKOUT, text=True).split("\0")
    return [name for name in names if (CHECKOUT / name).is_file()]


@pytest.fixture(scope="module")
def stranger(sources, llama_server):
    with tempfile.TemporaryDirectory() as folder:  # pytest's own folders are private
        home, user = Path(folder), Stranger(Path(folder))
        for name in sources:
            (home / "repository" / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(CHECKOUT / name, home / "repository" / name, follow_symlinks=False)
        copy_server(llama_server, home / "llama")
        (home / ".local/bin").mkdir(parents=True)
        shutil.copy(find_uv_bin(), home / ".local/bin")
        write_toy(home / "toy.gguf", "clean", "1", "PREFLIGHT_OK")
        subprocess.run(["chown", "-hR", str(user.account.pw_uid), home], check=True)

        git = ["git", "-C", "repository", "-c", "user.name=test", "-c", "user.email=test@invalid"]
        for step in ("init", "add --force .", "commit -m all"):
            user.run(*git, *step.split())
        user.run("uv", "build", "--python", user.python, "--out-dir", "dist", "repository")
        # The locked versions, so that a release elsewhere cannot fail this test.
        export = (
            "uv export --frozen --no-hashes --no-emit-project --project repository -o locked.txt"
        )
        user.run(*export.split(), "--python", user.python)
        user.run("git", "clone", "--bare", "repository", "sealbench.git")
        shutil.rmtree(home / "repository")
        yield user


@pytest.fixture(scope="module")
def wheel(stranger):
    (built,) = (stranger.home / "dist").glob("*.whl")
    return built


@pytest.fixture(scope="module")
def packaged(sources):
    """By the path inside an installation."""
    return {
        name.partition("/")[2]: (CHECKOUT / name).read_bytes()
        for name in sources
        if name.startswith(tuple(f"{package}/" for package in PACKAGES))
    }


def test_the_wheel_holds_every_file_of_the_packages_and_no_other(wheel, packaged):
    assert any("/sets/" in name and "/.github/" in name for name in packaged)
    with zipfile.ZipFile(wheel) as archive:
        held = {name: archive.read(name) for name in archive.namelist() if "dist-info/" not in name}
    assert held.keys() == packaged.keys()
    assert [name for name in held if held[name] != packaged[name]] == []


@pytest.mark.parametrize("source", ["wheel", "git"])
@pytest.mark.parametrize("installer", ["pip", "uv"])
def test_an_installation_does_the_main_job(stranger, wheel, packaged, installer, source):
    home, out = stranger.home, f"{installer}-{source}"
    wanted = wheel if source == "wheel" else f"git+file://{home}/sealbench.git"
    if installer == "pip":
        environment, command = home / "venv", home / "venv/bin/sealbench"
        if not environment.exists():
            stranger.run("uv", "venv", "--seed", "--python", stranger.python, environment)
            stranger.run("venv/bin/pip", "install", "--no-compile", "-c", "locked.txt", wanted)
        stranger.run("venv/bin/pip", "install", "--force-reinstall", "--no-deps", wanted)
    else:
        environment, command = home / ".local/share/uv/tools/sealbench", "sealbench"
        options = ["--reinstall-package", "sealbench", "--python", stranger.python]
        stranger.run("uv", "tool", "install", *options, "-c", "locked.txt", wanted)
    (installed,) = environment.glob("lib/python*/site-packages")
    assert [name for name in packaged if (installed / name).read_bytes() != packaged[name]] == []

    def sealbench(*arguments, **environment):
        return json.loads(stranger.run(command, *arguments, "--json", **environment))

    model = ["--gguf", "toy.gguf", "--llama-server", "llama/bin/llama-server"]
    ran = sealbench("run", *model, "--limit", 1, "--out", out)
    assert (ran["status"], ran["counts"]["clean"]) == ("complete", 1)

    cache = home / f"cache-{out}"
    for verb, status in (("verify", "verified"), ("reproduce", "reproduced")):
        checked = sealbench(
            verb, ran["bundle"], "--expect", ran["bundle_id"], XDG_CACHE_HOME=str(cache)
        )
        assert checked["status"] == status
    assert not {"servers", "models"} & {path.name for path in (cache / "sealbench").iterdir()}

    assert stranger.run(command, "--version") == f"sealbench {PROJECT['project']['version']}\n"
    assert completed(stranger, command, "rep") == ["reproduce", "report"]
    assert completed(stranger, command, "verify --allowed") == ["--allowed-signers"]


def completed(stranger, command, typed):
    """What bash offers, with the script that sealbench gives it."""
    script = f"""
        eval "$({command} --show-completion)"
        COMP_WORDS=(sealbench {typed}) COMP_CWORD={len(typed.split())}
        _sealbench_completion {command}
        echo "${{COMPREPLY[@]}}"
    """
    return stranger.run("bash", "-c", script).split()
