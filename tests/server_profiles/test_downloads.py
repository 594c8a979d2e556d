"""Pinned downloads through the real huggingface_hub, from a hub on loopback."""

import shutil
from pathlib import Path

import pytest
from huggingface_hub import constants

from sealbench_profiles import ModelSource, SetupError, file_at_hand, load_profile, prepare_model
from tests.support.endpoint import Http
from tests.support.stores import COMMIT, lmstudio_get, ollama_pull, sha256

OWN_CACHE = Path("cache/sealbench/models/lab/toy", COMMIT)


@pytest.fixture
def data(hub, toy):
    hub.publish({"toy.gguf": (data := toy().read_bytes())})
    return data


def hosted(pin, file="toy.gguf"):
    return ModelSource(repository="lab/toy", revision=COMMIT, file=file, sha256=pin)


def test_a_download_is_checked_kept_and_reported(data, endpoint, capsys):
    seen, source = [], hosted(sha256(data))
    assert file_at_hand(source) is None
    model = prepare_model(source, lambda *step: seen.append(step))
    assert model.path == Path("hub/models--lab--toy/snapshots", COMMIT, "toy.gguf").absolute()
    assert seen[-1] == ("Downloading toy.gguf", len(data), len(data))
    assert capsys.readouterr() == ("", "")
    endpoint.close()
    assert (prepare_model(source).sha256, file_at_hand(source)) == (source.sha256, model.path)


def test_a_file_that_the_hub_says_is_another_is_not_downloaded(hub, data):
    with pytest.raises(SetupError, match="should have 0000"):
        prepare_model(hosted("0" * 64))
    assert not hub.sent


@pytest.mark.parametrize("pinned", [True, False])
def test_a_download_with_another_hash_is_discarded(hub, data, pinned):
    hub.store(data, Http(200, data[:-1] + b"x"))
    with pytest.raises(SetupError, match="discarded"):
        prepare_model(hosted(sha256(data) if pinned else None))
    assert not [*Path("hub").glob("models--*/blobs/*"), *Path("hub").rglob("toy.gguf")]
    hub.store(data, Http(200, data))
    assert prepare_model(hosted(None)).sha256 == sha256(data)


@pytest.mark.parametrize("store", ["own", "own at another commit", "ollama", "lmstudio"])
def test_what_a_store_holds_is_not_downloaded_again(hub, data, toy, store, stores, endpoint):
    if store == "ollama":
        ollama_pull(stores.ollama, model=toy())
    elif store == "lmstudio":
        lmstudio_get(stores.lmstudio, toy(), "lab/toy/toy.gguf")
    else:
        lmstudio_get(OWN_CACHE.parent, toy(), f"{COMMIT if store == 'own' else 'b' * 40}/toy.gguf")
    source = hosted(sha256(data))
    assert prepare_model(source).path == file_at_hand(source)
    assert not endpoint.headers


def test_a_namesake_in_another_store_is_not_taken(hub, data, toy, stores):
    lmstudio_get(stores.lmstudio, toy("leak"), "lab/toy/toy.gguf")
    assert prepare_model(hosted(sha256(data))).sha256 == sha256(data)
    assert hub.sent == ["toy.gguf"]


def test_only_the_parts_that_our_own_cache_lacks_are_downloaded(hub, split_toy):
    hub.publish({part.name: part.read_bytes() for part in split_toy})
    lmstudio_get(OWN_CACHE, split_toy[0], split_toy[0].name)
    model = prepare_model(hosted(None, split_toy[0].name))
    assert model.sha256 == prepare_model(ModelSource(path=split_toy[0])).sha256
    assert hub.sent == [part.name for part in split_toy[1:]]


def test_the_saved_login_goes_to_the_hub_alone(data, endpoint):
    Path("token").write_text("hf_secret\r\n")
    prepare_model(hosted(sha256(data)))
    sent = {(h["Host"].partition(":")[0], h["Authorization"]) for h in endpoint.headers}
    assert sent == {("127.0.0.1", "Bearer hf_secret"), ("localhost", None)}


def test_a_broken_token_is_not_quoted(data, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "hf_secret\x1b")
    with pytest.raises(SetupError, match="token holds") as refusal:
        prepare_model(hosted(sha256(data)))
    assert "secret" not in str(refusal.value)


