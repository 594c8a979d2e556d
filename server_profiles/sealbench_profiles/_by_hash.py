"""Finds a model among the user's by its SHA256. Nothing is downloaded."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from sealbench_profiles._cache import cache_folder
from sealbench_profiles._errors import SetupError
from sealbench_profiles._lookup import load_profile, profile_files
from sealbench_profiles._model import (
    ModelFile,
    file_at_hand,
    model_parts,
    prepare_model,
    profile_for_gguf,
)
from sealbench_profiles._profile import Profile
from sealbench_profiles._progress import OnProgress
from sealbench_profiles._stores.everywhere import stored_models


def remember_model(file: ModelFile) -> None:
    """Note where a model is, so that one in no store can be found again."""
    with suppress(OSError):  # a cache that is full or read-only is skipped
        _note(file.sha256).parent.mkdir(parents=True, exist_ok=True)
        _note(file.sha256).unlink(missing_ok=True)
        _note(file.sha256).symlink_to(file.path.absolute())


def find_model(sha256: str, size: int | None, progress: OnProgress) -> Profile | None:
    """Look in the profiles, the stores and the files served before. Only those of `size` count."""
    for candidate in _candidates(sha256):
        with suppress(SetupError, OSError):  # `sealbench models` says what is wrong with one
            profile = candidate()
            path = file_at_hand(profile.model)
            if path and sum(part.stat().st_size for part in model_parts(path)) == size:
                bare = profile.with_projector(None)
                if prepare_model(bare.model, progress).sha256 == sha256:
                    return profile
    return None


def _candidates(sha256: str) -> Iterator[Callable[[], Profile]]:
    yield from (partial(load_profile, name) for name in profile_files())
    if re.fullmatch("[0-9a-f]{64}", sha256):
        yield lambda: profile_for_gguf(_note(sha256).readlink())
    yield from (model.profile for model in stored_models()[0])


def _note(sha256: str) -> Path:
    return cache_folder("served") / sha256
