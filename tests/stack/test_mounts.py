"""What ./stack mounts and passes on for a command line. None needs an engine."""

import os
import re
import subprocess
from pathlib import Path

import pytest
import yaml

from scripts.stack_mounts import ALWAYS_PASSED, NotShared, passed_variables, prepare_mounts

STACK = Path(__file__).parents[2] / "stack"
# Keeps the last Compose file and the arguments and variables of `compose run`, and succeeds at all else.
STAND_IN_DOCKER = """#!/bin/bash
[[ $1 != info ]] || echo "2 x86_64 []"
[[ " $* " == *" run "* ]] || exit 0
printf '%s\\n' "$@" >arguments
env >environment
while (($#)); do [[ $1 != --file ]] || cp "$2" mounts.yaml; shift; done
"""


@pytest.fixture(autouse=True)
def host(tmp_path, monkeypatch):
    """A home folder, and beside it the current one."""
    for name in ("home", "work"):
        (tmp_path / name).mkdir()
    monkeypatch.chdir(tmp_path / "work")
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    folders = ("XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "SEALBENCH_MOUNTS")
    hub = ("HF_HOME", "HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE", "HF_TOKEN_PATH")
    for name in (*ALWAYS_PASSED, *folders, *hub):
        monkeypatch.delenv(name, raising=False)


def write(name, text=""):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)
    return name


def mounted(*arguments, socket=None):
    """The mounts besides the current folder, named from there, each as "ro" or "rw"."""
    writable = prepare_mounts(arguments, socket and Path(socket).resolve()).writable
    assert writable.pop(Path.cwd()) is True
    return {os.path.relpath(path): "rw" if rw else "ro" for path, rw in writable.items()}


@pytest.mark.parametrize(
    "line",
    [
        "run --gguf ../in/file",
        "run --gguf=../in/file",
        "run --projector ../in/file",
        "run --judge ../in/file,temperature=0",
        "run --upstream ../in",
        "report ../in/file#mitre",
        *(f"{name} --suite ../in/own.py" for name in ("run", "resume", "score", "audit")),
        "reproduce x.zip --suite=../in/own.py",
    ],
)
def test_an_input_comes_read_only_with_its_folder(line):
    write("../in/file"), write("../in/own.py")
    assert mounted(*line.split()) == {"../in": "ro"}


def test_what_is_in_the_current_folder_or_is_no_path_needs_no_mount():
    assert mounted() == {}
    line = ("run", "--gguf", write("models/a.gguf"), "--extra-body", "x" * 5000, "--model", "")
    assert mounted(*line, "--out", "runs/new") == {}
    assert not Path("runs").exists()


def test_a_folder_whose_name_only_begins_like_the_current_one_is_mounted():
    assert mounted("verify", write("../work2/a.zip")) == {"../work2": "ro"}


def test_a_link_comes_with_its_target():
    write("../blobs/1"), write("../links/other")
    Path("../links/a.gguf").symlink_to("../blobs/1")
    Path("here.gguf").symlink_to("../blobs/1")
    assert mounted("run", "--gguf", "../links/a.gguf") == {"../links": "ro", "../blobs": "ro"}
    assert mounted("run", "--gguf", "here.gguf") == {"../blobs": "ro"}


@pytest.mark.parametrize(
    "line",
    [
        "run --out ../new/out",
        "score x.zip --out=../new/out",
        "report x.zip --out ../new/out/page.html",
        "reproduce x.zip --report ../new/out/page.html",
    ],
)
def test_an_output_folder_is_made_and_is_writable(line):
    assert mounted(*line.split()) == {"../new/out": "rw"}
    assert list(Path("../new/out").iterdir()) == []


@pytest.mark.parametrize(
    ("command", "mode"), [("resume", "rw"), ("freeze", "rw"), ("verify", "ro")]
)
def test_a_named_folder_is_writable_only_for_a_command_that_writes_there(command, mode):
    write("../run/run.json")
    assert mounted(command, "../run") == {"../run": mode}


def test_an_output_folder_that_also_holds_an_input_is_writable():
    assert mounted("score", write("../both/a.zip"), "--out", "../both") == {"../both": "rw"}


def test_variables_name_more_folders(monkeypatch):
    write("../a/file"), write("../b/file"), write("../mirror/file")
    monkeypatch.setenv("SEALBENCH_MOUNTS", "../a::../absent:../b")
    monkeypatch.setenv("SEALBENCH_MIRROR", "../mirror")
    assert mounted() == {"../a": "ro", "../b": "ro", "../mirror": "ro"}


def test_sealbenchs_own_folders_are_made(monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(Path("../cache").resolve()))
    monkeypatch.setenv("XDG_DATA_HOME", "")
    mounted()
    for name in ("cache/sealbench/models", "home/.config/sealbench", "home/.local/share/sealbench"):
        assert Path("..", name).is_dir()


def test_a_file_comes_alone_where_its_folder_is_not_shared():
    for name in ("../home/a.gguf", "../engine/a.gguf"):
        assert mounted("run", "--gguf", write(name), socket="../engine/sock") == {name: "ro"}
    Path("../system").symlink_to("/etc")
    assert set(mounted("verify", "../system/passwd")) == {
        "../system/passwd",
        os.path.relpath("/etc/passwd"),
    }


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("../home", "all of"),
        ("..", "all of"),
        ("/usr", "the system's files"),
        ("/usr/bin/env", "the system's files"),
        ("../engine", "Docker's socket"),
    ],
)
def test_what_is_never_shared(name, reason):
    with pytest.raises(NotShared, match=reason):
        mounted("verify", name, socket=write("../engine/sock"))


