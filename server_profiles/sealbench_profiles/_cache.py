"""The folder for builds and models, which several processes may share."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout
from platformdirs import user_cache_path

from sealbench_profiles._progress import OnProgress


def cache_folder(name: str) -> Path:
    return user_cache_path("sealbench") / name


@contextmanager
def sole_writer(path: Path, progress: OnProgress) -> Iterator[None]:
    path.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(f"{path}.lock")
    while not lock.is_locked:
        try:
            lock.acquire(timeout=0.25)
        except Timeout:
            progress(f"Waiting for another sealbench to finish {path.name}", 0, None)
    try:
        yield
    finally:
        lock.release()