@pytest.mark.parametrize(
    ("status", "code", "words"),
    [
        (
            401,
            "GatedRepo",
            "gated. Accept its terms at https://huggingface.co/lab/toy, then log in",
        ),
        (403, "GatedRepo", "gated"),
        (401, "RepoNotFound", "no repository lab/toy"),
        (404, "EntryNotFound", "HTTP 404 for toy.gguf of lab/toy"),
    ],
)
def test_a_refusal_of_the_hub_names_its_fix(data, endpoint, status, code, words):
    endpoint.routes[f"/lab/toy/resolve/{COMMIT}/toy.gguf"] = Http(
        status, b"", {"X-Error-Code": code}
    )
    with pytest.raises(SetupError, match=words):
        prepare_model(hosted(sha256(data)))


def test_offline_mode_asks_nothing(data, endpoint, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(SetupError, match="HF_HUB_OFFLINE"):
        prepare_model(hosted(sha256(data)))
    assert not endpoint.headers


@pytest.mark.slow
def test_a_busy_hub_and_a_broken_transfer_are_tried_again(hub, data, endpoint, capsys):
    route = f"/lab/toy/resolve/{COMMIT}/toy.gguf"
    replies, usual = [Http(503, b"")], endpoint.routes[route]
    endpoint.routes[route] = lambda _: replies.pop() if replies else usual
    transfers = [Http(200, data), Http(200, data[:5000], {"Content-Length": len(data)})]
    hub.store(data, lambda _: transfers.pop())
    assert prepare_model(hosted(sha256(data))).path.read_bytes() == data
    assert (replies, transfers, capsys.readouterr().err) == ([], [], "")


def test_a_download_that_was_stopped_resumes(hub, data, endpoint, monkeypatch):
    def stop_in_mid_file(task, done, total):
        if done > 5000:
            raise KeyboardInterrupt

    monkeypatch.setattr(constants, "DOWNLOAD_CHUNK_SIZE", 5000)
    with pytest.raises(KeyboardInterrupt):
        prepare_model(hosted(sha256(data)), stop_in_mid_file)
    hub.store(data, Http(206, data[5000:]))
    assert prepare_model(hosted(sha256(data))).path.read_bytes() == data
    assert "bytes=5000-" in [headers["Range"] for headers in endpoint.headers]


def test_a_small_file_is_checked_against_its_pin_too(hub, data, endpoint):
    in_git = Http(200, data, {"X-Repo-Commit": COMMIT, "ETag": f'"{"c" * 40}"'})
    endpoint.routes[f"/lab/toy/resolve/{COMMIT}/toy.gguf"] = in_git
    with pytest.raises(SetupError, match="discarded"):
        prepare_model(hosted("0" * 64))
    assert file_at_hand(hosted("0" * 64)) is None
    assert prepare_model(hosted(sha256(data))).sha256 == sha256(data)


def test_an_unpinned_profile_pins_at_its_first_download(hub, data):
    source = ModelSource(repository="lab/toy", file="toy.gguf")
    assert prepare_model(source).source == hosted(sha256(data))
    shutil.rmtree("hub")
    hub.publish({"toy.gguf": data + b"x"}, commit="b" * 40)
    assert prepare_model(source).source == hosted(sha256(data))
    shutil.rmtree("hub")
    hub.publish({"toy.gguf": data + b"x"})
    with pytest.raises(SetupError, match="should have"):
        prepare_model(source)


@pytest.mark.parametrize(
    "text", ['projector = "eyes.gguf"', '[model.projector]\nfile = "eyes.gguf"']
)
def test_a_projector_is_downloaded_and_pinned_like_its_model(hub, data, projector, text):
    hub.publish({"toy.gguf": data, "eyes.gguf": projector.read_bytes()})
    Path("p.toml").write_text(f'[model]\nrepository = "lab/toy"\nfile = "toy.gguf"\n{text}')
    profile = load_profile("p.toml")
    seeing = prepare_model(profile.model).projector
    assert seeing.source == hosted(sha256(projector.read_bytes()), "eyes.gguf")
    assert (seeing.sha256, seeing.size) == (seeing.pinned_sha256, projector.stat().st_size)
    Path("p.toml").write_text(profile.as_toml())
    assert load_profile("p.toml") == profile


def test_a_local_projector_stays_out_of_the_source_that_a_bundle_records(data, projector):
    model = prepare_model(
        hosted(None).model_copy(update={"projector": ModelSource(path=projector)})
    )
    assert (model.source, model.projector.path) == (hosted(sha256(data)), projector)
