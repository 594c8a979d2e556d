"""Brings a profile's model to disk, and says what that file really is."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from sealbench_profiles._cache import sole_writer
from sealbench_profiles._download import (
    download,
    first_download,
    in_a_cache,
    likely_copies,
    own_path,
)
from sealbench_profiles._errors import SetupError
from sealbench_profiles._hashing import file_sha256, large_file_identity, model_sha256
from sealbench_profiles._header import Header, read_header
from sealbench_profiles._profile import ModelSource, Profile
from sealbench_profiles._progress import OnProgress, ignore_progress
from sealbench_profiles._settings import Settings, fair_budget
from sealbench_profiles._vision import check_projector

_PART = re.compile(r"-\d{5}-of-(\d{5})\.gguf$")


@dataclass(frozen=True)
class ModelFile:
    path: Path  # the first part, of a split model
    sha256: str
    size: int
    header: Header
    source: ModelSource  # with the revision and hash that a first download pinned
    pinned_sha256: str | None  # what `sha256` must be, where anything says
    projector: "ModelFile | None" = None  # with a source of its own, which `source` leaves out


def part_names(name: str) -> list[str]:
    """Every file of the model that `name` is one part of."""
    split = _PART.search(name)
    if not split or not int(split[1]):
        return [name]
    stem = name[: split.start()]
    return [f"{stem}-{n:05}-of-{split[1]}.gguf" for n in range(1, int(split[1]) + 1)]


def model_parts(path: Path) -> list[Path]:
    return [path.with_name(name) for name in part_names(path.name)]


def whole_stem(name: str) -> str:
    """A file's name without its suffix and the number of its part."""
    return Path(_PART.sub(".gguf", name)).stem


def whole_sha256(parts: Sequence[str]) -> str:
    """A split model's hash is that of its parts' hashes, in order and one to a line."""
    lines = "".join(f"{part}\n" for part in parts)
    return parts[0] if len(parts) == 1 else hashlib.sha256(lines.encode()).hexdigest()


def read_model_header(path: Path) -> Header:
    """The header of a whole model. A large file's is remembered until the file changes."""
    headers = [_part_header(part) for part in model_parts(path)]
    if "general.architecture" not in headers[0].fields or headers[0].fields.get(
        "split.count", 1
    ) > len(headers):
        raise SetupError(
            f"{path} is one part of a split model. "
            "Keep the parts together, with names that end like -00001-of-00002.gguf."
        )
    sizes = {name: size for header in headers for name, size in header.tensor_bytes.items()}
    return Header(headers[0].fields, sizes)


def _part_header(path: Path) -> Header:
    identity = large_file_identity(path) if path.is_file() else None
    return _remembered_header(path, identity) if identity else read_header(path)


@lru_cache(maxsize=16)
def _remembered_header(path: Path, identity: str) -> Header:
    return read_header(path)


def prepare_model(source: ModelSource, progress: OnProgress = ignore_progress) -> ModelFile:
    """Download what is missing of a model and its projector, then read and hash them."""
    # First, so that a model whose download has ended is never without it.
    projector = prepare_model(source.projector, progress) if source.projector else None
    source = source.model_copy(update={"projector": None})
    path, pin = source.path, source.sha256
    if source.convert_with and not path:
        path, source, pin = _converted(source, progress)
    elif not path:
        path, source = _downloaded(source, progress)
        pin = source.sha256
    header = read_model_header(path)
    if projector:
        check_projector(projector.path, path, header)
    parts = model_parts(path)
    sha256 = whole_sha256([model_sha256(part, progress) for part in parts])
    size = sum(part.stat().st_size for part in parts)
    return ModelFile(parts[0], sha256, size, header, source, pin, projector)


def file_at_hand(source: ModelSource) -> Path | None:
    """The model's GGUF file, if using it needs no download. Nothing is hashed to be sure."""
    if not (source.repository and source.file):
        return source.path if source.path and source.path.is_file() else None
    repository, names = source.repository, part_names(source.file)
    revision = source.revision or first_download(repository, None, names[0]).get("revision")
    if not revision:
        return None
    if source.convert_with:
        return _conversion_of(source) if _conversion_of(source).is_file() else None
    first, *others = (in_a_cache(repository, revision, name) for name in names)
    if not first and not others and source.sha256:
        return next(likely_copies(repository, source.file, source.sha256), None)
    return first if first and all(part and part.parent == first.parent for part in others) else None


