"""Lists the files of a ZIP or a folder, and refuses unsafe ones before reading any."""

import os
import re
import stat
import zipfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO

from sealbench_bundles._errors import BrokenSeal, Problem

MAX_ENTRIES = 1000
MAX_TOTAL_BYTES = 2 * 1024**3
MAX_EXPANSION = 200  # sealed ZIPs are not compressed, but people zip folders again

_UNSAFE_PATH = re.compile(r"(^|/)\.{0,2}(/|$)|[\\:\x00-\x1f]")
_ENCRYPTED = 0x1


@dataclass(frozen=True)
class Entry:
    path: str
    size: int
    open: Callable[[], IO[bytes]]
    is_folder: bool = False
    fault: str | None = None


def zip_entries(archive: zipfile.ZipFile) -> Iterator[Entry]:
    for info in archive.infolist():
        fault = _kind_fault(stat.S_IFMT(info.external_attr >> 16) or stat.S_IFREG)
        if info.flag_bits & _ENCRYPTED:
            fault = "it is encrypted"
        elif info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            fault = "it uses a compression other than deflate"
        elif info.file_size > max(MAX_EXPANSION * info.compress_size, 1024**2):
            fault = f"it would expand to {info.file_size} bytes, over {MAX_EXPANSION} times"
        path = info.orig_filename.removesuffix("/")
        is_folder = path != info.orig_filename
        yield Entry(path, info.file_size, partial(archive.open, info), is_folder, fault)


def folder_entries(root: Path) -> Iterator[Entry]:
    waiting = [root]
    while waiting:
        for path in sorted(waiting.pop().iterdir()):
            status = path.lstat()
            is_folder = stat.S_ISDIR(status.st_mode)
            if is_folder:
                waiting.append(path)
            name = path.relative_to(root).as_posix()
            fault = _kind_fault(stat.S_IFMT(status.st_mode))
            yield Entry(name, status.st_size, partial(_open_unlinked, path), is_folder, fault)


def safe_files(entries: Iterable[Entry]) -> dict[str, Entry]:
    files: dict[str, Entry] = {}
    seen: set[str] = set()
    problems = []
    total = 0
    for count, entry in enumerate(entries, start=1):
        total += entry.size
        fault = entry.fault
        if _UNSAFE_PATH.search(entry.path):
            fault = "its path could lead outside the bundle"
        elif entry.path.casefold() in seen:
            fault = "its name appears twice"
        elif total > MAX_TOTAL_BYTES:
            fault = f"its size takes the bundle past {MAX_TOTAL_BYTES} bytes"
            total -= entry.size
        if count > MAX_ENTRIES:
            fault = f"a bundle has at most {MAX_ENTRIES} entries"
        if fault:
            problems.append(Problem(entry.path, f"unsafe: {fault}"))
        if count > MAX_ENTRIES:
            break
        seen.add(entry.path.casefold())
        if not entry.is_folder:
            files[entry.path] = entry
    if problems:
        raise BrokenSeal(problems)
    return files


def _kind_fault(kind: int) -> str | None:
    return None if kind in (stat.S_IFREG, stat.S_IFDIR) else "it is a link or a special file"


def _open_unlinked(path: Path) -> IO[bytes]:
    no_follow = getattr(os, "O_NOFOLLOW", 0)
    return open(path, "rb", opener=lambda name, flags: os.open(name, flags | no_follow))
