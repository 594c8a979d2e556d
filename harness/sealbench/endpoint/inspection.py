"""Asks a server what it is and what its limits are. What it will not say stays unknown.

A route counts only if its body has the right shape: LM Studio answers unknown ones with 200.
"""

import hashlib
import re
from pathlib import PureWindowsPath
from typing import Any
from urllib.parse import urlencode

from sealbench.base.frozen import Frozen
from sealbench.base.storage import Record, dig
from sealbench.base.text import without_home
from sealbench.endpoint.client import Client
from sealbench.endpoint.reply import token_count

UNBOUNDED = -1
LLAMA_CPP, OLLAMA, VLLM, LM_STUDIO = "llama.cpp", "Ollama", "vLLM", "LM Studio"
# Of the ChatML template that llama-server falls back on, without a word.
_FALLBACK_TEMPLATE_SHA256 = "cc145ac597328b60dbce2631dce17c0c84bb6a87b2380cc0473e2e1291965db7"
_RANDOM_SEED = 2**32 - 1
_SAMPLER_FIELDS = (
    *("seed", "top_k", "min_p", "typical_p", "top_n_sigma", "xtc_probability", "mirostat"),
    *("repeat_penalty", "presence_penalty", "frequency_penalty", "dry_multiplier", "samplers"),
)


class Observation(Frozen):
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
    system_role: bool | None = None  # False: the server folds system text into the user's

    @property
    def fixed_seed(self) -> int | None:
        """The seed of each request that brings none, if that is always the same."""
        seed = dig(self.sampler, int, "seed")
        return seed if seed is not None and 0 <= seed < _RANDOM_SEED else None

    @property
    def template_is_fallback(self) -> bool:
        template = (self.chat_template or "").encode(errors="replace")
        return hashlib.sha256(template).hexdigest() == _FALLBACK_TEMPLATE_SHA256


def observe(client: Client, label: str) -> Observation:
    for inspect in (_llama_cpp, _ollama, _vllm, _lm_studio):
        if facts := inspect(client, label):
            identity = facts.get("model_identity") or {}
            facts["model_identity"] = {k: v for k, v in identity.items() if v is not None} or None
            return Observation(**without_home(facts))
    return Observation()


def prompt_tokens(client: Client, observed: Observation, request: Record) -> int | None:
    if observed.software == LLAMA_CPP:
        counted = client.look_up("/v1/chat/completions/input_tokens", request)
        return token_count(counted, "input_tokens")
    if observed.software == VLLM:
        question = {"model": request["model"], "messages": request["messages"]}
        return token_count(client.look_up("/tokenize", question), "count")
    return None


def rendered_prompt(client: Client, observed: Observation, request: Record) -> str | None:
    """The text that the chat template makes of a request, where the server shows it."""
    if observed.software != LLAMA_CPP:
        return None
    prompt: str | None = dig(client.look_up("/apply-template", request), str, "prompt")
    return prompt


def is_busy(client: Client, label: str) -> bool | None:
    """Whether a new request would have to wait. None where the server does not say."""
    slots = slots_at_work(client, label)
    return all(slots) if slots else None


def slots_at_work(client: Client, label: str) -> list[bool] | None:
    slots = _slots(client, label)
    if not isinstance(slots, list) or not slots:
        return None
    return [bool(dig(slot, bool, "is_processing")) for slot in slots]


def _slots(client: Client, label: str) -> Any:
    return client.look_up("/slots") or client.look_up(f"/slots?{urlencode({'model': label})}")


def _file_name(path: str | None) -> str | None:
    return PureWindowsPath(path).name if path else None  # splits at either kind of slash


def _named(models: Any, field: str, *names: str) -> Record | None:
    listed = models if isinstance(models, list) else []
    wanted = {name.lower() for name in names}
    return next((m for m in listed if (dig(m, str, field) or "").lower() in wanted), None)


