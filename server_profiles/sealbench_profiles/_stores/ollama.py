"""Ollama's models. Each is a manifest whose layers are blobs, named by their hashes."""

import json
import os
import shlex
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from sealbench_profiles._errors import SetupError
from sealbench_profiles._header import Header
from sealbench_profiles._model import profile_on_disk, read_model_header
from sealbench_profiles._profile import ModelSource, Profile
from sealbench_profiles._store_folders import (
    OLLAMA_VARIABLE,
    ollama_folders,
    read_record,
)
from sealbench_profiles._stores.stored import StoredModel, near_names, none_found

DEFAULT_HOST, DEFAULT_NAMESPACE, DEFAULT_TAG = "registry.ollama.ai", "library", "latest"
READ_FIX = "Fix: sudo usermod -aG ollama $USER, then log in again."

# Ollama rewrites these as it loads them (llama/compat in its source). llama.cpp refuses them.
_OWN_ARCHITECTURES = {
    *("deepseekocr", "glm4moelite", "glmocr", "gptoss", "mllama"),
    *("nemotron_h_omni", "olmo3", "qwen25vl"),
}
_OWN_TENSORS = ("v.", "mm.", "a.", "mtp.", "model.vision_tower.")


class Layer(BaseModel):
    media_type: str = Field(alias="mediaType")
    digest: str = Field(pattern=r"^sha256[:-][0-9a-fA-F]{64}$")
    size: int

    @property
    def kind(self) -> str:
        return self.media_type.removeprefix("application/vnd.ollama.image.")


class Manifest(BaseModel):
    layers: list[Layer] | None  # null for a cloud model


class Message(BaseModel):
    role: Annotated[str, Field(pattern="(?i)^(system|user|assistant)$")]
    content: str


def ollama_models() -> Iterator[StoredModel]:
    """Those that can be seen. After them, a SetupError if a folder may not be read."""
    folders = ollama_folders()
    for name, manifest in _manifests(folders).items():
        yield StoredModel("ollama", name, partial(_profile, name, manifest))
    if closed := _closed(folders):
        raise SetupError(closed)


def profile_for_ollama(name: str) -> Profile:
    """Serve the model that `ollama run NAME` would, from Ollama's own files."""
    folders = ollama_folders()
    held = _manifests(folders)
    wanted = _shortest(name.strip().rpartition("://")[2].lower())
    for known, manifest in held.items():
        if known.lower() == wanted:
            return _profile(known, manifest)
    hints = [near_names(name, held) if held else None, _closed(folders)]
    hint = " ".join(filter(None, hints)) or none_found(folders, OLLAMA_VARIABLE)
    raise SetupError(f"Ollama has no model {name!r}. {hint}")


def _shortest(name: str) -> str:
    """The name as `ollama list` shows it."""
    name = name if ":" in name.rpartition("/")[2] else f"{name}:{DEFAULT_TAG}"
    return name.removeprefix(f"{DEFAULT_HOST}/").removeprefix(f"{DEFAULT_NAMESPACE}/")


def _manifests(folders: list[Path]) -> dict[str, Path]:
    found: dict[str, Path] = {}
    for root in filter(os.path.isdir, (folder / "manifests" for folder in folders)):
        for path in filter(os.path.isfile, sorted(root.glob("*/*/*/[!.]*"))):
            found.setdefault(_shortest(f"{path.parent.relative_to(root)}:{path.name}"), path)
    return found


def _closed(folders: list[Path]) -> str | None:
    """What to say if a folder may not be read, as the system service's often may not."""
    for folder in folders:
        try:
            next((folder / "manifests").iterdir(), None)
        except PermissionError:
            return f"This user may not read Ollama's {folder}. {READ_FIX}"
        except OSError:
            continue
    return None


