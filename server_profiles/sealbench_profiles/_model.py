"""Brings a profile's model to disk, and says what that file really is."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from sealbench_profiles._cache import sole_writer
from sealbench_profiles._download import download, download_path, first_download
from sealbench_profiles._errors import SetupError
from sealbench_profiles._hashing import file_sha256, model_sha256
from sealbench_profiles._header import Header, read_header
from sealbench_profiles._profile import ModelSource, Profile
from sealbench_profiles._progress import OnProgress, ignore_progress
from sealbench_profiles._settings import Settings, fair_budget

_PART = re.compile(r"-\d{5}-of-(\d{5})\.gguf$")


@dataclass(frozen=True)
class ModelFile:
    path: Path  # the first part, of a split model
    sha256: str
    size: int
    header: Header
    source: ModelSource  # with the revision and hash that a first download pinned
    pinned_sha256: str | None  # what `sha256` must be, where anything says


def part_names(name: str) -> list[str]:
    """Every file of the model that `name` is one part of."""
    split = _PART.search(name)
    if not split or not int(split[1]):
        return [name]
    stem = name[: split.start()]
    return [f"{stem}-{n:05}-of-{split[1]}.gguf" for n in range(1, int(split[1]) + 1)]


def whole_sha256(parts: Sequence[str]) -> str:
    """A split model's hash is that of its parts' hashes, in order and one to a line."""
    lines = "".join(f"{part}\n" for part in parts)
    return parts[0] if len(parts) == 1 else hashlib.sha256(lines.encode()).hexdigest()


def read_model_header(path: Path) -> Header:
    headers = [read_header(path.with_name(name)) for name in part_names(path.name)]
    if "general.architecture" not in headers[0].fields or headers[0].fields.get(
        "split.count", 1
    ) > len(headers):
        raise SetupError(
            f"{path} is one part of a split model. "
            "Keep the parts together, with names that end like -00001-of-00002.gguf."
        )
    sizes = {name: size for header in headers for name, size in header.tensor_bytes.items()}
    return Header(headers[0].fields, sizes)


def prepare_model(source: ModelSource, progress: OnProgress = ignore_progress) -> ModelFile:
    path, pin = source.path, source.sha256
    if path is None:
        path, source = _downloaded(source, progress)
        pin = source.sha256
        if source.convert_with:
            path, pin = _converted(path, source, progress)
    header = read_model_header(path)
    parts = [path.with_name(name) for name in part_names(path.name)]
    sha256 = whole_sha256([model_sha256(part, progress) for part in parts])
    return ModelFile(parts[0], sha256, sum(p.stat().st_size for p in parts), header, source, pin)


def file_at_hand(source: ModelSource) -> Path | None:
    """The model's GGUF file, if using it needs no download."""
    path = source.path
    if source.repository and source.file:
        file = part_names(source.file)[0]
        revision = source.revision or first_download(source.repository, None, file).get("revision")
        path = download_path(source.repository, revision, file) if revision else None
        if path and source.convert_with:
            path = _conversion_of(path, source)
    return path if path and path.is_file() else None


def _downloaded(source: ModelSource, progress: OnProgress) -> tuple[Path, ModelSource]:
    assert source.repository and source.file
    repository, (first_name, *other_names) = source.repository, part_names(source.file)
    pin = None if other_names else source.sha256
    first = download(repository, source.revision, first_name, pin, progress)
    others = [download(repository, first.revision, name, None, progress) for name in other_names]
    for file, sha256 in source.convert_with.items():
        download(repository, first.revision, file, sha256, progress)
    whole = source.sha256 or whole_sha256([part.sha256 for part in (first, *others)])
    return first.path, source.model_copy(update={"revision": first.revision, "sha256": whole})


def _conversion_of(weights: Path, source: ModelSource) -> Path:
    return weights.with_name(f"{Path(source.repository or '').name}-F16.gguf")


def _converted(weights: Path, source: ModelSource, progress: OnProgress) -> tuple[Path, str]:
    """The GGUF file, and the hash that it had when it was made."""
    target = _conversion_of(weights, source)
    receipt, name = target.with_suffix(".sha256"), target.stem.removesuffix("-F16")
    with sole_writer(target, progress):
        if not (target.exists() and receipt.exists()):
            from sealbench_profiles._convert import convert

            progress(f"Converting {name} to GGUF", 0, None)
            partial = target.with_suffix(".partial")
            convert(weights, partial, name)
            receipt.write_text(file_sha256(partial))
            partial.rename(target)
    return target, receipt.read_text()


def profile_for_gguf(path: Path) -> Profile:
    """Settings that are sound for a file about which only its header is known."""
    defaults = Settings()
    context = min(defaults.context, read_model_header(path).trained_context or defaults.context)
    cap = min(defaults.output_cap, context // 4)
    try:
        settings = Settings(context=context, output_cap=cap, reasoning_budget=fair_budget(cap))
    except ValueError:
        raise SetupError(f"{path} was trained on {context} tokens, too few for a case.") from None
    name = Path(_PART.sub(".gguf", path.name)).stem
    return Profile(name=name, model=ModelSource(path=path.absolute()), server=settings)
