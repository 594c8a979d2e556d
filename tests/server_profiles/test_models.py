import hashlib
import os
from pathlib import Path

import gguf
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from sealbench_profiles import (
    ModelSource,
    SetupError,
    load_profile,
    prepare_model,
    profile_for_gguf,
)
from tests.support import bags

REVISION = "a" * 40


def test_the_header_agrees_with_the_gguf_package(toy):
    path = toy()
    header, reference = prepare_model(ModelSource(path=path)).header, gguf.GGUFReader(path)
    fields = {n: f.contents() for n, f in reference.fields.items() if not n.startswith("GGUF.")}
    assert header.fields == fields
    assert header.tensor_bytes == {tensor.name: tensor.n_bytes for tensor in reference.tensors}


def test_files_that_are_no_model(toy):
    Path("pointer.gguf").write_text("version https://git-lfs.github.com/spec/v1")
    with pytest.raises(SetupError, match="not a GGUF"):
        profile_for_gguf(Path("pointer.gguf"))
    os.truncate(model := toy(), 20_000)
    with pytest.raises(SetupError, match="cut short"):
        profile_for_gguf(model)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(damage=st.dictionaries(st.integers(4, 700), st.integers(0, 255), min_size=1, max_size=3))
def test_a_damaged_header_gives_a_message_or_a_profile(toy, damage):
    model = toy()
    model.write_bytes(bytes(damage.get(at, byte) for at, byte in enumerate(model.read_bytes())))
    try:
        server = profile_for_gguf(model).server
    except SetupError as error:
        assert str(model) in str(error)
    else:
        assert 0 <= server.reasoning_budget < server.output_cap < server.context


def test_a_profile_as_windows_saves_it(tmp_path):
    (tmp_path / "own").mkdir()
    text = '\n[model]\npath = "m.gguf"\n\n[server]\ncontext = 4096\n'
    (tmp_path / "own/mine.toml").write_text(text, encoding="utf-8-sig", newline="\r\n")
    profile = load_profile("own/mine.toml")
    assert (profile.name, profile.server.context) == ("mine", 4096)
    assert profile.model.path == tmp_path / "own/m.gguf"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('[model]\npath = "m"\n[server]\ncontxt = 1', "server.contxt"),
        ('[model]\npath = "m"\n[server]\ncontext = "big"', "server.context"),
        ('[model]\nrepository = "a/b"', "give either path"),
        (f'[model]\nrepository = "a/b"\nrevision = "{REVISION}"\nfile = "../x"', "model.file"),
        ("[model", "not TOML"),
        ('[model]\npath = "~models/x.gguf"', "no such user"),
    ],
)
def test_a_bad_profile_names_its_field(text, words):
    Path("bad.toml").write_text(text)
    with pytest.raises(SetupError, match=words):
        load_profile("bad.toml")


def test_a_large_model_is_hashed_once_and_a_change_is_noticed(toy, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    os.truncate(model := toy(), 65 << 20)
    source, steps, times = ModelSource(path=model), [], model.stat()
    first = prepare_model(source)
    assert (prepare_model(source, lambda *step: steps.append(step)).sha256, steps) == (
        first.sha256,
        [],
    )
    with model.open("r+b") as file:
        file.seek(-1, os.SEEK_END)
        file.write(b"x")
    os.utime(model, ns=(times.st_atime_ns, times.st_mtime_ns))
    assert prepare_model(source).sha256 != first.sha256


@pytest.mark.slow
def test_a_split_model_runs_from_any_of_its_parts(llama_server, sealbench, prompts, split_toy):
    parts = split_toy
    ran = sealbench("run", "--gguf", parts[1], "--prompts", prompts(1))
    model = bags.read(ran.json["bundle"], "provenance.json")["model"]
    hashes = "".join(hashlib.sha256(part.read_bytes()).hexdigest() + "\n" for part in parts)
    assert (model["label"], model["sha256"]) == (
        "parts",
        hashlib.sha256(hashes.encode()).hexdigest(),
    )
    parts[2].unlink()
    assert parts[2].name in sealbench("run", "--gguf", parts[0]).json["error"]
    assert "split model" in sealbench("run", "--gguf", parts[0].rename("one.gguf")).json["error"]


def test_built_in_and_own_profiles_are_listed(sealbench, toy):
    (folder := Path(".config/sealbench/profiles")).mkdir(parents=True)
    (folder / "Mine.toml").write_text(f'[model]\npath = "{toy()}"')
    (folder / "broken.toml").write_text("[model]")
    listed = {row["name"]: row for row in sealbench("profiles").json["profiles"]}
    assert (listed["mine"]["fits"], listed["broken"]["fits"], listed["smoke"]["pinned"]) == (
        True,
        False,
        True,
    )
    for name in ("qwen-9b", "gemma-4-26b", "gpt-oss-20b", "foundation-sec-8b"):
        profile = load_profile(name)
        assert (profile.for_gpu, listed[name]["pinned"]) == (True, True)
        assert profile.model.revision
        assert profile.server.output_cap - profile.server.reasoning_budget >= 256