def _llama_cpp(client: Client, label: str) -> Record | None:
    props = client.look_up("/props")
    defaults = dig(props, dict, "default_generation_settings")
    if defaults is None:
        return None
    listed = dig(client.look_up("/v1/models"), list, "data")
    model = dig(listed, dict, 0)
    if props.get("role") == "router" or props.get("model_path") == "none":
        # A router answers with a placeholder, unless it is told which of its models is meant.
        named = client.look_up(f"/props?{urlencode({'model': label})}")
        defaults = dig(named, dict, "default_generation_settings")
        if defaults is None or named.get("model_path") == "none":
            return {"software": LLAMA_CPP, "build": dig(props, str, "build_info")}
        props, model = named, _named(dig(client.look_up("/v1/models"), list, "data"), "id", label)
    # /props says -1 whatever the flags. The cap shows only on a request that sets none, and
    # this grammar ends that request at once, even on an unbounded server.
    probe = {"model": label, "prompt": "Say ok.", "grammar": 'root ::= "ok"'}
    taken = dig(client.look_up("/completion", probe), dict, "generation_settings")
    taken = taken or dig(_slots(client, label), dict, 0, "params") or {}
    file = _file_name(dig(props, str, "model_path"))
    meta = dig(model, dict, "meta")
    return {
        "software": LLAMA_CPP,
        "build": dig(props, str, "build_info"),
        "model_file": file,
        "model_identity": {
            "file": file,
            "bytes": dig(meta, int, "size"),
            "parameters": dig(meta, int, "n_params"),
        },
        "quantization": dig(props, str, "model_ftype"),
        "context": token_count(defaults, "n_ctx") or None,
        "output_cap": UNBOUNDED
        if dig(taken, int, "n_predict") in (-1, -2)
        else token_count(taken, "n_predict"),
        "slots": token_count(props, "total_slots"),
        "sampler": {name: taken[name] for name in _SAMPLER_FIELDS if name in taken} or None,
        "chat_template": dig(props, str, "chat_template"),
        "system_role": dig(props, bool, "chat_template_caps", "supports_system_role"),
    }


def _ollama(client: Client, label: str) -> Record | None:
    version = dig(client.look_up("/api/version"), str, "version")
    if version is None:
        return None
    shown = client.look_up("/api/show", {"model": label})
    # Only a loaded model is in /api/ps, so its context is known once a request has loaded it.
    loaded, stored = (
        _named(dig(client.look_up(route), list, "models"), "name", label, f"{label}:latest")
        for route in ("/api/ps", "/api/tags")
    )
    parameters = dig(shown, str, "parameters") or ""
    cap, seed = (
        re.search(rf"^{name}\s+(\d{{1,10}})\s*$", parameters, re.MULTILINE)
        for name in ("num_predict", "seed")
    )
    local = dig(shown, dict, "details") is not None and not shown.get("remote_host")
    return {
        "software": OLLAMA,
        "build": version,
        "model_identity": {"digest": dig(loaded or stored, str, "digest")},
        "quantization": dig(shown, str, "details", "quantization_level"),
        "context": token_count(loaded, "context_length") or None,
        "output_cap": int(cap[1]) if cap else UNBOUNDED if local else None,
        "sampler": {"seed": int(seed[1])} if seed else None,
        "chat_template": dig(shown, str, "template"),
    }


def _vllm(client: Client, label: str) -> Record | None:
    model = _named(dig(client.look_up("/v1/models"), list, "data"), "id", label)
    if dig(model, str, "owned_by") != "vllm":
        return None
    return {
        "software": VLLM,
        "build": dig(client.look_up("/version"), str, "version"),
        "model_file": _file_name(dig(model, str, "root")),
        "model_identity": {"root": dig(model, str, "root")},
        "context": token_count(model, "max_model_len") or None,
    }


def _lm_studio(client: Client, label: str) -> Record | None:
    models = dig(client.look_up("/api/v1/models"), list, "models")
    if not any(dig(model, list, "loaded_instances") is not None for model in models or []):
        return None
    model = _named(models, "key", label)
    config = dig(model, dict, "loaded_instances", 0, "config")
    return {
        "software": LM_STUDIO,
        "model_identity": {"key": dig(model, str, "key"), "bytes": dig(model, int, "size_bytes")},
        "quantization": dig(model, str, "quantization", "name"),
        "context": token_count(config, "context_length") or None,
        "slots": token_count(config, "parallel"),
    }
