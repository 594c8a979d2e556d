"""The files of a folder as text, the same whichever system saved them."""

from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path

MAX_FILE_BYTES = 2 * 1024**2
# Names, in lower case. Other hidden files, such as .github and .dockerignore, are a case's own.
LEFTOVERS = (
    # Editors and merges
    *("*~", "#*#", ".#*", ".*.sw?", "*.swp", "*.kate-swp", "~$*", ".~lock.*", ".goutputstream-*"),
    *("*.bak", "*.orig", "*.rej", ".idea", ".vscode", ".ipynb_checkpoints"),
    # File managers. WSL shows a download's mark as a file, with a colon or its stand-in.
    *(".ds_store", "._*", "__macosx", "thumbs.db", "desktop.ini", ".directory", ".trash-*"),
    *("*[:\uf03a]zone.identifier", "*[:\uf03a]com.dropbox.*", ".nfs????*", ".fuse_hidden*"),
    # Version control, Python and Terraform
    *(".git", ".hg", ".svn", "__pycache__", "*.pyc", ".*_cache", ".venv", ".terraform"),
    # Local secrets
    *(".env", ".env.*", ".envrc"),
)
_TEMPLATES = (".env.example", ".env.sample", ".env.template")


def is_leftover(path: str) -> bool:
    """Whether a tool left this file, or a folder above it, behind."""
    names = (name for name in path.lower().split("/") if name not in _TEMPLATES)
    return any(fnmatchcase(name, pattern) for name in names for pattern in LEFTOVERS)


def read_texts(folder: Path) -> dict[str, str]:
    """Each file's text, by its path from `folder`. Raises ValueError, naming the file."""
    return {name: read_text(folder, name) for name in names_in(folder) if not is_leftover(name)}


def read_text(folder: Path, name: str) -> str:
    """Only LF ends a line, as for `grep -n`. Any CRs before it are dropped."""
    path = folder / name
    # A link under files/ could show the model the truth, or put any file into a bundle.
    if path.is_symlink() or not path.is_file():
        raise ValueError(f"{name} is a link or a special file; put a copy in its place")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise ValueError(f"{name} is over {MAX_FILE_BYTES >> 20} MiB")
    try:
        text = path.read_bytes().decode("utf-8-sig")
    except UnicodeDecodeError:
        raise ValueError(f"{name} is not UTF-8 text; save it as UTF-8") from None
    return "\n".join(line.rstrip("\r") for line in text.split("\n"))


def names_in(folder: Path) -> list[str]:
    """The paths of its files. A leftover folder is named, and not entered."""
    return sorted(path.relative_to(folder).as_posix() for path in _files(folder))


def _files(folder: Path) -> Iterator[Path]:
    for path in folder.iterdir():
        if path.is_dir() and not path.is_symlink() and not is_leftover(path.name):
            yield from _files(path)
        else:
            yield path
