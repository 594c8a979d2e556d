"""A profile: which model, and the settings that it is served with."""

import tomllib
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from sealbench_profiles._errors import SetupError

BUILTIN_FOLDER = Path(__file__).parent / "builtin"
MAX_PROFILE_BYTES = 256 * 1024
UNLIMITED = -1

Sha256 = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]
_SEGMENT = r"[A-Za-z0-9_][A-Za-z0-9._-]*"
RepositoryFile = Annotated[str, Field(pattern=rf"^{_SEGMENT}(/{_SEGMENT})*$")]


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class ModelSource(_Table):
    """A GGUF file on disk, one on Hugging Face, or weights there that convert to one."""

    path: Path | None = None
    repository: Annotated[str, Field(pattern=rf"^{_SEGMENT}/{_SEGMENT}$")] | None = None
    revision: Annotated[str, Field(pattern=r"^[0-9a-f]{40}$")] | None = None
    file: RepositoryFile | None = None
    sha256: Sha256 | None = None
    convert_with: dict[RepositoryFile, Sha256] = {}  # the files that go with safetensors

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        hosted = (self.repository, self.revision, self.file, self.sha256)
        if any(hosted[:3]) if self.path else not all(hosted):
            raise ValueError("give either path, or repository, revision, file and sha256")
        return self


class Settings(_Table, strict=True):
    context: int = Field(16384, ge=256, le=2**22)
    output_cap: int = Field(4096, ge=UNLIMITED, le=2**22)
    thinks: bool | None = None  # true makes preflight demand reasoning
    reasoning_format: Literal["deepseek", "deepseek-legacy", "none"] = "deepseek"
    reasoning_budget: int = Field(3072, ge=UNLIMITED, le=2**22)
    seed: int = Field(1, ge=0, le=2**31 - 1)
    threads: int | None = Field(None, ge=1, le=1024)


class Profile(_Table):
    name: str
    description: str = ""
    model: ModelSource
    server: Settings = Settings()


def builtin_names() -> list[str]:
    return sorted(path.stem for path in BUILTIN_FOLDER.glob("*.toml"))


def load_profile(name_or_file: str) -> Profile:
    builtin = name_or_file in builtin_names()
    path = BUILTIN_FOLDER / f"{name_or_file}.toml" if builtin else Path(name_or_file)
    if not path.is_file():
        raise SetupError(
            f"No profile {name_or_file!r}. "
            f"Name a TOML file, or one of: {', '.join(builtin_names())}."
        )
    if path.stat().st_size > MAX_PROFILE_BYTES:
        raise SetupError(
            f"{path} is over {MAX_PROFILE_BYTES} bytes, so it is no profile. "
            "For a model file, use --gguf."
        )
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        profile = Profile.model_validate({"name": path.stem, **table})
    except ValidationError as error:
        problems = [f"{'.'.join(map(str, p['loc']))}: {p['msg']}" for p in error.errors()]
        raise SetupError(f"Profile {path}: {'; '.join(problems)}. See docs/profiles.md.") from None
    except (ValueError, RecursionError) as error:
        raise SetupError(f"Profile {path} is not TOML in UTF-8: {error}") from None
    if profile.model.path is None:
        return profile
    located = (path.parent / profile.model.path.expanduser()).absolute()
    return profile.model_copy(update={"model": profile.model.model_copy(update={"path": located})})
