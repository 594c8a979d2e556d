from functools import partial

import gguf
import pytest
from huggingface_hub import constants

from tests.support.stores import Hub, header_only
from tests.support.toy_thinker import write_toy


@pytest.fixture
def hub(endpoint, tmp_path, monkeypatch):
    """A hub on loopback, with empty caches and no login. The library reads its variables once."""
    address = endpoint.url.removesuffix("/v1")
    for name, value in {
        "ENDPOINT": address,
        "HUGGINGFACE_CO_URL_TEMPLATE": address + "/{repo_id}/resolve/{revision}/{filename}",
        "HF_HUB_CACHE": str(tmp_path / "hub"),
        "HF_TOKEN_PATH": str(tmp_path / "token"),
        "HF_HUB_OFFLINE": False,
        "HF_HUB_DISABLE_TELEMETRY": True,
    }.items():
        monkeypatch.setattr(constants, name, value)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1,localhost")
    monkeypatch.delenv("HF_TOKEN", raising=False)
    return Hub(endpoint)


@pytest.fixture
def split_toy(tmp_path, monkeypatch):
    """The parts of a toy model, in order."""
    with monkeypatch.context() as patch:
        patch.setattr(gguf, "GGUFWriter", partial(gguf.GGUFWriter, split_max_tensors=5))
        write_toy(tmp_path / "parts.gguf", "clean", "1", "PREFLIGHT_OK")
    return sorted(tmp_path.glob("parts-*"))


@pytest.fixture
def projector(tmp_path):
    """A file with a projector's header and no weights."""
    fields = {"clip.has_vision_encoder": True, "clip.projector_type": "mlp"}
    return header_only(tmp_path / "projector.gguf", "clip", fields)
