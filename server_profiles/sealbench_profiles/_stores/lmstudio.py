"""LM Studio's models, which lie in PUBLISHER/REPOSITORY folders named as on Hugging Face."""

import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from sealbench_profiles._errors import SetupError
from sealbench_profiles._model import profile_on_disk
from sealbench_profiles._profile import ModelSource, Profile
from sealbench_profiles._store_folders import LMSTUDIO_VARIABLE, lmstudio_folders
from sealbench_profiles._stores.repository import Variant, files_in, variants
from sealbench_profiles._stores.stored import StoredModel, near_names, none_found


def lmstudio_models() -> list[StoredModel]:
    return [
        StoredModel("lmstudio", name, partial(_profile, name, folder, variant))
        for name, (folder, variant) in _held().items()
    ]


def profile_for_lmstudio(name: str) -> Profile:
    """Serve PUBLISHER/REPOSITORY:QUANT. Publisher and QUANT can go where one model is left."""
    held = _held()
    repository, _, tag = name.strip().lower().partition(":")
    found = [
        full
        for full, (folder, variant) in held.items()
        if repository in (folder.name.lower(), full.lower().partition(":")[0])
        and (not tag or variant.answers_to(tag))
    ]
    if len(found) == 1:
        return _profile(found[0], *held[found[0]])
    if found:
        raise SetupError(f"LM Studio has several like {name!r}. Name one: {', '.join(found)}.")
    hint = near_names(name, held) if held else none_found(lmstudio_folders(), LMSTUDIO_VARIABLE)
    raise SetupError(f"LM Studio has no model {name!r}. {hint}")


def _held() -> dict[str, tuple[Path, Variant]]:
    held: dict[str, tuple[Path, Variant]] = {}
    for folder in _repositories():
        for variant in variants(files_in(folder)):
            held.setdefault(f"{folder.parent.name}/{folder.name}:{variant.tag}", (folder, variant))
    return held


def _repositories() -> Iterator[Path]:
    for root in filter(os.path.isdir, lmstudio_folders()):
        yield from filter(os.path.isdir, sorted(root.glob("*/*")))


def _profile(name: str, folder: Path, variant: Variant) -> Profile:
    projector = ModelSource(path=folder / variant.projector) if variant.projector else None
    return profile_on_disk(name, ModelSource(path=folder / variant.file, projector=projector))
