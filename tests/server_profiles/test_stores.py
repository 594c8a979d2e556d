"""Models as Ollama, LM Studio and the Hugging Face cache lay them out."""

import json
import os
from pathlib import Path

import pytest
from huggingface_hub import hf_hub_download

from sealbench.run.model_options import resolve_roles
from sealbench_profiles import (
    SetupError,
    prepare_model,
    profile_for_hf,
    profile_for_lmstudio,
    profile_for_ollama,
)
from sealbench_profiles._stores.repository import variants
from tests.support.endpoint import Http
from tests.support.stores import COMMIT, header_only, lmstudio_get, ollama_pull, sha256

pytestmark = pytest.mark.usefixtures("hub")


def test_every_store_is_listed_with_no_request(sealbench, stores, hub, toy, projector, split_toy):
    ollama_pull(stores.ollama, model=toy(), projector=projector)
    ollama_pull(stores.ollama, "registry.ollama.ai/library/broken/1b").write_text("{")
    for file in (*split_toy, projector.rename("mmproj-F16.gguf")):
        lmstudio_get(stores.lmstudio, file, f"lab/Toy/{file.name.replace('parts', 'Toy.Q8_0')}")
    hub.publish({"toy-q4_k_m.gguf": toy().read_bytes(), "README.md": b"text"})
    for file in ("toy-q4_k_m.gguf", "README.md"):
        hf_hub_download("lab/toy", file)
    hub.endpoint.headers.clear()

    listed = sealbench("models").json["models"]
    assert [(m["store"], m["name"], m["fits"], bool(m["projector"])) for m in listed] == [
        ("ollama", "broken:1b", False, False),
        ("ollama", "toy:latest", True, True),
        ("lmstudio", "lab/Toy:Q8_0", True, True),
        ("hf", "lab/toy:Q4_K_M", True, False),
    ]
    assert listed[2]["bytes"] == sum(part.stat().st_size for part in split_toy)
    assert "--lmstudio lab/Toy:Q8_0" in sealbench("models", as_json=False).stdout
    assert not hub.endpoint.headers


def test_a_model_larger_than_memory_does_not_fit(sealbench, stores, toy):
    os.truncate(lmstudio_get(stores.lmstudio, toy()), 4 << 40)
    (listed,) = sealbench("models").json["models"]
    assert not listed["fits"] and "MiB of system memory" in listed["detail"]


@pytest.mark.parametrize(
    ("path", "shown", "typed"),
    [
        ("registry.ollama.ai/library/toy/latest", "toy:latest", "Toy"),
        ("registry.ollama.ai/library/toy/8b", "toy:8b", "registry.ollama.ai/library/toy:8b"),
        ("registry.ollama.ai/ann/toy/latest", "ann/toy:latest", " ann/toy "),
        ("hf.co/lab/Toy-GGUF/Q4_K_M", "hf.co/lab/Toy-GGUF:Q4_K_M", "hf.co/lab/toy-gguf:q4_k_m"),
        ("host:5000/a/toy/latest", "host:5000/a/toy:latest", "http://host:5000/a/toy"),
    ],
)
def test_an_ollama_model_answers_to_ollamas_names(stores, toy, path, shown, typed):
    ollama_pull(stores.ollama, path, model=toy())
    profile, digest = profile_for_ollama(typed), sha256(toy().read_bytes())
    assert (profile.name, profile.model.sha256) == (shown, digest)
    assert profile.model.path == stores.ollama / f"blobs/sha256-{digest}"


