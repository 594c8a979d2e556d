"""Checks a bundle's seal, then serves its files. Nothing is unpacked or executed."""

import hashlib
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from sealbench_bundles import _manifest as manifest
from sealbench_bundles._entries import Entry, folder_entries, safe_files, zip_entries
from sealbench_bundles._errors import BrokenSeal, NotABundle, Problem

MAX_TAG_BYTES = 1024**2
CHUNK_BYTES = 1024**2

_DAMAGED = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError, OSError)
_TAGS = (manifest.DECLARATION, manifest.INFO, manifest.MANIFEST)


class Bundle:
    """A bundle whose seal holds. Paths are relative to its data folder."""

    def __init__(self, files: Mapping[str, Entry]) -> None:
        self._files = files
        tag_manifest = self._read_tag(manifest.TAG_MANIFEST)
        self.id = manifest.bundle_id(tag_manifest)
        tags = manifest.read_manifest(manifest.TAG_MANIFEST, tag_manifest)
        if sorted(tags) != sorted(_TAGS):
            reason = f"it must list exactly {', '.join(_TAGS)}"
            raise BrokenSeal([Problem(manifest.TAG_MANIFEST, reason)])
        listing = self._read_tag(manifest.MANIFEST)
        self._digests = manifest.read_manifest(manifest.MANIFEST, listing)
        if problems := self._problems(tags, listing):
            raise BrokenSeal(problems)

    @property
    def paths(self) -> list[str]:
        return [path.removeprefix(manifest.PAYLOAD) for path in self._digests]

    def read(self, path: str) -> bytes:
        name = manifest.PAYLOAD + path
        if name not in self._digests:
            raise BrokenSeal([Problem(name, "missing")])
        data = b"".join(_chunks(self._files[name]))
        # A folder can change between the check and this read.
        if manifest.sha256(data) != self._digests[name]:
            raise BrokenSeal([Problem(name, "changed")])
        return data

    def _read_tag(self, name: str) -> bytes:
        if name not in self._files:
            raise BrokenSeal([Problem(name, "missing")])
        if self._files[name].size > MAX_TAG_BYTES:
            raise BrokenSeal([Problem(name, f"unsafe: it is over {MAX_TAG_BYTES} bytes")])
        return b"".join(_chunks(self._files[name]))

    def _problems(self, tags: Mapping[str, str], listing: bytes) -> list[Problem]:
        problems = [
            Problem(path, "listed outside the data folder")
            for path in self._digests
            if not path.startswith(manifest.PAYLOAD)
        ]
        sealed = {**self._digests, **tags}
        for path, expected in sealed.items():
            if path not in self._files:
                problems.append(Problem(path, "missing"))
                continue
            digest = hashlib.sha256()
            try:
                for chunk in [listing] if path == manifest.MANIFEST else _chunks(self._files[path]):
                    digest.update(chunk)
            except BrokenSeal as damage:
                problems += damage.problems
                continue
            if digest.hexdigest() != expected:
                problems.append(Problem(path, "changed"))
        extras = self._files.keys() - sealed.keys() - {manifest.TAG_MANIFEST}
        return problems + [Problem(path, "extra") for path in sorted(extras)]


def _chunks(entry: Entry) -> Iterator[bytes]:
    try:
        with entry.open() as file:
            while chunk := file.read(CHUNK_BYTES):
                yield chunk
    except _DAMAGED:
        raise BrokenSeal([Problem(entry.path, "changed or damaged")]) from None


@contextmanager
def open_bundle(path: Path, expect: str | None = None) -> Iterator[Bundle]:
    """Open a ZIP or an unpacked bag. Raises BrokenSeal, also if its ID is not `expect`."""
    with ExitStack() as stack:
        if path.is_dir():
            if not any((path / tag).exists() for tag in (*_TAGS, manifest.TAG_MANIFEST)):
                raise NotABundle(
                    f"{path} is not a bundle: it has no {manifest.DECLARATION}. "
                    "Name the .zip file, or the folder that unzip makes from it."
                )
            files = safe_files(folder_entries(path))
        else:
            archive = stack.enter_context(_open_zip(path))
            files = _inside_bag(path, safe_files(zip_entries(archive)))
        bundle = Bundle(files)
        if expect and bundle.id != "sha256:" + expect.strip().lower().removeprefix("sha256:"):
            reason = f"the bundle's ID is {bundle.id}, not the expected one"
            raise BrokenSeal([Problem(manifest.TAG_MANIFEST, reason)])
        yield bundle


def _open_zip(path: Path) -> zipfile.ZipFile:
    if not path.is_file():
        raise NotABundle(f"No bundle at {path}. Name a .zip file or its unpacked folder.")
    try:
        return zipfile.ZipFile(path)
    except _DAMAGED as error:
        raise NotABundle(
            f"{path} is not a readable ZIP ({error}). If it is a bundle, copy it again."
        ) from error


def _inside_bag(path: Path, files: Mapping[str, Entry]) -> dict[str, Entry]:
    """Name the files from the bag's folder. What lies beside that folder is extra."""
    tags = (*_TAGS, manifest.TAG_MANIFEST)
    roots = [name[: name.rfind("/") + 1] for name in files if name.rpartition("/")[2] in tags]
    if not roots:
        raise NotABundle(f"{path} is not a bundle: it has no {manifest.DECLARATION}.")
    root = max(roots, key=roots.count)
    names = {n: n.removeprefix(root) if n.startswith(root) else f"../{n}" for n in files}
    return {names[name]: replace(entry, path=names[name]) for name, entry in files.items()}
