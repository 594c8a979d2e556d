"""The files of a folder as text, the same whichever system saved them."""

from collections.abc import Iterator
from pathlib import Path

MAX_FILE_BYTES = 2 * 1024**2
# What file managers, Git and installers leave behind.
LITTER = {".DS_Store", "Thumbs.db", "desktop.ini", ".git", "__pycache__"}


def read_texts(folder: Path) -> dict[str, str]:
    """Each file's text, by its path from `folder`. Raises ValueError, naming the file."""
    names = sorted(path.relative_to(folder).as_posix() for path in _files(folder))
    return {name: read_text(folder, name) for name in names}


def read_text(folder: Path, name: str) -> str:
    path = folder / name
    # A link under files/ could show the model the truth, or put any file into a bundle.
    if path.is_symlink() or not path.is_file():
        raise ValueError(f"{name} is a link or a special file; put a copy in its place")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise ValueError(f"{name} is over {MAX_FILE_BYTES >> 20} MiB")
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise ValueError(f"{name} is not UTF-8 text; save it as UTF-8") from None


def _files(folder: Path) -> Iterator[Path]:
    for path in folder.iterdir():
        if path.name in LITTER:
            continue
        if path.is_dir() and not path.is_symlink():
            yield from _files(path)
        else:
            yield path
