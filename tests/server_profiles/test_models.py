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
from tests.support.endpoint import Http

REVISION = "a" * 40


@pytest.fixture
def hub(endpoint, toy, tmp_path, monkeypatch):
    """Serves one toy model as a repository, and returns its bytes."""
    monkeypatch.setenv("HF_ENDPOINT", endpoint.url.removesuffix("/v1"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    data = toy().read_bytes()
    endpoint.routes[f"/lab/toy/resolve/{REVISION}/toy.gguf"] = Http(200, data)
    return data


def hosted(sha256, file="toy.gguf"):
    return ModelSource(repository="lab/toy", revision=REVISION, file=file, sha256=sha256)


def test_a_download_is_checked_kept_and_reported(hub, endpoint):
    seen = []
    source = hosted(hashlib.sha256(hub).hexdigest())
    assert prepare_model(source, lambda *step: seen.append(step)).path.read_bytes() == hub
    assert seen[-1] == ("Downloading toy.gguf", len(hub), len(hub))
    endpoint.close()
    assert prepare_model(source).sha256 == source.sha256


def test_a_download_with_another_hash_is_discarded(hub):
    with pytest.raises(SetupError, match="pins 0000"):
        prepare_model(hosted("0" * 64))
    assert [path for path in Path("cache").rglob("toy.gguf*") if path.suffix != ".lock"] == []


def test_a_file_that_the_hub_lacks(hub):
    with pytest.raises(SetupError, match="HTTP 404"):
        prepare_model(hosted("0" * 64, "other.gguf"))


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
    ],
)
def test_a_bad_profile_names_its_field(text, words):
    Path("bad.toml").write_text(text)
    with pytest.raises(SetupError, match=words):
        load_profile("bad.toml")
