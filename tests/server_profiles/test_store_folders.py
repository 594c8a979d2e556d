"""Where sealbench and ./stack look for the stores, on Linux and under WSL2."""

import json
import os
import subprocess
from pathlib import Path

import pytest
import yaml

from sealbench_profiles._store_folders import lmstudio_folders, ollama_folders
from tests.support.stores import ollama_pull

STACK = Path(__file__).parents[2] / "stack"


def write(path, text):
    (path := Path(path)).parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def program(name, script):
    write(f"bin/{name}", f"#!/bin/bash\n{script}\n").chmod(0o755)


@pytest.fixture
def places(tmp_path, monkeypatch):
    """A machine with a store in every kind of place. Returns Ollama's folders and LM Studio's."""
    for name in ("SEALBENCH_OLLAMA_FOLDERS", "SEALBENCH_LMSTUDIO_FOLDERS", "LMSTUDIO_HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")
    monkeypatch.setenv("OLLAMA_MODELS", "~/chosen")
    program("systemctl", f"""echo 'PATH=/bin "OLLAMA_MODELS={tmp_path}/big disk"'""")
    windows = write("set.txt", "OLLAMA_MODELS=D:\\ollama\r\nUSERPROFILE=C:\\Users\\Zoë B\r\n")
    program("cmd.exe", f"iconv -f UTF-8 -t UTF-16LE {windows.absolute()}")
    program("wslpath", f"""echo "{tmp_path}/${{2:0:1}}${{2:2}}" | tr '\\\\' /""")
    write("home/.lmstudio-home-pointer", f"{tmp_path}/moved\n")
    write("moved/settings.json", json.dumps({"downloadsFolder": f"{tmp_path}/set"}, indent=2))
    write("C/Users/Zoë B/.lmstudio/settings.json", json.dumps({"downloadsFolder": "D:\\lm"}))
    ollama = ["home/chosen", "big disk", "D/ollama", "home/.ollama/models"]
    ollama += ["C/Users/Zoë B/.ollama/models"]
    lmstudio = ["set", "D/lm", "moved/models", "home/.cache/lm-studio/models"]
    lmstudio += ["C/Users/Zoë B/.lmstudio/models"]
    for name in ollama + lmstudio:
        Path(name).mkdir(parents=True)
    return [[tmp_path / name for name in names] for names in (ollama, lmstudio)]


def ours(folders, tmp_path):
    return [folder for folder in folders if folder.is_relative_to(tmp_path) and folder.is_dir()]


def test_every_kind_of_place_is_found_in_order(places, tmp_path):
    assert [ours(found(), tmp_path) for found in (ollama_folders, lmstudio_folders)] == places
    assert Path("/usr/share/ollama/.ollama/models").resolve() in ollama_folders()


def test_damaged_settings_are_named_and_the_other_stores_still_listed(places, sealbench, hub, toy):
    ollama_pull(places[0][0], model=toy())
    write("moved/settings.json", "{")
    listed = sealbench("models").json
    assert "toy:latest" in [model["name"] for model in listed["models"]]
    assert "moved/settings.json is not JSON" in listed["problems"][0]


@pytest.mark.slow
def test_the_stack_shares_the_same_folders_and_keeps_the_login_from_the_server(
    places, tmp_path, monkeypatch
):
    # In place of Docker, a program that keeps what Compose would have been given.
    program(
        "docker",
        f"""[[ $1 != info ]] || echo 2 x86_64 none
        [[ " $* " == *" run "* ]] || exit 0
        printf '%s\\n' "$@" "$HF_TOKEN" >{tmp_path}/arguments
        for name; do [[ $last != --env ]] || echo "$name=${{!name}}"; last=$name; done >{tmp_path}/variables
        for name; do [[ $name != */mounts.yaml ]] || cp "$name" {tmp_path}; done""",
    )
    for name in ("XDG_CACHE_HOME", "XDG_DATA_HOME", "HF_HOME", "HF_HUB_CACHE", "HF_TOKEN"):
        monkeypatch.delenv(name, raising=False)
    hub = write(tmp_path / "home/.cache/huggingface/token", "hf_secret").with_name("hub")
    Path("work").mkdir()
    subprocess.run([STACK, "--cpu", "models"], cwd="work", check=True)

    *arguments, token = Path("arguments").read_text().splitlines()
    variables = dict(line.split("=", 1) for line in Path("variables").read_text().splitlines())
    named = [variables[f"SEALBENCH_{name}_FOLDERS"].split(":") for name in ("OLLAMA", "LMSTUDIO")]
    assert [ours(map(Path, folders), tmp_path) for folders in named] == places
    assert (token, "HF_TOKEN" in arguments, variables["HF_HUB_CACHE"]) == (
        "hf_secret",
        True,
        str(hub),
    )
    for name, service in yaml.safe_load(Path("mounts.yaml").read_text())["services"].items():
        read_only = {Path(volume["source"]): volume["read_only"] for volume in service["volumes"]}
        assert all(read_only[folder] for folders in places for folder in folders)
        assert (read_only[hub], hub.parent in read_only) == (name == "server", False)
