"""Files of upstream's repository at the pinned commit: from a checkout, a mirror or a download."""

import contextlib
import hashlib
import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import httpx
from platformdirs import user_cache_path

from sealbench.base.errors import InputError
from sealbench.base.storage import write_atomically
from sealbench.endpoint.client import read_retry_after
from sealbench_profiles import OnProgress, ignore_progress

if TYPE_CHECKING:
    from tenacity import RetryCallState, Retrying

PINNED_COMMIT = "4be64c3a24442b51c76175e6ec67722cc3f5fe38"
BENCHMARKS = "CybersecurityBenchmarks"
CLONE = "git clone https://github.com/meta-llama/PurpleLlama"
ADDRESS = f"https://raw.githubusercontent.com/meta-llama/PurpleLlama/{PINNED_COMMIT}"
MAX_DOWNLOAD_BYTES = 2 * 1024**3
DOWNLOAD_TRIES, MAX_WAIT_SECONDS = 5, 60


@dataclass(frozen=True)
class Source:
    checkout: Path | None = None
    progress: OnProgress = ignore_progress

    @property
    def folders(self) -> list[Path]:
        """Those laid out like upstream's repository, in the order in which they count."""
        mirror = os.environ.get("SEALBENCH_MIRROR")
        named = [folder for folder in (self.checkout, mirror and Path(mirror)) if folder]
        if absent := [folder for folder in named if not folder.is_dir()]:
            raise InputError(f"{absent[0]} is no folder. Check --upstream and SEALBENCH_MIRROR.")
        return [folder.parent if folder.name == BENCHMARKS else folder for folder in named]

    def read(self, path: str, sha256: str) -> bytes:
        """Where a checkout or a mirror is named, nothing is downloaded."""
        folders, cached = self.folders, _cached(sha256)
        if found := next((f / path for f in folders if (f / path).is_file()), None):
            data = found.read_bytes()
            if _digest(data, sha256) != sha256:
                data = data.replace(b"\r\n", b"\n")  # as Git checks files out on Windows
            if _digest(data, sha256) != sha256:
                raise InputError(
                    f"{found} is not the pinned file. Restore it, in a checkout with: "
                    f"git checkout {PINNED_COMMIT[:12]}"
                )
            if not cached.exists():
                _keep(cached, data)
            return data
        if folders and not cached.exists():
            raise InputError(
                f"{path} is not in {' or '.join(map(str, folders))}. Name a whole checkout with "
                f"--upstream ({CLONE}), or name none and no SEALBENCH_MIRROR, to download it."
            )
        return self._pinned(f"{ADDRESS}/{path}", sha256)

    def holds(self, sha256: str) -> bool:
        return _cached(sha256).exists()

    def download(self, url: str, sha256: str) -> Path:
        """The cached copy of a pinned file."""
        self._pinned(url, sha256)
        return _cached(sha256)

    def _pinned(self, url: str, sha256: str) -> bytes:
        cached = _cached(sha256)
        if cached.exists() and _digest(data := cached.read_bytes(), sha256) == sha256:
            return data
        data = self.fetch(url)
        if _digest(data, sha256) != sha256:
            raise InputError(f"{url} has the hash {_digest(data, sha256)}, but {sha256} is pinned.")
        _keep(cached, data)
        return data

    def fetch(self, url: str) -> bytes:
        """Download a file. A broken connection or a busy server is tried again."""
        try:
            return _patiently()(self._fetch_once, url)
        except httpx.HTTPError as error:
            raise InputError(
                f"Could not download {url} ({str(error).partition(chr(10))[0]}). Check the "
                "network, or name a copy of upstream with --upstream or SEALBENCH_MIRROR."
            ) from error

    def _fetch_once(self, url: str) -> bytes:
        data = bytearray()
        with httpx.stream("GET", url, follow_redirects=True, timeout=60) as response:
            length = response.raise_for_status().headers.get("Content-Length", "")
            total = int(length) if length.isdecimal() else None
            for chunk in response.iter_bytes():
                data += chunk
                if len(data) > MAX_DOWNLOAD_BYTES:
                    raise httpx.DecodingError(f"it is over {MAX_DOWNLOAD_BYTES >> 30} GiB")
                task = f"Downloading {url.rpartition('/')[2]}"
                self.progress(task, response.num_bytes_downloaded, total)
        return bytes(data)


def _patiently() -> "Retrying":
    from tenacity import Retrying, retry_if_exception, stop_after_attempt

    return Retrying(
        retry=retry_if_exception(_may_pass),
        stop=stop_after_attempt(DOWNLOAD_TRIES),
        wait=_seconds_to_wait,
        reraise=True,
    )


def _may_pass(error: BaseException) -> bool:
    if isinstance(error, httpx.HTTPStatusError):
        return error.response.status_code in (408, 429, 500, 502, 503, 504)
    return isinstance(
        error, httpx.TimeoutException | httpx.NetworkError | httpx.RemoteProtocolError
    )


def _seconds_to_wait(state: "RetryCallState") -> float:
    """As long as the server asks, or else twice as long as before."""
    error = state.outcome.exception() if state.outcome else None
    headers = (
        error.response.headers if isinstance(error, httpx.HTTPStatusError) else httpx.Headers()
    )
    asked = read_retry_after(headers.get("Retry-After", ""))
    return 2.0 ** (state.attempt_number - 2) if asked is None else min(asked, MAX_WAIT_SECONDS)


def _keep(cached: Path, data: bytes) -> None:
    with contextlib.suppress(OSError):  # a cache that is full or read-only is skipped
        cached.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(cached, data)


def _cached(sha256: str) -> Path:
    return user_cache_path("sealbench") / "upstream" / sha256


def _digest(data: bytes, pin: str) -> str:
    """Of the same kind as the pin: a SHA256, or the Git blob ID that the commit gives the file."""
    if len(pin) == 40:
        return hashlib.sha1(b"blob %d\0%b" % (len(data), data)).hexdigest()
    return hashlib.sha256(data).hexdigest()
