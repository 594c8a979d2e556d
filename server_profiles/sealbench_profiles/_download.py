"""Brings a pinned file of a Hugging Face repository to disk, unless some store holds it."""

import contextlib
import json
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from platformdirs import user_config_path

from sealbench_profiles._cache import cache_folder
from sealbench_profiles._errors import SetupError
from sealbench_profiles._hashing import model_sha256
from sealbench_profiles._hub import cached_file, cached_sha256, describe_file, fetch_file
from sealbench_profiles._progress import OnProgress
from sealbench_profiles._store_folders import lmstudio_folders, ollama_folders


@dataclass(frozen=True)
class Download:
    path: Path
    revision: str
    sha256: str  # the pin


def own_path(repository: str, revision: str, file: str) -> Path:
    """A file's place in our own cache, which holds conversions and earlier releases' downloads."""
    return cache_folder("models") / repository / revision / file


def _pin_path(repository: str, revision: str | None, file: str) -> Path:
    # Not in the cache: emptying that must not change which model a profile means.
    return (
        user_config_path("sealbench") / "pins" / repository / (revision or "main") / f"{file}.json"
    )


def first_download(repository: str, revision: str | None, file: str) -> dict[str, str]:
    """The revision and hash that an earlier download pinned, as far as it got."""
    path = _pin_path(repository, revision, file)
    try:
        pin = json.loads(path.read_bytes())
        return {key: pin[key] for key in ("revision", "sha256") if key in pin}
    except FileNotFoundError:
        return {}
    except (TypeError, ValueError) as error:
        raise SetupError(f"{path} is damaged. Delete it to pin the model anew.") from error


def keep_pin(repository: str, revision: str | None, file: str, commit: str, sha256: str) -> None:
    path = _pin_path(repository, revision, file)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({"revision": commit, "sha256": sha256}))


def pinned_files(repository: str, commit: str) -> list[str]:
    """The files that have a pin at this commit, whether or not they are here."""
    folder = _pin_path(repository, commit, "").parent
    return [str(path.relative_to(folder).with_suffix("")) for path in folder.rglob("*.json")]


def in_a_cache(repository: str, commit: str, file: str) -> Path | None:
    """The file, if our own cache or Hugging Face's holds it."""
    own = own_path(repository, commit, file)
    return own if own.is_file() else cached_file(repository, commit, file)


def likely_copies(repository: str, file: str, sha256: str) -> Iterator[Path]:
    """The files that may be this one, by their names: at other commits, or in another store."""
    paths = sorted((cache_folder("models") / repository).glob(f"*/{file}"))
    paths += [folder / "blobs" / f"sha256-{sha256}" for folder in ollama_folders()]
    with contextlib.suppress(SetupError):  # `sealbench models` names a damaged setting
        paths += [folder / repository / file for folder in lmstudio_folders()]
    return (path for path in paths if os.access(path, os.R_OK))


def download(
    repository: str,
    revision: str | None,
    file: str,
    sha256: str | None,
    progress: OnProgress,
    alone: bool = False,
) -> Download:
    """The file on disk. One that needs no other beside it (`alone`) may lie in any store."""
    pin = {} if revision and sha256 else first_download(repository, revision, file)
    commit, expected = revision or pin.get("revision"), sha256 or pin.get("sha256")

    def held() -> Path | None:
        if cached := commit and in_a_cache(repository, commit, file):
            return cached
        copies = likely_copies(repository, file, expected) if alone and commit and expected else ()
        return next((copy for copy in copies if model_sha256(copy, progress) == expected), None)

    if not (path := held()):
        progress(f"Asking Hugging Face for {Path(file).name}", 0, None)
        hosted = describe_file(repository, commit, file)
        if expected and hosted.sha256 not in (None, expected):
            raise SetupError(
                f"{file} of {repository} has SHA256 {hosted.sha256} at {hosted.commit[:12]}, but "
                f"should have {expected}. Check the profile's revision and sha256."
            )
        commit, expected = hosted.commit, expected or hosted.sha256
        path = held() or fetch_file(hosted, expected, progress)
    assert commit
    found = Download(path, commit, expected or cached_sha256(path) or model_sha256(path, progress))
    if not (revision and sha256) and not pin:
        keep_pin(repository, revision, file, commit, found.sha256)
    return found
