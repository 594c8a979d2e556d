"""Compiled challenges and the exits of controls, kept between runs. Here they are only data.

The cache only ever saves time: a damaged entry is a miss, and one that cannot be kept is dropped.
"""

import contextlib
import hashlib
import threading
from pathlib import Path

from sealbench.base.storage import write_atomically
from sealbench.verifier.sandbox import MIB

DIGEST_BYTES = 32


class BinaryCache:
    def __init__(self, folder: Path, limit_bytes: int = 512 * MIB) -> None:
        self._folder = folder
        self._limit_bytes = limit_bytes
        self._bytes_until_trim = 0
        self._lock = threading.Lock()

    def __contains__(self, key: str) -> bool:
        return self.get(key) is not None

    def get(self, key: str) -> bytes | None:
        try:
            entry = (self._folder / key).read_bytes()
        except OSError:
            return None
        data, digest = entry[:-DIGEST_BYTES], entry[-DIGEST_BYTES:]
        return data if digest == _digest(key, data) else None

    def put(self, key: str, data: bytes) -> None:
        with contextlib.suppress(OSError):  # read-only, or full
            self._folder.mkdir(parents=True, exist_ok=True)
            write_atomically(self._folder / key, [data, _digest(key, data)])
            with self._lock:
                self._bytes_until_trim -= len(data) + DIGEST_BYTES
                if self._bytes_until_trim < 0:
                    self._trim()
                    self._bytes_until_trim = self._limit_bytes // 4

    def _trim(self) -> None:
        """Drop the oldest entries beyond the limit."""
        entries = []
        for path in self._folder.iterdir():
            with contextlib.suppress(FileNotFoundError):  # another process trims too
                entries.append((path.stat(), path))
        kept = 0
        for stat, path in sorted(entries, key=lambda entry: -entry[0].st_mtime_ns):
            kept += stat.st_size
            if kept > self._limit_bytes:
                path.unlink(missing_ok=True)


def _digest(key: str, data: bytes) -> bytes:
    """Covers the key, so that an entry is worth nothing under another name."""
    return hashlib.sha256(key.encode() + data).digest()
