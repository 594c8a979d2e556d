"""Fetches one file of a Hugging Face repository, at a pinned revision and hash."""

import os
from pathlib import Path

import httpx

from sealbench_profiles._cache import cache_folder, sole_writer
from sealbench_profiles._errors import SetupError
from sealbench_profiles._hashing import file_sha256
from sealbench_profiles._progress import OnProgress

TRIES = 3


def download_path(repository: str, revision: str, file: str) -> Path:
    return cache_folder("models") / repository / revision / file


def download(repository: str, revision: str, file: str, sha256: str, progress: OnProgress) -> Path:
    path = download_path(repository, revision, file)
    with sole_writer(path, progress):
        if path.exists():
            return path
        hub = os.environ.get("HF_ENDPOINT", "https://huggingface.co").rstrip("/")
        partial = path.with_name(f"{path.name}.partial")
        _fetch(f"{hub}/{repository}/resolve/{revision}/{file}", partial, progress)
        found = file_sha256(partial, progress)
        if found != sha256:
            partial.unlink()
            raise SetupError(
                f"The download of {file} has SHA256 {found}, but the profile pins {sha256}. "
                "It was discarded. Try again, and if it recurs, check the pin."
            )
        return partial.rename(path)


def _fetch(url: str, partial: Path, progress: OnProgress) -> None:
    for tries_left in reversed(range(TRIES)):
        try:
            _fetch_rest(url, partial, progress)
            break
        except httpx.HTTPStatusError as error:
            raise SetupError(
                f"{url} answered HTTP {error.response.status_code}. Check the profile's "
                "repository, revision and file; a gated model needs HF_TOKEN."
            ) from error
        except httpx.HTTPError as error:
            if not tries_left:
                raise SetupError(
                    f"Could not download {url} ({error}). "
                    "Check the network and run again: the download resumes."
                ) from error


def _fetch_rest(url: str, partial: Path, progress: OnProgress) -> None:
    done = partial.stat().st_size if partial.exists() else 0
    headers = {"Accept-Encoding": "identity"}
    if done:
        headers["Range"] = f"bytes={done}-"
    if token := os.environ.get("HF_TOKEN"):
        headers["Authorization"] = f"Bearer {token}"  # httpx drops it on a redirect elsewhere
    with httpx.stream("GET", url, headers=headers, follow_redirects=True, timeout=300) as response:
        if response.status_code == httpx.codes.REQUESTED_RANGE_NOT_SATISFIABLE:
            return  # nothing was missing
        response.raise_for_status()
        if response.status_code != httpx.codes.PARTIAL_CONTENT:
            done = 0
        length = response.headers.get("Content-Length")
        total = done + int(length) if length else None
        with partial.open("ab" if done else "wb") as file:
            for chunk in response.iter_bytes():
                done += file.write(chunk)
                progress(f"Downloading {partial.stem}", done, total)
