"""The three stores as one: every model in them, and a model by STORE:NAME."""

from collections.abc import Callable

from sealbench_profiles._errors import SetupError
from sealbench_profiles._profile import Profile
from sealbench_profiles._stores.huggingface import cached_models, profile_for_hf
from sealbench_profiles._stores.lmstudio import lmstudio_models, profile_for_lmstudio
from sealbench_profiles._stores.ollama import ollama_models, profile_for_ollama
from sealbench_profiles._stores.stored import StoredModel

_PROFILE_FOR: dict[str, Callable[[str], Profile]] = {
    "ollama": profile_for_ollama,
    "lmstudio": profile_for_lmstudio,
    "hf": profile_for_hf,
}


def stored_models() -> tuple[list[StoredModel], list[str]]:
    """The models on this machine, and why any store could not be read. Nothing is downloaded."""
    models, problems = [], []
    for held in (ollama_models, lmstudio_models, cached_models):
        try:
            for model in held():
                models.append(model)
        except (SetupError, OSError) as error:
            problems.append(str(error))
    return models, problems


def names_stored_model(text: str) -> bool:
    """Whether this is STORE:NAME, such as ollama:qwen3:8b."""
    store, colon, name = text.partition(":")
    return bool(colon) and store.strip().lower() in _PROFILE_FOR and not name.startswith("//")


def profile_for_stored(reference: str) -> Profile:
    store, _, name = reference.partition(":")
    return _PROFILE_FOR[store.strip().lower()](name)
