"""Asks a server what it is and what its limits are. What it will not say stays unknown."""

from pathlib import PureWindowsPath

from pydantic import BaseModel

from sealbench.endpoint.client import Client
from sealbench.endpoint.reply import dig, token_count
from sealbench.storage import Record
from sealbench.text import without_home

UNBOUNDED = -1
_SAMPLER_FIELDS = (
    *("seed", "top_k", "min_p", "typical_p", "top_n_sigma", "xtc_probability", "mirostat"),
    *("repeat_penalty", "presence_penalty", "frequency_penalty", "dry_multiplier", "samplers"),
)


class Observation(BaseModel, frozen=True):
    """None means unknown."""

    software: str | None = None
    build: str | None = None
    model_file: str | None = None
    model_identity: Record | None = None  # whatever the server offers to tell models apart
    quantization: str | None = None
    context: int | None = None  # of one slot
    output_cap: int | None = None  # UNBOUNDED where the server is seen to have none
    slots: int | None = None
    sampler: Record | None = None  # the defaults that upstream's request leaves in force
    chat_template: str | None = None


def observe(client: Client, label: str) -> Observation:
    return _llama_cpp(client) or Observation()


def prompt_tokens(client: Client, observed: Observation, request: Record) -> int | None:
    if observed.software != "llama.cpp":
        return None
    return token_count(client.look_up("/v1/chat/completions/input_tokens", request), "input_tokens")


def is_busy(client: Client) -> bool | None:
    """Whether a new request would have to wait. None where the server does not say."""
    slots = client.look_up("/slots")
    if not isinstance(slots, list) or not slots:
        return None
    return all(dig(slot, bool, "is_processing") for slot in slots)


def _llama_cpp(client: Client) -> Observation | None:
    props = client.look_up("/props")
    defaults = dig(props, dict, "default_generation_settings")
    if defaults is None:
        return None
    # /props says -1 whatever the flags. The cap shows only on a request that sets none, and
    # this grammar ends that request at once, even on an unbounded server.
    probe = client.look_up("/completion", {"prompt": "Say ok.", "grammar": 'root ::= "ok"'})
    taken = dig(probe, dict, "generation_settings")
    taken = taken or dig(client.look_up("/slots"), dict, 0, "params") or {}
    path = dig(props, str, "model_path")
    file = PureWindowsPath(path).name if path else None  # splits at either kind of slash
    meta = dig(client.look_up("/v1/models"), dict, "data", 0, "meta") or {}
    identity = {"file": file, "bytes": meta.get("size"), "parameters": meta.get("n_params")}
    return Observation(
        software="llama.cpp",
        build=dig(props, str, "build_info"),
        model_file=file,
        model_identity=without_home({k: v for k, v in identity.items() if v is not None}),
        quantization=dig(props, str, "model_ftype"),
        context=token_count(defaults, "n_ctx") or None,
        output_cap=dig(taken, int, "n_predict"),
        slots=token_count(props, "total_slots"),
        sampler={name: taken[name] for name in _SAMPLER_FIELDS if name in taken} or None,
        chat_template=dig(props, str, "chat_template"),
    )
