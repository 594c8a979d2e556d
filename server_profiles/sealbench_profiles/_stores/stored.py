"""A model that a store holds, and what to say of a name that none has."""

import difflib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from sealbench_profiles._profile import Profile

Store = Literal["ollama", "lmstudio", "hf"]
MAX_NAMES_SHOWN = 8


@dataclass(frozen=True)
class StoredModel:
    store: Store
    name: str  # what the store's option takes
    profile: Callable[[], Profile]  # raises SetupError if the model cannot be served


def near_names(wanted: str, names: Iterable[str]) -> str:
    """A sentence with the names that are most like `wanted`."""
    wanted = wanted.lower()[:200]

    def likeness(name: str) -> tuple[bool, float]:
        stem = wanted.partition(":")[0].rpartition("/")[2]
        return stem in name.lower(), difflib.SequenceMatcher(None, wanted, name.lower()).ratio()

    ranked = sorted(dict.fromkeys(names), key=likeness, reverse=True)
    return f"The nearest: {', '.join(ranked[:MAX_NAMES_SHOWN])}."


def none_found(folders: Iterable[Path], variable: str) -> str:
    looked = ", ".join(map(str, folders)) or "any folder"
    return f"None was found in {looked}. If they are elsewhere, name the folder in {variable}."
