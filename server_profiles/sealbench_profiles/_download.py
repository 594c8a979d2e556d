"""Fetches one file of a Hugging Face repository. Downloads resume, and are always pinned."""

import json
import os
import re
from dataclasses import dataclass
from pathlib import Path

import httpx
from platformdirs import user_config_path

from sealbench_profiles._cache import cache_folder, sole_writer
from sealbench_profiles._errors import SetupError
from sealbench_profiles._hashing import file_sha256, model_sha256
from sealbench_profiles._progress import OnProgress

TRIES = 3
TIMEOUT_SECONDS = 300


@dataclass(frozen=True)
class Download:
    path: Path
    revision: str
    sha256: str  # the pin


def download_path(repository: str, revision: str, file: str) -> Path:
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


def download(
    repository: str, revision: str | None, file: str, sha256: str | None, progress: OnProgress
) -> Download:
    pin_path = _pin_path(repository, revision, file)
    pin = {} if revision and sha256 else first_download(repository, revision, file)
    try:
        commit = revision or pin.get("revision") or _main_revision(repository, file)
        expected = sha256 or pin.get("sha256")
        path = download_path(repository, commit, file)
        with sole_writer(path, progress):
            if not path.exists():
                _fetch_checked(_url(repository, commit, file), path, expected, progress)
    except httpx.HTTPStatusError as error:
        raise SetupError(
            f"{_url(repository, revision or 'main', file)} answered HTTP "
            f"{error.response.status_code}. Check the profile's repository, revision and file; "
            "a gated model needs HF_TOKEN."
        ) from error
    except httpx.HTTPError as error:
        raise SetupError(
            f"Could not download {file} ({error}). "
            "Check the network and run again: the download resumes."
        ) from error
    found = Download(path, commit, expected or model_sha256(path, progress))
    if not (revision and sha256) and not pin:
        pin_path.parent.mkdir(parents=True, exist_ok=True)
        pin_path.write_text(json.dumps({"revision": commit, "sha256": found.sha256}))
    return found


def _url(repository: str, revision: str, file: str) -> str:
    hub = os.environ.get("HF_ENDPOINT", "").strip().rstrip("/") or "https://huggingface.co"
    return f"{hub}/{repository}/resolve/{revision}/{file}"


def _client() -> httpx.Client:
    headers = {"Accept-Encoding": "identity"}
    if token := os.environ.get("HF_TOKEN", "").strip():
        if not (token.isascii() and token.isprintable()):  # httpx would quote it in its error
            raise SetupError("HF_TOKEN holds a character that no token has. Export it again.")
        headers["Authorization"] = f"Bearer {token}"  # httpx drops it on a redirect elsewhere
    return httpx.Client(headers=headers, follow_redirects=True, timeout=TIMEOUT_SECONDS)


def _main_revision(repository: str, file: str) -> str:
    with _client() as client:
        response = client.head(_url(repository, "main", file)).raise_for_status()
    for hop in (*response.history, response):
        if re.fullmatch("[0-9a-f]{40}", commit := hop.headers.get("X-Repo-Commit", "")):
            return str(commit)
    raise SetupError(
        f"The hub does not say where {repository} stands. Give the profile a revision."
    )


def _fetch_checked(url: str, path: Path, pinned: str | None, progress: OnProgress) -> None:
    partial = path.with_name(f"{path.name}.partial")
    for tries_left in reversed(range(TRIES)):
        try:
            announced = _fetch_rest(url, partial, progress)
            break
        except httpx.TransportError:
            if not tries_left:
                raise
    expected = pinned or announced
    if expected and (found := file_sha256(partial, progress)) != expected:
        partial.unlink()
        raise SetupError(
            f"The download of {path.name} has SHA256 {found}, but should have {expected}. "
            "It was discarded. Try again, and if it recurs, check the pin."
        )
    partial.rename(path)


def _fetch_rest(url: str, partial: Path, progress: OnProgress) -> str | None:
    """Returns the SHA256 that the hub announces for a large file."""
    done = partial.stat().st_size if partial.exists() else 0
    headers = {"Range": f"bytes={done}-"} if done else {}
    with _client() as client, client.stream("GET", url, headers=headers) as response:
        if response.status_code != httpx.codes.REQUESTED_RANGE_NOT_SATISFIABLE:  # none is missing
            response.raise_for_status()
            if response.status_code != httpx.codes.PARTIAL_CONTENT:
                done = 0
            length = response.headers.get("Content-Length")
            total = done + int(length) if length else None
            with partial.open("ab" if done else "wb") as file:
                for chunk in response.iter_bytes():
                    done += file.write(chunk)
                    progress(f"Downloading {partial.stem}", done, total)
    tags = (
        hop.headers.get("X-Linked-Etag", "").strip('"') for hop in (*response.history, response)
    )
    return next((tag for tag in tags if re.fullmatch("[0-9a-f]{64}", tag)), None)