def test_the_current_folder_must_not_hold_the_engines_socket():
    with pytest.raises(NotShared, match="a folder of its own"):
        mounted(socket="deep/sock")


def test_only_the_variables_that_sealbench_reads_are_passed(monkeypatch):
    for name in ("HF_TOKEN", "A", "B", "C", "D", "UNNAMED"):
        monkeypatch.setenv(name, "secret")
    monkeypatch.setenv("OPENAI_API_KEY", "")
    write("../home/.config/sealbench/profiles/kept.toml", 'key_variable = "C"')
    write("named.TOML", "\ufeff[endpoint]\r\nkey_variable='D'\r\n")
    line = "run --key-variable A --judge URL,key-variable=B,model=m --victim=named.TOML,top-p=1"
    assert passed_variables(line.split()) == ["HF_TOKEN", "A", "B", "C", "D"]
    assert passed_variables(["run", "--key-variable=UNSET"]) == ["HF_TOKEN", "C"]


@pytest.fixture
def stack(monkeypatch):
    Path(write("../bin/docker", STAND_IN_DOCKER)).chmod(0o755)
    monkeypatch.setenv("PATH", str(Path("../bin").resolve()), prepend=os.pathsep)
    monkeypatch.setenv("DOCKER_HOST", "unix://../bin/no-engine.sock")
    return lambda *words: subprocess.run([STACK, *words], capture_output=True, text=True)


def test_the_script_hands_compose_the_mounts_and_no_keys_value(stack, monkeypatch):
    monkeypatch.setenv("MY_KEY", "sk-planted")
    bundle = write("../it's $HOME \N{LLAMA}/a.zip")
    ran = stack("--cpu", "reproduce", bundle, "--key-variable", "MY_KEY")
    assert ran.returncode == 0, ran.stderr
    arguments = Path("arguments").read_text()
    assert "--env\nMY_KEY\n" in arguments and "sk-planted" not in arguments

    services = yaml.safe_load(Path("mounts.yaml").read_text())["services"]
    here, there = str(Path.cwd()), f"{Path.cwd().parent}/it's $$HOME \N{LLAMA}"
    assert services["harness"]["working_dir"] == here
    for name, read_only in {"harness": [False, True], "server": [True, True]}.items():
        assert services[name]["volumes"] == [
            {"type": "bind", "source": path, "target": path, "read_only": flag}
            for path, flag in zip((here, there), read_only, strict=True)
        ]


@pytest.mark.parametrize(("out", "said"), [("../home", "all of"), ("../file/out", "file/out")])
def test_the_script_starts_nothing_after_a_refusal(stack, out, said):
    write("../file")
    ran = stack("run", "--out", out)
    assert (ran.returncode, len(ran.stderr.splitlines()), said in ran.stderr) == (2, 1, True)
    assert not Path("arguments").exists()


def handed_over():
    """The harness's variables, and its mounts besides the current folder, as "ro" or "rw"."""
    names = re.findall(r"^--env\n(.*)", Path("arguments").read_text(), re.MULTILINE)
    values = dict(re.findall(r"^(\w+)=(.*)", Path("environment").read_text(), re.MULTILINE))
    volumes = yaml.safe_load(Path("mounts.yaml").read_text())["services"]["harness"]["volumes"]
    modes = {os.path.relpath(v["source"]): "ro" if v["read_only"] else "rw" for v in volumes[1:]}
    return {name: values[name] for name in names}, modes


def test_the_model_stores_are_shared_and_the_saved_login_is_only_a_variable(stack, monkeypatch):
    write("../my models/manifests/a"), write("../home/.lmstudio/models/a.gguf")
    write("../home/.cache/huggingface/token", "hf_planted\r\n")
    monkeypatch.setenv("SEALBENCH_OLLAMA_FOLDERS", "../absent:../home:../my models")
    monkeypatch.delenv("SEALBENCH_LMSTUDIO_FOLDERS", raising=False)
    assert stack("run", "--ollama", "a").stderr == ""
    variables, modes = handed_over()
    assert modes == {
        "../home/.cache/huggingface/hub": "rw",
        "../my models": "ro",
        "../home/.lmstudio/models": "ro",
    }
    names = ("HF_HUB_CACHE", "SEALBENCH_OLLAMA_FOLDERS", "SEALBENCH_LMSTUDIO_FOLDERS")
    assert [variables[name] for name in names] == [str(Path(name).resolve()) for name in modes]
    assert variables["HF_TOKEN"] == "hf_planted"
    assert "hf_planted" not in Path("arguments").read_text() + Path("mounts.yaml").read_text()

    monkeypatch.setenv("HF_TOKEN", "hf_given")
    stack("run")
    assert handed_over()[0]["HF_TOKEN"] == "hf_given"


def test_a_store_with_broken_settings_is_named_and_stops_nothing(stack, monkeypatch):
    write("../home/.lmstudio/settings.json", "{")
    monkeypatch.delenv("SEALBENCH_LMSTUDIO_FOLDERS", raising=False)
    ran = stack("run")
    assert (ran.returncode, "settings.json is not JSON" in ran.stderr) == (0, True)


def test_the_home_folder_is_not_shared_as_the_hubs_cache(stack, monkeypatch):
    monkeypatch.setenv("HF_HUB_CACHE", "../home")
    ran = stack("run")
    assert (ran.returncode, "Set HF_HUB_CACHE" in ran.stderr) == (2, True)
