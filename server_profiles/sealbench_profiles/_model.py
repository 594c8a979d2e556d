"""Brings a profile's model to disk, and says what that file really is."""

from dataclasses import dataclass
from pathlib import Path

from sealbench_profiles._cache import sole_writer
from sealbench_profiles._download import download
from sealbench_profiles._errors import SetupError
from sealbench_profiles._hashing import file_sha256
from sealbench_profiles._header import Header, read_header
from sealbench_profiles._profile import ModelSource, Profile, Settings
from sealbench_profiles._progress import OnProgress, ignore_progress


@dataclass(frozen=True)
class ModelFile:
    path: Path
    sha256: str
    size: int
    header: Header
    pinned_sha256: str | None  # what `sha256` must be, where the profile says


def prepare_model(source: ModelSource, progress: OnProgress = ignore_progress) -> ModelFile:
    pin = source.sha256
    if source.path:
        path = source.path
    else:
        assert source.repository and source.revision and source.file and source.sha256
        path = download(source.repository, source.revision, source.file, source.sha256, progress)
        if source.convert_with:
            for file, sha256 in source.convert_with.items():
                download(source.repository, source.revision, file, sha256, progress)
            path, pin = _converted(path, source.repository.partition("/")[2], progress)
    header = read_header(path)
    return ModelFile(path, file_sha256(path, progress), path.stat().st_size, header, pin)


def _converted(weights: Path, name: str, progress: OnProgress) -> tuple[Path, str]:
    """The GGUF file, and the hash that it had when it was made."""
    target = weights.with_name(f"{name}-F16.gguf")
    receipt = target.with_suffix(".sha256")
    with sole_writer(target, progress):
        if not target.exists():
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
    context = min(defaults.context, read_header(path).trained_context or defaults.context)
    cap = min(defaults.output_cap, context // 4)
    try:
        settings = Settings(context=context, output_cap=cap, reasoning_budget=cap * 3 // 4)
    except ValueError:
        raise SetupError(f"{path} was trained on {context} tokens, too few for a case.") from None
    return Profile(name=path.stem, model=ModelSource(path=path.absolute()), server=settings)
