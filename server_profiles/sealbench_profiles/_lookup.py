"""Finds a profile by what a person calls it: a name, a file, or a model in a store."""

from pathlib import Path

from platformdirs import user_config_path

from sealbench_profiles._errors import SetupError
from sealbench_profiles._profile import EndpointProfile, Profile, read_profile
from sealbench_profiles._stores.everywhere import names_stored_model, profile_for_stored

BUILTIN_FOLDER = Path(__file__).parent / "builtin"


def user_folder() -> Path:
    return user_config_path("sealbench") / "profiles"


def profile_files() -> dict[str, Path]:
    """By name. A user's profile hides a built-in one of the same name."""
    paths = [
        *sorted(BUILTIN_FOLDER.glob("*.toml")),
        *sorted(user_folder().glob("*.[tT][oO][mM][lL]")),
    ]
    return {path.stem.lower(): path for path in paths}


def load_profile(name_or_file: str) -> Profile:
    """Read the profile of a model that sealbench serves."""
    profile = load_any_profile(name_or_file)
    if isinstance(profile, EndpointProfile):
        raise SetupError(
            f"The profile {profile.name} describes an endpoint, so it has no model file."
        )
    return profile


def load_any_profile(name_or_file: str) -> Profile | EndpointProfile:
    """Read a profile by its name or file, or make one for STORE:NAME."""
    if names_stored_model(name_or_file):
        return profile_for_stored(name_or_file)
    known = profile_files()
    path = known.get(name_or_file.lower(), Path(name_or_file))
    if not path.is_file():
        raise SetupError(
            f"No profile {name_or_file!r}. Name a TOML file, one of {', '.join(known)}, or a model "
            "from `sealbench models` as ollama:NAME, lmstudio:NAME or hf:NAME."
        )
    return read_profile(path)
