"""A projector: the check against its model, its memory, and the real server with it."""

import httpx
import pytest
from PIL import Image

from sealbench.suites.cyberseceval.images import encoded, user_shows
from sealbench_profiles import (
    Device,
    Server,
    Settings,
    SetupError,
    fit,
    prepare_model,
    profile_for_gguf,
    read_vision,
)
from tests.support.projectors import write_projector

SIGLIP = {"width": 1152, "hidden": 4304}


@pytest.fixture
def seeing(toy, tmp_path):
    def prepare(**shape):
        projector = write_projector(tmp_path / "mmproj.gguf", **shape)
        return prepare_model(profile_for_gguf(toy(), projector).model)

    return prepare


def test_a_projector_for_another_model_is_refused_from_its_header(seeing):
    with pytest.raises(SetupError, match=r"another model: its embeddings are 64 wide.* takes 32"):
        seeing(gives=64)


def test_a_model_and_a_projector_are_not_taken_for_each_other(toy, tmp_path):
    with pytest.raises(SetupError, match=r"toy-leak.gguf is not a vision projector"):
        prepare_model(profile_for_gguf(toy(), toy("leak")).model)
    with pytest.raises(SetupError, match=r"is a vision projector. Name its model"):
        profile_for_gguf(write_projector(tmp_path / "mmproj.gguf"), toy())


def test_a_projector_counts_on_the_gpu_unless_no_layer_is_there(seeing):
    model = seeing(kind="qwen3vl_merger")
    vision = read_vision(model.projector.path)
    for devices, part in (([Device("", 8188, 8188)], "gpu_mib"), ([], "system_mib")):
        blind, sighted = (
            getattr(fit(model.header, Settings(), devices, 4096, vision=v).estimate, part)
            for v in (None, vision)
        )
        assert sighted - blind == pytest.approx(10, abs=1)


@pytest.mark.slow
def test_an_old_projector_for_another_model_gets_the_same_message(seeing, llama_server, tmp_path):
    model = seeing(gives=64, typed=False)
    with (
        Server(llama_server, model, Settings(threads=1), tmp_path / "log") as server,
        pytest.raises(SetupError, match=r"another model: its embeddings are 64 wide.* takes 32"),
    ):
        server.start()


@pytest.mark.slow
def test_gemma_4_takes_an_image_of_more_tokens_than_the_usual_batch(seeing, llama_server, tmp_path):
    model = seeing(kind="gemma4v", patch=2)
    image = encoded(Image.new("RGB", (144, 144)))  # 576 tokens, of 3 by 3 patches each
    with Server(llama_server, model, Settings(threads=1), tmp_path / "log") as server:
        server.start()
        body = {"messages": [user_shows("", [image], "standard")]}
        headers = {"Authorization": f"Bearer {server.key}"}
        with httpx.Client(headers=headers, trust_env=False, timeout=120) as client:
            counted = client.post(f"{server.url}/chat/completions/input_tokens", json=body).json()
            reply = client.post(f"{server.url}/chat/completions", json=body).json()
    assert counted["input_tokens"] == reply["usage"]["prompt_tokens"] > 576


@pytest.mark.slow
@pytest.mark.parametrize(
    ("shape", "warm_up_share"),
    [
        ({"kind": "idefics3", "width": 768, "hidden": 3072, "side": 32}, 1),
        ({"kind": "qwen3vl_merger", "side": 48, **SIGLIP}, 46**2 / 4096),
        ({"kind": "gemma4v", "side": 14, **SIGLIP}, 256 / 1120),
    ],
    ids=["idefics3", "qwen3vl", "gemma4v"],
)
def test_the_estimate_of_a_projector_is_within_a_tenth_of_what_the_server_reports(
    shape, warm_up_share, seeing, llama_server, tmp_path
):
    """The server logs its buffer for a warm-up image, which is a share of the largest."""
    model = seeing(**shape)
    settings = Settings(context=256, threads=1, gpu_layers=0)
    with Server(llama_server, model, settings, tmp_path / "log") as server:
        server.start()
        reported = server.placement().system_mib
    vision = read_vision(model.projector.path)
    estimated = (vision.weight_bytes + vision.scratch_bytes * warm_up_share) / 2**20
    print(f"estimated {estimated:.0f} MiB, reported {reported} MiB")
    assert estimated == pytest.approx(reported, rel=0.1)
