"""Models by REPOSITORY:QUANT: from the Hugging Face cache or our own, or else from the hub."""

import contextlib
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from pydantic import ValidationError

from sealbench_profiles._cache import cache_folder
from sealbench_profiles._download import keep_pin, pinned_files
from sealbench_profiles._errors import SetupError
from sealbench_profiles._hub import HubRepository, cached_sha256, describe_repository, hub_cache
from sealbench_profiles._model import part_names, profile_on_disk, settings_for
from sealbench_profiles._profile import COMMIT, REPOSITORY, ModelSource, Profile
from sealbench_profiles._stores.repository import (
    Variant,
    files_in,
    is_projector,
    quantization,
    variants,
)
from sealbench_profiles._stores.stored import StoredModel, near_names

USUAL_QUANTIZATION = "Q4_K_M"
_ADDRESS = re.compile(r"(?i)^(https?://)?(hf|huggingface)\.co/")


@dataclass(frozen=True)
class Cached:
    repository: str
    folder: Path  # named for its commit
    variant: Variant

    @property
    def name(self) -> str:
        return f"{self.repository}:{self.variant.tag}"

    @property
    def is_whole(self) -> bool:
        return all(os.path.isfile(self.folder / part) for part in part_names(self.variant.file))  # noqa: PTH113

    def profile(self) -> Profile:
        if not self.is_whole:
            raise SetupError(f"Not all of {self.name} is here. --hf downloads the rest.")
        files = filter(None, (self.variant.file, self.variant.projector))
        hashes = {file: cached_sha256(self.folder / file) for file in files}
        source = _source(self.repository, self.folder.name, self.variant, hashes)
        return profile_on_disk(self.name, source, self.folder / self.variant.file)


def cached_models() -> list[StoredModel]:
    return [StoredModel("hf", held.name, partial(Cached.profile, held)) for held in _cached()]


def profile_for_hf(spec: str) -> Profile:
    """Serve REPOSITORY:QUANT or REPOSITORY:FILE. The hub is asked only for what no cache holds."""
    repository, _, tag = _ADDRESS.sub("", spec.strip()).partition(":")
    cached = _cached()
    near = f" {near_names(spec, (held.name for held in cached))}" if cached else ""
    if not re.fullmatch(REPOSITORY, repository := repository.rstrip("/")):
        raise SetupError(
            f"{spec!r} is not OWNER/REPOSITORY:QUANT, such as unsloth/Qwen3.5-9B-GGUF:Q4_K_M.{near}"
        )
    found = [
        held
        for held in cached
        if held.repository.lower() == repository.lower()
        and (not tag or held.variant.answers_to(tag))
        and held.is_whole
    ]
    if len(found) == 1:
        return found[0].profile()
    try:
        hosted = describe_repository(repository)
    except SetupError as error:
        raise SetupError(
            f"{error}{near.replace('nearest', 'nearest on this machine', 1)}"
        ) from error
    variant = _chosen(hosted, tag)
    if variant.projector and (sha256 := hosted.hashes.get(variant.projector)):
        # Only an image suite downloads it, perhaps long after the cache has come to hold the model.
        keep_pin(hosted.name, hosted.commit, variant.projector, hosted.commit, sha256)
    return Profile(
        name=f"{hosted.name}:{variant.tag}",
        download_mb=sum(hosted.sizes.get(file, 0) for file in part_names(variant.file)) // 10**6,
        model=_source(hosted.name, hosted.commit, variant, hosted.hashes),
        server=settings_for(hosted.trained_context, hosted.name),
    )


def _chosen(hosted: HubRepository, tag: str) -> Variant:
    if not (offered := variants(hosted.sizes)):
        raise SetupError(
            f"{hosted.name} holds no GGUF model. Name a repository that does; "
            "their names mostly end in -GGUF."
        )
    if not tag and len(offered) == 1:
        return offered[0]
    tag = tag or USUAL_QUANTIZATION
    found = [variant for variant in offered if variant.answers_to(tag)] or [
        variant for variant in offered if quantization(variant.file) == f"UD-{tag.upper()}"
    ]
    if len(found) == 1:
        return found[0]
    tags = ", ".join(variant.tag for variant in found or offered)
    raise SetupError(
        f"{hosted.name} has {'several' if found else 'no'} {tag!r}. "
        f"After the colon, name one of: {tags}."
    )


def _source(
    repository: str, commit: str, variant: Variant, hashes: Mapping[str, str | None]
) -> ModelSource:
    def hosted(file: str, projector: ModelSource | None = None) -> ModelSource:
        whole = hashes.get(file) if part_names(file) == [file] else None
        return ModelSource(
            repository=repository, revision=commit, file=file, sha256=whole, projector=projector
        )

    try:
        return hosted(variant.file, hosted(variant.projector) if variant.projector else None)
    except ValidationError:
        raise SetupError(
            f"{repository} has a file name that a profile cannot hold, {variant.file!r}. "
            "Name your copy of it with --gguf."
        ) from None


def _cached() -> list[Cached]:
    """Of each name, the whole copy at the commit that counts first."""
    held = [
        Cached(repository, folder, variant)
        for repository, folder in _snapshots()
        if re.fullmatch(COMMIT, folder.name)
        for variant in variants(_known_files(repository, folder))
        if not (folder / variant.file).with_suffix(".sha256").exists()  # our own conversion
    ]
    first: dict[str, Cached] = {}
    for each in sorted(held, key=lambda each: (each.repository.lower(), not each.is_whole)):
        first.setdefault(each.name, each)
    return list(first.values())


def _known_files(repository: str, folder: Path) -> list[str]:
    return [*files_in(folder), *filter(is_projector, pinned_files(repository, folder.name))]


def _snapshots() -> Iterator[tuple[str, Path]]:
    """Each repository's folders: the one at main, the others from the newest, then our own."""
    # Not scan_cache_dir: it leaves out a whole repository for one broken link.
    for root in sorted(hub_cache().glob("models--*--*")):
        main = None
        with contextlib.suppress(OSError, ValueError):
            main = (root / "refs/main").read_text().strip()
        folders = sorted(
            root.glob("snapshots/*"), key=lambda f: (f.name != main, -f.lstat().st_mtime)
        )
        yield from ((root.name.removeprefix("models--").replace("--", "/"), f) for f in folders)
    for folder in sorted(cache_folder("models").glob("*/*/*")):
        yield f"{folder.parents[1].name}/{folder.parent.name}", folder
