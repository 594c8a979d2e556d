"""Lays models out as Ollama and LM Studio do, and serves a repository as Hugging Face does."""

import hashlib
import json
import shutil
from pathlib import Path

import gguf
import numpy as np

from tests.support.endpoint import Http

COMMIT = "a" * 40


def sha256(data):
    return hashlib.sha256(data).hexdigest()


def header_only(path, architecture, fields=None, tensor="token_embd.weight"):
    """A GGUF file that says these things of itself, and that no server loads."""
    out = gguf.GGUFWriter(path, architecture)
    for key, value in (fields or {}).items():
        out.add_key_value(key, value, gguf.GGUFValueType.get_type(value))
    out.add_tensor(tensor, np.zeros(8, np.float32))
    out.write_header_to_file()
    out.write_kv_data_to_file()
    out.write_tensors_to_file()
    out.close()
    return path


def ollama_pull(root, path="registry.ollama.ai/library/toy/latest", **layers):
    """Writes a manifest and its blobs, after manifest/ in Ollama's source. Returns the manifest."""

    def layer(media_type, data):
        data = data.read_bytes() if isinstance(data, Path) else data.encode()
        (root / "blobs").mkdir(parents=True, exist_ok=True)
        (root / "blobs" / f"sha256-{sha256(data)}").write_bytes(data)
        return {"mediaType": media_type, "digest": f"sha256:{sha256(data)}", "size": len(data)}

    layers = {"template": "{{ .Prompt }}", "params": '{"temperature": 1}', **layers}
    record = {
        "schemaVersion": 2,
        "mediaType": "application/vnd.docker.distribution.manifest.v2+json",
        "config": layer(
            "application/vnd.docker.container.image.v1+json", '{"model_format":"gguf"}'
        ),
        "layers": [layer(f"application/vnd.ollama.image.{k}", data) for k, data in layers.items()],
    }
    (manifest := root / "manifests" / path).parent.mkdir(parents=True, exist_ok=True)
    manifest.write_text(json.dumps(record))
    return manifest


def lmstudio_get(root, model, path="lab/Toy-GGUF/Toy-Q4_K_M.gguf"):
    (root / path).parent.mkdir(parents=True, exist_ok=True)
    return Path(shutil.copy(model, root / path))


class Hub:
    """Repositories on a scripted endpoint. The real huggingface_hub fills the cache from them."""

    def __init__(self, endpoint):
        self.endpoint = endpoint
        self.sent = []  # the files whose bytes were asked for

    def publish(self, files, repository="lab/toy", commit=COMMIT, context=65536):
        siblings = []
        for name, data in files.items():
            stored = f"/storage/{sha256(data)}"
            self.endpoint.routes[stored] = lambda _, name=name, data=data: self._send(name, data)
            # A large file is a redirect to storage on another host.
            headers = {
                "X-Repo-Commit": commit,
                "X-Linked-Etag": f'"{sha256(data)}"',
                "X-Linked-Size": len(data),
                "Location": f"http://localhost:{self.endpoint.port}{stored}",
            }
            for revision in ("main", commit):
                route = f"/{repository}/resolve/{revision}/{name}"
                self.endpoint.routes[route] = Http(302, b"", headers)
            lfs = {"sha256": sha256(data), "size": len(data), "pointerSize": 130}
            siblings.append({"rfilename": name, "size": len(data), "lfs": lfs})
        info = {"id": repository, "sha": commit, "siblings": siblings}
        self.describe(repository, info | {"gguf": {"context_length": context}})

    def describe(self, repository, reply):
        self.endpoint.routes[f"/api/models/{repository}?blobs=true"] = reply

    def store(self, data, reply):
        self.endpoint.routes[f"/storage/{sha256(data)}"] = reply

    def _send(self, name, data):
        self.sent.append(name)
        return Http(200, data)
