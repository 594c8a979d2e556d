"""Talks to Hugging Face through huggingface_hub, which brings the login, cache and retries."""

import contextlib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from logging import ERROR
from pathlib import Path
from typing import Any

from sealbench_profiles._cache import cache_folder, sole_writer
from sealbench_profiles._errors import SetupError
from sealbench_profiles._hashing import file_sha256
from sealbench_profiles._progress import OnProgress

LOGIN = "log in with `hf auth login` or export HF_TOKEN"
LOOKUP_SECONDS = 30


@dataclass(frozen=True)
class HubRepository:
    name: str  # as the hub spells it
    commit: str
    sizes: dict[str, int]
    hashes: dict[str, str]  # of the large files
    trained_context: int | None


@dataclass(frozen=True)
class HubFile:
    repository: str
    commit: str
    name: str
    size: int | None
    sha256: str | None  # announced for a large file


def describe_repository(repository: str) -> HubRepository:
    """What the repository's main branch holds."""
    from huggingface_hub import HfApi

    with _asking(repository):
        info = HfApi().model_info(repository, files_metadata=True, timeout=LOOKUP_SECONDS)
    files, context = info.siblings or [], (info.gguf or {}).get("context_length")
    return HubRepository(
        info.id,
        info.sha or "",
        {file.rfilename: file.size or 0 for file in files},
        {file.rfilename: file.lfs.sha256 for file in files if file.lfs},
        context if isinstance(context, int) else None,
    )


def describe_file(repository: str, revision: str | None, file: str) -> HubFile:
    """What a download of this file would bring."""
    from huggingface_hub import get_hf_file_metadata, hf_hub_url

    with _asking(repository, file):
        url = hf_hub_url(repository, file, revision=revision)
        found = get_hf_file_metadata(url, timeout=LOOKUP_SECONDS, retry_on_errors=True)
    if not (commit := revision or found.commit_hash):
        raise SetupError(
            f"The hub does not say where {repository} stands. Give the profile a revision."
        )
    return HubFile(repository, commit, file, found.size, _as_sha256(found.etag))


def fetch_file(file: HubFile, pin: str | None, progress: OnProgress) -> Path:
    """Download a file into the Hugging Face cache, and check its hash."""
    from huggingface_hub import hf_hub_download

    bar = _progress_bar(f"Downloading {Path(file.name).name}", progress)
    with _asking(file.repository, file.name):
        if file.sha256:
            _fetch_blob(file, file.sha256, bar, progress)
        link = hf_hub_download(file.repository, file.name, revision=file.commit, tqdm_class=bar)
    if not file.sha256 and pin:
        _check(Path(link), file.name, pin, progress)
    return Path(link).absolute()


def _fetch_blob(file: HubFile, sha256: str, bar: Any, progress: OnProgress) -> None:
    """Put a large file where hf_hub_download finds it, and then only links to it.

    By itself, that call drops an interrupted download, and the app could not stop its Xet threads.
    """
    from huggingface_hub import hf_hub_url
    from huggingface_hub.file_download import http_get, repo_folder_name
    from huggingface_hub.utils import build_hf_headers  # type: ignore[attr-defined]

    folder = repo_folder_name(repo_id=file.repository, repo_type="model")
    blob = hub_cache() / folder / "blobs" / sha256
    partial = blob.with_suffix(".incomplete")
    with sole_writer(cache_folder("locks") / sha256, progress):
        if blob.exists():
            return
        blob.parent.mkdir(parents=True, exist_ok=True)
        with partial.open("ab") as written:
            if file.size is None or written.tell() < file.size:
                http_get(
                    hf_hub_url(file.repository, file.name, revision=file.commit),
                    written,
                    resume_size=written.tell(),
                    expected_size=file.size,
                    headers=build_hf_headers(),
                    tqdm_class=bar,
                )
        _check(partial, file.name, sha256, progress)
        partial.replace(blob)


def _check(path: Path, name: str, expected: str, progress: OnProgress) -> None:
    found = file_sha256(path, lambda _, done, total: progress(f"Checking {name}", done, total))
    if found != expected:
        path.resolve().unlink()
        path.unlink(missing_ok=True)
        raise SetupError(
            f"The download of {name} has SHA256 {found}, but should have {expected}. "
            "It was discarded. Try again, and if it recurs, check the pin."
        )


def hub_cache() -> Path:
    from huggingface_hub import constants

    return Path(constants.HF_HUB_CACHE).absolute()


def cached_file(repository: str, revision: str | None, file: str) -> Path | None:
    """The file in the Hugging Face cache: a link, whose name a split model needs."""
    from huggingface_hub import try_to_load_from_cache

    with contextlib.suppress(ValueError):  # a name that the hub would refuse
        found = try_to_load_from_cache(repository, file, revision=revision)
        return Path(found).absolute() if isinstance(found, str) else None
    return None


def cached_sha256(link: Path) -> str | None:
    """The hash that the hub announced for a cached file, which names its blob."""
    return _as_sha256(link.readlink().name) if link.is_symlink() else None


def _as_sha256(tag: str | None) -> str | None:
    return tag if re.fullmatch("[0-9a-f]{64}", tag or "") else None


def _progress_bar(task: str, progress: OnProgress) -> Any:
    """A tqdm class that draws nothing, and reports to `progress`."""
    from tqdm import tqdm

    class Bar(tqdm):  # type: ignore[type-arg]
        def __init__(self, total: int | None = None, initial: int = 0, **_: Any) -> None:
            super().__init__(total=total, initial=initial, disable=True)

        def update(self, n: float | None = 1) -> None:
            self.n += n or 0
            progress(task, int(self.n), int(self.total) if self.total else None)

    return Bar


@contextlib.contextmanager
def _asking(repository: str, file: str | None = None) -> Iterator[None]:
    """Keep the library from printing, and turn its errors into one that names the fix."""
    import httpx2
    from huggingface_hub import errors, get_token, logging

    token = get_token() or ""
    if not (token.isascii() and token.isprintable()):  # an error would quote it
        raise SetupError(f"The Hugging Face token holds a character that no token has: {LOGIN}.")
    verbosity, subject = logging.get_verbosity(), f"{file} of {repository}" if file else repository
    logging.set_verbosity(ERROR)
    try:
        yield
    except errors.GatedRepoError as error:
        raise SetupError(
            f"{repository} is gated. Accept its terms at https://huggingface.co/{repository}, "
            f"then {LOGIN}."
        ) from error
    except (errors.RepositoryNotFoundError, errors.HFValidationError) as error:
        raise SetupError(
            f"Hugging Face has no repository {repository}. If it is private, {LOGIN}."
        ) from error
    except errors.HfHubHTTPError as error:
        status = error.response.status_code
        fix = {
            401: f"The token was refused: {LOGIN}.",
            403: "Check that the token may read this repository.",
            404: "Check the repository, the revision and the file.",
        }.get(status, "Try again later.")
        raise SetupError(f"Hugging Face answered HTTP {status} for {subject}. {fix}") from error
    except errors.OfflineModeIsEnabled as error:
        raise SetupError(f"{subject} is not on this machine, and HF_HUB_OFFLINE is set.") from error
    except (httpx2.HTTPError, httpx2.InvalidURL, OSError, ValueError) as error:
        cause = str(error).partition("\n")[0]
        raise SetupError(
            f"Could not get {subject} from Hugging Face ({cause}). "
            "Check the network and the disk, and run again: a download resumes."
        ) from error
    finally:
        logging.set_verbosity(verbosity)
