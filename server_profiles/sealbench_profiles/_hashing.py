"""SHA256 of files that can be many gigabytes long."""

import hashlib
from pathlib import Path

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