def test_an_unknown_name_lists_the_near_ones(stores, toy, hub):
    with pytest.raises(SetupError, match=r"None was found in .*SEALBENCH_OLLAMA_FOLDERS"):
        profile_for_ollama("qwen3")
    for name in ("llama3.2/latest", "qwen3/8b"):
        ollama_pull(stores.ollama, f"registry.ollama.ai/library/{name}")
    with pytest.raises(SetupError, match=r"no model 'qwen3'. The nearest: qwen3:8b, llama"):
        profile_for_ollama("qwen3")
    lmstudio_get(stores.lmstudio, toy())
    with pytest.raises(SetupError, match="The nearest: lab/Toy-GGUF:Q4_K_M"):
        profile_for_lmstudio("toi")
    hub.publish({"toy-Q8_0.gguf": toy().read_bytes()})
    hf_hub_download("lab/toy", "toy-Q8_0.gguf")
    hub.describe("lab/toi", Http(401, b"", {"X-Error-Code": "RepoNotFound"}))
    with pytest.raises(SetupError, match=r"no repository lab/toi.*this machine: lab/toy:Q8_0"):
        profile_for_hf("lab/toi:Q8_0")
    with pytest.raises(SetupError, match=r"no 'Q5_K'. After the colon, name one of: Q8_0"):
        profile_for_hf("lab/toy:Q5_K")
    with pytest.raises(SetupError, match="not OWNER/REPOSITORY:QUANT"):
        profile_for_hf("../toy")


@pytest.mark.parametrize(
    "text",
    [
        "",
        "[]",
        '{"layers": [{"mediaType": "x"}]}',
        '{"layers": [{"mediaType": "application/vnd.ollama.image.model", "size": 1, "digest": "../../x"}]}',
        pytest.param(" " * 5_000_000, id="oversized"),
    ],
)
def test_a_broken_manifest(stores, text):
    ollama_pull(stores.ollama).write_text(text)
    with pytest.raises(SetupError, match=r"^[^\n]*is damaged[^\n]*Fix: ollama pull toy:latest$"):
        profile_for_ollama("toy")


def test_a_blob_that_is_cut_short_or_missing(stores, toy):
    ollama_pull(stores.ollama, model=toy())
    os.truncate(blob := profile_for_ollama("toy").model.path, 100)
    with pytest.raises(SetupError, match="has 100 bytes of"):
        profile_for_ollama("toy")
    blob.unlink()
    with pytest.raises(SetupError, match=r"lacks its model file.*ollama pull toy:latest"):
        profile_for_ollama("toy")


TEMPLATE = {"tokenizer.chat_template": "<|start_header_id|>"}


@pytest.mark.parametrize(
    ("architecture", "fields", "tensor", "words"),
    [
        ("llama", {}, "output", "no chat template but one in Ollama's own syntax"),
        ("gptoss", TEMPLATE, "output", "Ollama's own format"),
        ("gemma3", TEMPLATE, "v.blk.0.attn_q.weight", "Ollama's own format"),
        ("llama", TEMPLATE, "output", "Ollama's own format"),
        ("bert", {"bert.pooling_type": 1}, "output", "embedding model"),
    ],
)
def test_what_llama_server_would_refuse_or_misread(stores, architecture, fields, tensor, words):
    ollama_pull(stores.ollama, model=header_only(Path("m"), architecture, fields, tensor))
    with pytest.raises(SetupError, match=words):
        profile_for_ollama("toy")


def test_an_adapter_is_not_dropped_and_a_cloud_model_has_no_weights(stores, toy):
    manifest = ollama_pull(stores.ollama, model=toy(), adapter="lora")
    with pytest.raises(SetupError, match=r"adapter.*--endpoint .* --model toy:latest"):
        profile_for_ollama("toy")
    manifest.write_text(json.dumps({"schemaVersion": 2, "layers": None}))
    with pytest.raises(SetupError, match="not one GGUF file"):
        profile_for_ollama("toy")


def test_an_lm_studio_model_answers_to_a_shorter_name_while_that_is_plain(stores, toy):
    path = lmstudio_get(stores.lmstudio, toy())
    for name in ("lab/Toy-GGUF:Q4_K_M", "toy-gguf", "lab/toy-gguf:Toy-Q4_K_M.gguf"):
        assert profile_for_lmstudio(name).model.path == path
    lmstudio_get(stores.lmstudio, toy(), "lab/Toy-GGUF/Toy-Q8_0.gguf")
    with pytest.raises(SetupError, match="Name one: lab/Toy-GGUF:Q4_K_M, lab/Toy-GGUF:Q8_0"):
        profile_for_lmstudio("toy-gguf")


@pytest.mark.parametrize("encoder", ["clip.has_audio_encoder", "clip.has_vision_encoder"])
def test_a_projector_that_cannot_serve_is_left_behind(stores, toy, encoder):
    ollama_pull(
        stores.ollama, model=toy(), projector=header_only(Path("p"), "clip", {encoder: True})
    )
    assert prepare_model(profile_for_ollama("toy").model).projector is None


