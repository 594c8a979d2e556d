"""A profile: which model, how it is served or where, and how it is asked."""

import json
import re
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import tomli_w
from pydantic import Field, ValidationError, model_validator

from sealbench_profiles._errors import SetupError
from sealbench_profiles._request import RequestSettings
from sealbench_profiles._settings import SET_BY_THE_RUN, Settings, Table

MAX_PROFILE_BYTES = 256 * 1024
MAX_KEY_PARTS = 32  # the cost of parsing a dotted key is quadratic in its parts

Sha256 = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]
_SEGMENT = r"[A-Za-z0-9_][A-Za-z0-9._+-]*"
REPOSITORY, COMMIT = f"{_SEGMENT}/{_SEGMENT}", "[0-9a-f]{40}"
_KEY_PART = r"""\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+"""
_DEEP_KEY = re.compile(f"(?:{_KEY_PART}){{{MAX_KEY_PARTS}}}")
RepositoryFile = Annotated[str, Field(pattern=rf"^{_SEGMENT}(/{_SEGMENT})*$")]


class ModelSource(Table):
    """A GGUF file on disk, one on Hugging Face, or weights there that convert to one."""

    path: Path | None = None
    repository: Annotated[str, Field(pattern=f"^{REPOSITORY}$")] | None = None
    revision: Annotated[str, Field(pattern=f"^{COMMIT}$")] | None = None
    file: RepositoryFile | None = None
    sha256: Sha256 | None = None  # without it, the first download is the pin
    convert_with: dict[RepositoryFile, Sha256] = Field(default_factory=dict)
    projector: "ModelSource | None" = None  # the file that lets the model see images

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        hosted = (self.repository, self.file)
        if (any(hosted) or self.revision) if self.path else not all(hosted):
            raise ValueError("give either path, or repository and file")
        if self.convert_with and not self.revision:
            raise ValueError("convert_with needs a revision")
        if self.projector and (self.projector.projector or self.projector.convert_with):
            raise ValueError("a projector has no projector or convert_with of its own")
        return self


class Profile(Table):
    name: str
    description: str = ""
    for_gpu: bool = False  # preflight then says so if the model lands on the CPU
    download_mb: int | None = Field(None, ge=0)  # to judge the fit before there is a header
    model: ModelSource
    server: Settings = Settings()
    request: RequestSettings = RequestSettings()

    def with_settings(self, settings: Settings) -> Self:
        return self.model_copy(update={"server": settings})

    def with_projector(self, path: Path | None) -> Self:
        """With this projector file in place of its own, or with none."""
        projector = ModelSource(path=path.absolute()) if path else None
        return self.model_copy(
            update={"model": self.model.model_copy(update={"projector": projector})}
        )

    def as_toml(self) -> str:
        fields = self.model_dump(mode="json", exclude_none=True, exclude={"server": SET_BY_THE_RUN})
        fields["request"] = self.request.given
        for name, value in self.request.given.items():
            if isinstance(value, dict):  # as JSON text, since TOML has no null
                fields["request"][name] = json.dumps(value)
        return tomli_w.dumps(
            fields, multiline_strings="\r" not in (self.server.chat_template or "")
        )


class Endpoint(Table, strict=True):
    url: str
    model: str  # the name that the server knows it by
    key_variable: str | None = None
    provider: str | None = None
    response_format: Literal["json_object", "json_schema", "none"] = "json_object"


class EndpointProfile(Table):
    """A model that someone else serves."""

    name: str
    description: str = ""
    endpoint: Endpoint
    request: RequestSettings = RequestSettings()


def read_profile(path: Path) -> Profile | EndpointProfile:
    try:
        if _DEEP_KEY.search(text := _read_small(path)):
            raise SetupError(f"Profile {path}: a key nests deeper than {MAX_KEY_PARTS} levels.")
        table = tomllib.loads(text)
        _resolve(table, path.parent)
        kind = EndpointProfile if "endpoint" in table else Profile
        profile = kind.model_validate({"name": path.stem, **table})
    except ValidationError as error:
        problems = [f"{'.'.join(map(str, p['loc']))}: {p['msg']}" for p in error.errors()]
        raise SetupError(f"Profile {path}: {'; '.join(problems)}. See docs/profiles.md.") from None
    except (ValueError, RecursionError) as error:
        raise SetupError(f"Profile {path} is not TOML in UTF-8: {error}") from None
    except RuntimeError:
        raise SetupError(
            f"Profile {path}: a path starts with ~name, but no such user. Use ~/."
        ) from None
    server = profile.server if isinstance(profile, Profile) else Settings()
    for name in server.model_dump(include=SET_BY_THE_RUN, exclude_defaults=True):
        raise SetupError(f"Profile {path}: leave out {name}, and use --concurrency.")
    return profile


def _read_small(path: Path) -> str:
    if not path.is_file():
        raise SetupError(f"The profile names {path}, which is not a file.")
    if path.stat().st_size > MAX_PROFILE_BYTES:
        raise SetupError(
            f"{path} is over {MAX_PROFILE_BYTES} bytes, too large for a profile or a template. "
            "For a model file, use --gguf."
        )
    return path.read_text(encoding="utf-8-sig")


def _resolve(table: dict[str, Any], folder: Path) -> None:
    """Paths count from the profile's folder. A template is read now, so that a run freezes it."""
    model, server = table.get("model"), table.get("server")
    if isinstance(model, dict):
        for source in (model, _resolve_projector(model)):
            if isinstance(source, dict) and isinstance(source.get("path"), str):
                source["path"] = (folder / Path(source["path"]).expanduser()).absolute()
    if isinstance(server, dict) and isinstance(server.get("chat_template_file"), str):
        template = folder / Path(server.pop("chat_template_file")).expanduser()
        server["chat_template"] = _read_small(template)
    if isinstance(server, dict) and "date" in server:
        server["date"] = str(server["date"])  # TOML reads a bare date as one


def _resolve_projector(model: dict[str, Any]) -> object:
    """A projector lies where its model does, unless its table says otherwise."""
    projector = model.get("projector")
    if isinstance(projector, str):
        projector = {"file" if "repository" in model else "path": projector}
    if isinstance(projector, dict):
        if not projector.keys() & {"path", "repository"}:
            projector = {k: model[k] for k in ("repository", "revision") if k in model} | projector
        model["projector"] = projector
    return projector
