"""Finds the bag in a ZIP or a folder, or says what the path is instead."""

import io
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from itertools import islice
from pathlib import Path

from sealbench_bundles import _limits as limits
from sealbench_bundles import _manifest as manifest
from sealbench_bundles._bundle import Bundle
from sealbench_bundles._desktop import is_litter
from sealbench_bundles._entries import DAMAGED, Entry, folder_entries, safe_files, zip_entries
from sealbench_bundles._errors import BrokenSeal, NotABundle, Problem

_IMPOSTORS = {
    b"version https://git-lfs": "It is a Git LFS pointer: run `git lfs pull`.",
    b"<": "It is a web page: download the raw file instead.",
    b"\x1f\x8b": "It is a gzip archive: unpack it, and name the bundle inside.",
    b"7z\xbc\xaf": "It is a 7-Zip archive: unpack it, and name the bundle inside.",
    b"-----begin ssh signature": "It is a signature: name the bundle beside it.",
    b"pk\x03\x04": "It is cut short or damaged: copy it again, as binary.",
}


@contextmanager
def open_bundle(path: Path, expect: str | None = None) -> Iterator[Bundle]:
    """Open a ZIP or an unpacked bag. Raises BrokenSeal, also if its ID is not `expect`."""
    with ExitStack() as stack:
        if path.is_dir():
            files = safe_files(folder_entries(_bag_folder(path)))
        elif path.is_file():
            archive = _open_zip(path, stack.enter_context(_ShortReads(io.FileIO(path))))
            room = max(limits.MAX_EXPANSION * path.stat().st_size, limits.FREE_EXPANSION_BYTES)
            listed = safe_files(zip_entries(archive), min(room, limits.MAX_TOTAL_BYTES))
            files = _inside_bag(path, listed)
        else:
            raise NotABundle(f"No bundle at {path}. Name a .zip file or its unpacked folder.")
        bundle = Bundle(files)
        digest = bundle.id.removeprefix(manifest.ID_PREFIX)
        # An empty `expect`, as from an unset shell variable, matches nothing.
        if expect is not None and digest != expect.strip().lower().removeprefix(manifest.ID_PREFIX):
            reason = f"the bundle's ID is {bundle.id}, not the expected one"
            raise BrokenSeal([Problem(manifest.TAG_MANIFEST, reason)])
        yield bundle


class _ShortReads(io.BufferedReader):
    """zipfile loads a central directory of any size, in one read, before it can be counted."""

    def read(self, size: int | None = -1, /) -> bytes:
        if size is not None and size > limits.MAX_INDEX_BYTES:
            reason = f"unsafe: it is over {limits.MAX_INDEX_BYTES} bytes"
            raise BrokenSeal([Problem("the ZIP's list of entries", reason)])
        return super().read(size)


def _open_zip(path: Path, file: _ShortReads) -> zipfile.ZipFile:
    start = file.read(64).lstrip().lower()
    try:
        return zipfile.ZipFile(file)
    except DAMAGED as error:
        causes = (cause for magic, cause in _IMPOSTORS.items() if start.startswith(magic))
        cause = next(causes, "If it is a bundle, copy it again.")
        raise NotABundle(f"{path} is not a readable ZIP. {cause}") from error


def _bag_folder(path: Path) -> Path:
    """Desktops unpack NAME.zip into NAME/NAME/, so folders that hold only a folder are entered."""
    folder = path
    for _ in range(limits.MAX_FOLDER_DEPTH):
        if any((folder / tag).exists() for tag in manifest.TAGS):
            return folder
        children = [
            child
            for child in islice(folder.iterdir(), limits.MAX_ENTRIES)
            if child.name != "__MACOSX" and not is_litter(child.name)
        ]
        if len(children) != 1 or children[0].is_symlink() or not children[0].is_dir():
            break
        folder = children[0]
    inner = _zips(str(child) for child in children)
    advice = f"Name {inner[0]!a}." if inner else "Name the .zip file, or its unpacked folder."
    raise NotABundle(f"{path} is not a bundle: it has no {manifest.DECLARATION}. {advice}")


def _inside_bag(path: Path, files: Mapping[str, Entry]) -> dict[str, Entry]:
    """Name the files from the bag's folder. What lies beside that folder is extra."""
    roots = Counter(n[: n.rfind("/") + 1] for n in files if n.rpartition("/")[2] in manifest.TAGS)
    if not roots:
        inner = _zips(name for name in files if not is_litter(name))
        advice = f" Unzip it once, and name {inner[0][:200]!a} from inside." if inner else ""
        raise NotABundle(f"{path} is not a bundle: it has no {manifest.DECLARATION}.{advice}")
    ((root, _),) = roots.most_common(1)
    names = {n: n.removeprefix(root) if n.startswith(root) else f"../{n}" for n in files}
    return {names[name]: replace(entry, path=names[name]) for name, entry in files.items()}


def _zips(names: Iterable[str]) -> list[str]:
    return sorted(name for name in names if name.lower().endswith(".zip"))
