import hashlib
import os
from functools import partial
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
from tests.support.endpoint import Http
from tests.support.toy_thinker import write_toy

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
    with pytest.raises(SetupError, match="should have 0000"):
        prepare_model(hosted("0" * 64))
    assert [path for path in Path("cache").rglob("toy.gguf*") if path.suffix != ".lock"] == []


def test_a_token_from_a_windows_file_works_and_a_broken_one_is_not_quoted(hub, monkeypatch):
    source = hosted(hashlib.sha256(hub).hexdigest())
    monkeypatch.setenv("HF_TOKEN", "hf_secret\nmore")
    with pytest.raises(SetupError, match="HF_TOKEN holds") as refusal:
        prepare_model(source)
    assert "secret" not in str(refusal.value)
    monkeypatch.setenv("HF_TOKEN", "hf_secret\r")
    assert prepare_model(source).sha256 == source.sha256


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
        ('[model]\npath = "~models/x.gguf"', "no such user"),
    ],
)
def test_a_bad_profile_names_its_field(text, words):
    Path("bad.toml").write_text(text)
    with pytest.raises(SetupError, match=words):
        load_profile("bad.toml")


def test_a_download_resumes_where_it_broke(hub, endpoint):
    def half_then_rest(_):
        if endpoint.headers[-1].get("Range") == "bytes=5000-":
            return Http(206, hub[5000:])
        return Http(200, hub[:5000], {"Content-Length": len(hub)})

    endpoint.routes[f"/lab/toy/resolve/{REVISION}/toy.gguf"] = half_then_rest
    assert prepare_model(hosted(hashlib.sha256(hub).hexdigest())).path.read_bytes() == hub
    assert len(endpoint.headers) == 2


def test_an_unpinned_profile_pins_at_its_first_download(hub, endpoint):
    endpoint.routes["/lab/toy/resolve/main/toy.gguf"] = Http(200, b"", {"X-Repo-Commit": REVISION})
    source = ModelSource(repository="lab/toy", file="toy.gguf")
    first = prepare_model(source)
    assert first.source == hosted(hashlib.sha256(hub).hexdigest())

    first.path.unlink()
    endpoint.routes["/lab/toy/resolve/main/toy.gguf"] = Http(200, b"", {"X-Repo-Commit": "b" * 40})
    assert prepare_model(source).sha256 == first.sha256
    first.path.unlink()
    endpoint.routes[f"/lab/toy/resolve/{REVISION}/toy.gguf"] = Http(200, hub + b"x")
    with pytest.raises(SetupError, match="discarded"):
        prepare_model(source)


def test_a_first_download_must_match_what_the_hub_announces(hub, endpoint):
    endpoint.routes[f"/lab/toy/resolve/{REVISION}/toy.gguf"].headers["X-Linked-Etag"] = (
        f'"{"0" * 64}"'
    )
    with pytest.raises(SetupError, match="discarded"):
        prepare_model(hosted(None))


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
def test_a_split_model_runs_from_any_of_its_parts(llama_server, sealbench, prompts, monkeypatch):
    splitting = partial(gguf.GGUFWriter, split_max_tensors=5)
    monkeypatch.setattr(gguf, "GGUFWriter", splitting)
    write_toy(Path("parts.gguf"), "clean", "1", "PREFLIGHT_OK")
    parts = sorted(Path().glob("parts-*"))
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
        assert (profile.for_gpu, listed[name]["pinned"]) == (True, False)
        assert profile.server.output_cap - profile.server.reasoning_budget >= 256
