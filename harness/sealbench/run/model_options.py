"""What a person says of a model, in any role: which one, where, and how it is asked."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator

import sealbench_profiles as profiles
from sealbench.base.errors import InputError
from sealbench.base.faults import Role
from sealbench.base.frozen import Frozen
from sealbench.base.storage import from_options, parse_json
from sealbench.base.text import quote
from sealbench.endpoint.client import base_url
from sealbench.records.plan import ManagedModel, ModelSpec, RemoteModel
from sealbench.records.request import RequestFacts
from sealbench_profiles import Backend, EndpointProfile, Profile, RequestSettings

REQUEST_SETTINGS = tuple(
    name.replace("_", "-").removesuffix("s" if name == "template_args" else "")
    for name in RequestSettings.model_fields
)
ROLE_SETTINGS = ("model", "key-variable", "provider", "response-format", *REQUEST_SETTINGS)

_PROFILE_FROM: dict[str, Callable[[Any], Profile | EndpointProfile]] = {
    "profile": profiles.load_any_profile,
    "gguf": profiles.profile_for_gguf,
    "ollama": profiles.profile_for_ollama,
    "lmstudio": profiles.profile_for_lmstudio,
    "hf": profiles.profile_for_hf,
}
Text = Annotated[str, BeforeValidator(lambda v: os.fspath(v) if isinstance(v, os.PathLike) else v)]


class ModelOptions(Frozen, extra="forbid"):
    """The options that name one model, and say how it is reached."""

    profile: Text | None = None
    gguf: Path | None = None
    ollama: str | None = None
    lmstudio: str | None = None
    hf: str | None = None
    endpoint: str | None = None
    projector: Path | None = None
    key_variable: str | None = None
    llama_server: Path | None = None
    backend: Backend | None = None
    port: int | None = None
    model_file: Path | None = None

    def resolve(self) -> ModelSpec | None:
        """Find the model, with its profile's way of asking. A bare endpoint's label is empty."""
        named = [name for name in (*_PROFILE_FROM, "endpoint") if getattr(self, name) is not None]
        if len(named) > 1:
            raise InputError(f"Name one model: only one of --{' and --'.join(named)}.")
        profile = next((_PROFILE_FROM[n](getattr(self, n)) for n in named if n != "endpoint"), None)
        remote = self.endpoint is not None or isinstance(profile, EndpointProfile)
        if (self.key_variable or self.model_file) and not remote:
            raise InputError("--key-variable and --model-file go with --endpoint.")
        serving = self.llama_server or self.backend or self.port or self.projector
        if serving and not isinstance(profile, Profile):
            raise InputError(
                "--llama-server, --backend, --port and --projector go with a model that "
                "sealbench serves."
            )
        if isinstance(profile, Profile):
            profile = profile.with_projector(self.projector) if self.projector else profile
            backend = profiles.asked_backend(self.backend or "auto")
            model = ManagedModel(
                profile=profile, server=self.own_binary(), port=self.port, backend=backend
            )
            return ModelSpec(
                model=model, request=RequestFacts(label=profile.name, settings=profile.request)
            )
        if profile is None:
            return None if self.endpoint is None else self._remote(self.endpoint, None, label="")
        described = profile.endpoint
        return self._remote(
            described.url,
            described.key_variable,
            label=described.model,
            provider=described.provider,
            response_format=described.response_format,
            settings=profile.request,
        )

    def own_binary(self) -> Path | None:
        if self.llama_server and self.backend:
            raise InputError("--llama-server takes the place of a build. Leave out --backend.")
        return profiles.own_server(self.llama_server).path if self.llama_server else None

    def _remote(self, url: str, key_variable: str | None, **request: object) -> ModelSpec:
        model = RemoteModel(
            url=base_url(url),
            key_variable=self.key_variable or key_variable,
            model_file=self.model_file.absolute() if self.model_file else None,
        )
        return ModelSpec(model=model, request=from_options(RequestFacts, **request))


def pairs_of(texts: Sequence[str], option: str, fold: bool = True) -> dict[str, str]:
    """Split NAME=VALUE texts. `fold` is False where the letter case of a name matters."""
    if odd := [text for text in texts if "=" not in text]:
        raise InputError(f"{option} takes NAME=VALUE, not {quote(odd[0])}.")
    pairs: dict[str, str] = {}
    for name, _, value in (text.partition("=") for text in texts):
        if (name := name.strip().lower() if fold else name.strip()) in pairs:
            raise InputError(f"{option} sets {quote(name)} twice. Leave out one.")
        pairs[name] = value.strip()
    return pairs


def request_settings(given: Mapping[str, object]) -> RequestSettings:
    """Validate the settings that a person gave. None stands for one that was left out."""
    chosen = {name: value for name, value in given.items() if value is not None}
    return from_options(RequestSettings, **chosen)


def template_args(texts: Sequence[str]) -> dict[str, object]:
    return {k: typed_value(v) for k, v in pairs_of(texts, "--template-arg", fold=False).items()}


def typed_settings(texts: Sequence[str], option: str) -> tuple[RequestSettings, dict[str, str]]:
    """The request settings among NAME=VALUE texts, and the rest."""
    repeatable = [text for text in texts if _option_name(text) == "template-arg"]
    others = [text for text in texts if text not in repeatable]
    named = pairs_of(
        [_option_name(text) + "".join(text.partition("=")[1:]) for text in others], option
    )
    given = {
        name.replace("-", "_"): typed_value(named.pop(name))
        for name in list(named)
        if name in REQUEST_SETTINGS
    }
    given["template_args"] = template_args([text.partition("=")[2] for text in repeatable])
    return request_settings(given), named


def _option_name(text: str) -> str:
    return text.partition("=")[0].strip().lower().replace("_", "-")


def typed_value(text: str) -> object:
    """A value is JSON where it can be, so that false and 3 are no strings."""
    try:
        return parse_json(text.lower() if text.lower() in ("true", "false") else text)
    except ValueError:
        return text


def asked_as(spec: ModelSpec, settings: RequestSettings, **given: str | None) -> ModelSpec:
    """Put these settings on top, and the label, provider and response format where given."""
    fields = dict(spec.request) | {name: value for name, value in given.items() if value}
    request = from_options(RequestFacts, **fields).with_settings(settings)
    return spec.but(request=request)


def resolve_roles(
    given: Mapping[Role, str | None], tested: ModelSpec | None
) -> dict[Role, ModelSpec | None]:
    return {role: _role_model(role, text, tested) for role, text in given.items() if text}


def split_at_commas(text: str) -> list[str]:
    """A comma inside a JSON object or list separates nothing."""
    parts: list[str] = []
    for piece in text.split(","):
        if parts and _is_open_json(parts[-1]):
            parts[-1] += f",{piece}"
        else:
            parts.append(piece)
    return [part.strip() for part in parts]


def _is_open_json(part: str) -> bool:
    start = re.search(r"=\s*([\[{].*)", part, re.DOTALL)
    return start is not None and isinstance(typed_value(start[1]), str)


def _role_model(role: Role, text: str, tested: ModelSpec | None) -> ModelSpec | None:
    place, *rest = split_at_commas(text)
    if any("=" not in part for part in rest):  # not quoted, in case it is a key
        raise InputError(f"After a comma, --{role} takes NAME=VALUE: {', '.join(ROLE_SETTINGS)}.")
    settings, named = typed_settings(rest, f"--{role}")
    if unknown := named.keys() - ROLE_SETTINGS:
        raise InputError(
            f"--{role} has no {quote(min(unknown))}. It has: {', '.join(ROLE_SETTINGS)}."
        )
    if place.lower() != "self":
        spec = _other_model(place, named.get("key-variable"), tested)
    elif rest and tested:
        spec = ModelSpec(model=tested.model, request=tested.request)
    else:
        return None
    if not (named.get("model") or spec.label):
        raise InputError(f"An endpoint needs the model's name: --{role} URL,model=LABEL.")
    return asked_as(
        spec,
        settings,
        label=named.get("model"),
        provider=named.get("provider"),
        response_format=named.get("response-format"),
    )


def _other_model(place: str, key_variable: str | None, tested: ModelSpec | None) -> ModelSpec:
    if profiles.names_stored_model(place):  # which may hold an address, or end in .gguf
        choice = ModelOptions(profile=place)
    elif "://" in place:
        choice = ModelOptions(endpoint=place)
    else:
        is_file = place.lower().endswith(".gguf")
        choice = ModelOptions(gguf=typed_path(place)) if is_file else ModelOptions(profile=place)
    spec, theirs = choice.but(key_variable=key_variable).resolve(), tested and tested.model
    assert spec
    model = spec.model
    if isinstance(model, ManagedModel):
        model = model.on_build_of(theirs)
    elif not model.key_variable:
        # The usual key is the tested endpoint's, and must not reach another server unasked.
        same = isinstance(theirs, RemoteModel) and theirs.url == model.url
        model = model.but(keyless=True)
        model = theirs.but(model_file=None) if same and theirs else model
    return spec.but(model=model)


def typed_path(text: str) -> Path:
    """No shell stands between here and the person, to drop quotes and expand ~."""
    return Path(os.path.expanduser(text.strip().strip("'\"")))  # noqa: PTH111