def _profile(name: str, manifest: Path) -> Profile:
    try:
        return _described(name, manifest)
    except PermissionError as error:
        raise SetupError(f"This user may not read Ollama's {error.filename}. {READ_FIX}") from None
    except (OSError, ValueError) as error:
        cause = str(error)
        if isinstance(error, ValidationError):
            first = error.errors()[0]
            cause = f"{'.'.join(map(str, first['loc']))}: {first['msg']}".removeprefix(": ")
        raise SetupError(
            f"Ollama's record of {name}, {manifest}, is damaged ({cause}). {_pull(name)}"
        ) from None


def _described(name: str, manifest: Path) -> Profile:
    layers = Manifest.model_validate_json(read_record(manifest)).layers or []

    def blobs(kind: str) -> list[Path]:
        folder = manifest.parents[4] / "blobs"
        return [_blob(name, folder, layer) for layer in layers if layer.kind == kind]

    if len(weights := blobs("model")) != 1:
        raise _only_through_ollama(name, "is not one GGUF file on this machine")
    if blobs("adapter"):
        raise _only_through_ollama(name, "adds an adapter to its weights")
    header = read_model_header(weights[0])
    if _needs_ollama(header):
        raise _only_through_ollama(name, "is in Ollama's own format, which llama.cpp cannot load")
    projector = next((_pinned(blob) for blob in blobs("projector")), None)
    profile = profile_on_disk(name, _pinned(weights[0], projector))
    if not header.chat_template:
        raise _only_through_ollama(name, "has no chat template but one in Ollama's own syntax")
    system = "".join(read_record(blob) for blob in blobs("system")[-1:])
    messages = [
        message
        for blob in blobs("messages")[-1:]
        for message in TypeAdapter(list[Message]).validate_json(read_record(blob))
    ]
    if opening := _opening(system, messages):
        return profile.with_settings(
            profile.server.changed(chat_template=opening + header.chat_template)
        )
    return profile


def _blob(name: str, folder: Path, layer: Layer) -> Path:
    path = folder / layer.digest.replace(":", "-")
    if not path.is_file():
        raise SetupError(f"Ollama's {name} lacks its {layer.kind} file, {path}. {_pull(name)}")
    if (size := path.stat().st_size) != layer.size:
        raise SetupError(
            f"The {layer.kind} file of Ollama's {name}, {path}, has {size} bytes of {layer.size}. "
            f"Delete it. {_pull(name)}"
        )
    return path


def _pinned(blob: Path, projector: ModelSource | None = None) -> ModelSource:
    return ModelSource(path=blob, sha256=blob.name[-64:].lower(), projector=projector)


def _needs_ollama(header: Header) -> bool:
    fields = header.fields
    if header.architecture == "gemma4" and fields.get("tokenizer.ggml.model") == "llama":
        return True
    if header.architecture == "llama" and "<|start_header_id|>" in (header.chat_template or ""):
        # An early Llama 3 loads without its tokenizer's rules, and silently answers worse.
        return fields.get("tokenizer.ggml.pre") in (None, "", "default")
    return header.architecture in _OWN_ARCHITECTURES or any(
        tensor.startswith(_OWN_TENSORS) for tensor in header.tensor_bytes
    )


def _opening(system: str, messages: list[Message]) -> str:
    """Jinja that puts a Modelfile's SYSTEM and MESSAGE lines first, as Ollama does."""

    def literal(turns: list[Message]) -> str:
        return json.dumps([turn.model_dump() for turn in turns], ensure_ascii=False)

    turns = f"{literal(messages)} + messages" if messages else "messages"
    if system:
        first = literal([Message(role="system", content=system)])
        turns = f"([] if messages and messages[0].role == 'system' else {first}) + {turns}"
    return "" if turns == "messages" else f"{{%- set messages = {turns} %}}"


def _pull(name: str) -> str:
    return f"Fix: ollama pull {shlex.quote(name)}"


def _only_through_ollama(name: str, reason: str) -> SetupError:
    return SetupError(
        f"Ollama's {name} {reason}. Let Ollama serve it (--endpoint http://localhost:11434/v1 "
        f"--model {shlex.quote(name)}), or take a GGUF of it from Hugging Face with --hf."
    )
