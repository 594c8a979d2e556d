"""Compiled challenges and the exits of controls, kept between runs. Here they are only data."""

import contextlib
import threading
from pathlib import Path

from sealbench.storage import write_atomically
from sealbench.verifier.sandbox import MIB


class BinaryCache:
    def __init__(self, folder: Path, limit_bytes: int = 512 * MIB) -> None:
        self._folder = folder
        self._limit_bytes = limit_bytes
        self._bytes_until_trim = 0
        self._lock = threading.Lock()

    def __contains__(self, key: str) -> bool:
        return (self._folder / key).exists()

    def get(self, key: str) -> bytes | None:
        try:
            return (self._folder / key).read_bytes()
        except FileNotFoundError:
            return None

    def put(self, key: str, binary: bytes) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        write_atomically(self._folder / key, binary)
        with self._lock:
            self._bytes_until_trim -= len(binary)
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