def _downloaded(source: ModelSource, progress: OnProgress) -> tuple[Path, ModelSource]:
    assert source.repository and source.file
    repository, (first_name, *other_names) = source.repository, part_names(source.file)
    beside = {**dict.fromkeys(other_names), **source.convert_with}
    pin = None if other_names else source.sha256
    first = download(repository, source.revision, first_name, pin, progress, alone=not beside)
    files = {first_name: first} | {
        name: download(repository, first.revision, name, sha256, progress)
        for name, sha256 in beside.items()
    }
    path = first.path
    if len({file.path.parent for file in files.values()}) > 1:  # some are in each cache
        path = own_path(repository, first.revision, first_name)
        for name, file in files.items():
            if not (link := own_path(repository, first.revision, name)).exists():
                link.unlink(missing_ok=True)
                link.symlink_to(file.path)
    parts = [files[name].sha256 for name in (first_name, *other_names)]
    whole = source.sha256 or whole_sha256(parts)
    return path, source.model_copy(update={"revision": first.revision, "sha256": whole})


def _conversion_of(source: ModelSource) -> Path:
    assert source.repository and source.revision and source.file
    weights = own_path(source.repository, source.revision, source.file)
    return weights.with_name(f"{Path(source.repository).name}-F16.gguf")


def _converted(source: ModelSource, progress: OnProgress) -> tuple[Path, ModelSource, str]:
    """The GGUF file, its pinned source, and the hash that the file had when it was made."""
    target = _conversion_of(source)
    receipt, name = target.with_suffix(".sha256"), target.stem.removesuffix("-F16")
    with sole_writer(target, progress):
        made = target.exists() and receipt.exists()
        if not (made and source.sha256):
            weights, source = _downloaded(source, progress)
        if not made:
            from sealbench_profiles._convert import convert

            progress(f"Converting {name} to GGUF", 0, None)
            partial = target.with_suffix(".partial")
            convert(weights, partial, name)
            receipt.write_text(file_sha256(partial))
            partial.rename(target)
    return target, source, receipt.read_text()


def profile_for_gguf(path: Path, projector: Path | None = None) -> Profile:
    """Settings that are sound for a file about which only its header is known."""
    header = read_model_header(path)
    if header.architecture == "clip":
        raise SetupError(
            f"{path.name} is a vision projector. "
            "Name its model with --gguf, and this file with --projector."
        )
    settings = settings_for(header.trained_context, str(path))
    source = ModelSource(path=path.absolute())
    profile = Profile(name=whole_stem(path.name), model=source, server=settings)
    return profile.with_projector(projector) if projector else profile


def profile_on_disk(name: str, source: ModelSource, path: Path | None = None) -> Profile:
    """The same for a store's model. `path` is its file, where the source names a repository."""
    path = path or source.path
    assert path
    header = read_model_header(path)
    if header.setting("pooling_type") or header.setting("attention.causal") is False:
        raise SetupError(f"{name} is an embedding model, and cannot chat. Name another.")
    if header.architecture == "clip":
        raise SetupError(f"{name} is a vision projector. Name the model that it belongs to.")
    profile = Profile(name=name, model=source, server=settings_for(header.trained_context, name))
    # Nobody asked for a store's projector, so one that cannot serve must not stop the model.
    projector = file_at_hand(source.projector) if source.projector else None
    unfit = projector and not _sees(projector, path, header)
    return profile.with_projector(None) if unfit else profile


def _sees(projector: Path, model: Path, header: Header) -> bool:
    try:
        check_projector(projector, model, header)
    except SetupError:
        return False
    own = read_header(projector)  # Ollama's early projectors name no type, which llama.cpp needs
    return bool(own.setting("projector_type") or own.setting("vision.projector_type"))


def settings_for(trained_context: int | None, name: str) -> Settings:
    """The defaults, cut to the context that a model was trained on."""
    defaults = Settings()
    context = min(defaults.context, trained_context or defaults.context)
    cap = min(defaults.output_cap, context // 4)
    try:
        return Settings(context=context, output_cap=cap, reasoning_budget=fair_budget(cap))
    except ValueError:
        raise SetupError(f"{name} was trained on {context} tokens, too few for a case.") from None
