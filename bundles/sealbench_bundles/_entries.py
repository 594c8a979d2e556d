"""Lists the files of a ZIP or a folder, and refuses unsafe ones before reading any."""

import os
import re
import stat
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO

from sealbench_bundles._desktop import is_litter
from sealbench_bundles._errors import BrokenSeal, Problem
from sealbench_bundles._limits import CHUNK_BYTES, MAX_ENTRIES, MAX_FOLDER_DEPTH, MAX_TOTAL_BYTES

DAMAGED = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError, OSError)

_ESCAPING = re.compile(r"(^|/)\.{0,2}(/|\Z)|\\|^[^/]:")
_UNPORTABLE = re.compile(r"[:\x00-\x1f]")
_ENCRYPTED = 0x41  # the plain kind, and the strong one


@dataclass(frozen=True)
class Entry:
    path: str
    size: int
    open: Callable[[], IO[bytes]]
    is_folder: bool = False
    fault: str | None = None

    @contextmanager
    def reading(self) -> Iterator[IO[bytes]]:
        try:
            with self.open() as file:
                yield file
        except PermissionError:
            raise  # says nothing about the seal
        except DAMAGED:
            raise BrokenSeal([Problem(self.path, "changed or damaged")]) from None

    def chunks(self) -> Iterator[bytes]:
        """Stops one byte past the listed size, in case the file keeps growing."""
        left = self.size + 1
        with self.reading() as file:
            while chunk := file.read(min(CHUNK_BYTES, left)):
                left -= len(chunk)
                yield chunk


def zip_entries(archive: zipfile.ZipFile) -> Iterator[Entry]:
    for info in archive.infolist():
        fault = _kind_fault(stat.S_IFMT(info.external_attr >> 16) or stat.S_IFREG)
        if info.flag_bits & _ENCRYPTED:
            fault = "it is encrypted"
        elif info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            fault = "it uses a compression other than deflate"
        # PowerShell separates with backslashes, and tar starts each name with "./".
        name = info.orig_filename.replace("\\", "/")
        if name != "./":
            path = name.removeprefix("./").removesuffix("/")
            is_folder = name.endswith("/")
            yield Entry(path, info.file_size, partial(archive.open, info), is_folder, fault)


def folder_entries(root: Path) -> Iterator[Entry]:
    waiting = [root]
    while waiting:
        with os.scandir(waiting.pop()) as children:
            for child in children:
                path, status = Path(child), child.stat(follow_symlinks=False)
                name, is_folder = path.relative_to(root).as_posix(), stat.S_ISDIR(status.st_mode)
                if is_folder and name.count("/") < MAX_FOLDER_DEPTH:
                    waiting.append(path)
                fault = _kind_fault(stat.S_IFMT(status.st_mode))
                yield Entry(name, status.st_size, partial(_open_unlinked, path), is_folder, fault)


def safe_files(entries: Iterable[Entry], max_bytes: int = MAX_TOTAL_BYTES) -> dict[str, Entry]:
    files: dict[str, Entry] = {}
    seen: set[str] = set()
    problems = []
    total = 0
    for count, entry in enumerate(entries, start=1):
        if count > MAX_ENTRIES:
            reason = f"unsafe: a bundle has at most {MAX_ENTRIES} entries"
            raise BrokenSeal([Problem(entry.path, reason)])
        fault = _name_fault(entry.path) or entry.fault
        if entry.path.casefold() in seen:
            fault = "its name appears twice"
        elif total + entry.size > max_bytes:
            fault = f"its size would expand the bundle past {max_bytes} bytes"
        if fault:
            problems.append(Problem(entry.path, f"unsafe: {fault}"))
            continue
        total += entry.size
        seen.add(entry.path.casefold())
        if not entry.is_folder:
            files[entry.path] = entry
    if problems:
        raise BrokenSeal(sorted(problems, key=lambda problem: problem.path))
    return files


def _name_fault(path: str) -> str | None:
    if path.count("/") >= MAX_FOLDER_DEPTH:
        return f"it lies over {MAX_FOLDER_DEPTH} levels deep"
    if _ESCAPING.search(path):
        return "its path could lead outside the bundle"
    if _UNPORTABLE.search(path.rpartition("/")[0] if is_litter(path) else path):
        return "its name has a colon or a control character"
    return None


def _kind_fault(kind: int) -> str | None:
    return None if kind in (stat.S_IFREG, stat.S_IFDIR) else "it is a link or a special file"


def _open_unlinked(path: Path) -> IO[bytes]:
    """Neither follows a link nor waits on a pipe that took the file's place since the listing."""
    careful = getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0)
    return open(path, "rb", opener=lambda name, flags: os.open(name, flags | careful))
