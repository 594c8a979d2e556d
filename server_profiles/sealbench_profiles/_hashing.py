"""SHA256 of files that can be many gigabytes long."""

import contextlib
import hashlib
from pathlib import Path

from sealbench_profiles._cache import cache_folder
from sealbench_profiles._progress import OnProgress, ignore_progress

CHUNK_BYTES = 64 * 1024 * 1024


def file_sha256(path: Path, progress: OnProgress = ignore_progress) -> str:
    digest, total = hashlib.sha256(), path.stat().st_size
    with path.open("rb") as file:
        while chunk := file.read(CHUNK_BYTES):
            digest.update(chunk)
            if total > CHUNK_BYTES:
                progress(f"Hashing {path.name}", file.tell(), total)
    return digest.hexdigest()


def large_file_identity(path: Path) -> str | None:
    """A text that any write changes, since none leaves the ctime as it was. None if it is small."""
    status = path.stat()
    if status.st_size <= CHUNK_BYTES:
        return None
    times = status.st_mtime_ns, status.st_ctime_ns
    return repr((path.resolve(), status.st_ino, status.st_size, *times))


def model_sha256(path: Path, progress: OnProgress = ignore_progress) -> str:
    """The file's SHA256. That of a large file is remembered until the file changes."""
    if not (identity := large_file_identity(path)):
        return file_sha256(path)
    note = cache_folder("hashes") / hashlib.sha256(identity.encode()).hexdigest()
    if note.exists() and note.stat().st_size == 64:
        return note.read_text()
    digest = file_sha256(path, progress)
    with contextlib.suppress(OSError):  # a cache that is full or read-only is skipped
        note.parent.mkdir(parents=True, exist_ok=True)
        note.write_text(digest)
    return digest