def test_a_judge_may_be_a_stored_model(stores, toy):
    ollama_pull(stores.ollama, model=toy())
    lmstudio_get(stores.lmstudio, toy())
    given = {"judge": "Ollama:toy,temperature=0", "victim": "lmstudio:toy-gguf:Toy-Q4_K_M.gguf"}
    labels = [spec.label for spec in resolve_roles(given, None).values()]
    assert labels == ["toy:latest", "lab/Toy-GGUF:Q4_K_M"]


def test_a_repositorys_files_are_told_apart():
    files = [
        *("Qwen3-8B-UD-Q4_K_XL.gguf", "gemma-4-26B_q4_0-it.gguf", "oss-mxfp4.gguf", "plain.gguf"),
        *("BF16/Qwen3-BF16-00002-of-00002.gguf", "a.IQ3_XXS.gguf", "b.IQ3_XXS.gguf", "README.md"),
        *("mmproj-F32.gguf", "mmproj-F16.gguf", "mtp-Q8_0.gguf", "imatrix_unsloth.gguf"),
    ]
    assert {variant.tag: variant.file for variant in variants(files)} == {
        "BF16": "BF16/Qwen3-BF16-00001-of-00002.gguf",
        "UD-Q4_K_XL": "Qwen3-8B-UD-Q4_K_XL.gguf",
        "Q4_0": "gemma-4-26B_q4_0-it.gguf",
        "MXFP4": "oss-mxfp4.gguf",
    } | {name: name for name in ("plain.gguf", "a.IQ3_XXS.gguf", "b.IQ3_XXS.gguf")}
    assert {variant.projector for variant in variants(files)} == {"mmproj-F16.gguf"}


def test_hf_downloads_once_and_then_gives_the_same_profile_offline(hub, toy, projector):
    files = {"toy-Q8_0.gguf": b"other", "toy-Q4_K_M.gguf": toy().read_bytes()}
    hub.publish(files | {"mmproj-F16.gguf": projector.read_bytes()})
    first = profile_for_hf("https://huggingface.co/lab/toy")
    assert (first.name, first.model.revision, hub.sent) == ("lab/toy:Q4_K_M", COMMIT, [])
    prepare_model(first.model)
    assert hub.sent == ["mmproj-F16.gguf", "toy-Q4_K_M.gguf"]
    hub.endpoint.close()
    assert profile_for_hf("Lab/Toy:q4_k_m") == first.model_copy(update={"download_mb": None})


def test_hf_still_knows_the_projector_that_a_text_suite_did_not_download(hub, toy, projector):
    hub.publish({"toy-Q4_0.gguf": toy().read_bytes(), "mmproj-F16.gguf": projector.read_bytes()})
    prepare_model(profile_for_hf("lab/toy").with_projector(None).model)
    hub.describe("lab/toy", Http(500, b""))
    seeing = prepare_model(profile_for_hf("lab/toy").model).projector
    assert seeing.pinned_sha256 == sha256(projector.read_bytes())
    assert hub.sent == ["toy-Q4_0.gguf", "mmproj-F16.gguf"]


def test_hf_cuts_the_context_to_the_models_before_the_download(hub):
    hub.publish({"toy-Q4_0.gguf": b"weights"}, context=4096)
    assert profile_for_hf("lab/toy:Q4_0").server.context == 4096


def test_hf_serves_the_commit_at_main_and_mends_a_broken_link(sealbench, hub, toy):
    for commit, variant in ((COMMIT, "leak"), ("b" * 40, "clean")):
        hub.publish({"toy-Q4_0.gguf": toy(variant).read_bytes()}, commit=commit)
        link = Path(hf_hub_download("lab/toy", "toy-Q4_0.gguf"))
    os.utime(link.parent, (0, 0))
    assert profile_for_hf("lab/toy:Q4_0").model.revision == "b" * 40
    for blob in Path("hub").glob("models--*/blobs/*"):
        blob.unlink()
    assert "--hf downloads the rest" in sealbench("models").json["models"][0]["detail"]
    assert prepare_model(profile_for_hf("lab/toy:Q4_0").model).path == link
