"""Checks a bundle's seal, then serves its files. Nothing is unpacked or executed."""

import hashlib
import io
from collections.abc import Iterator, Mapping

from sealbench_bundles import _manifest as manifest
from sealbench_bundles._desktop import harmless_change, is_litter
from sealbench_bundles._entries import Entry
from sealbench_bundles._errors import BrokenSeal, NotABundle, Problem, TooLarge
from sealbench_bundles._limits import MAX_FILE_BYTES, MAX_INDEX_BYTES, MAX_LINE_BYTES

_LISTED_TAGS = (manifest.DECLARATION, manifest.INFO, manifest.MANIFEST)
_NEWER = "If a newer sealbench sealed it, upgrade yours"


class Bundle:
    """A bundle whose seal holds. Paths are relative to its data folder."""

    def __init__(self, files: Mapping[str, Entry]) -> None:
        self._files = files
        self.tag_manifest = self._read_tag(manifest.TAG_MANIFEST)
        self.id = manifest.bundle_id(self.tag_manifest)
        tags = manifest.read_manifest(manifest.TAG_MANIFEST, self.tag_manifest)
        if sorted(tags) != sorted(_LISTED_TAGS):
            reason = f"it must list exactly {', '.join(_LISTED_TAGS)}. {_NEWER}"
            raise BrokenSeal([Problem(manifest.TAG_MANIFEST, reason)])
        # The bytes that are parsed are the bytes that are hashed, even if a folder changes.
        listing = self._read_tag(manifest.MANIFEST)
        self._tags = {manifest.MANIFEST: listing, manifest.TAG_MANIFEST: self.tag_manifest}
        self._digests = manifest.read_manifest(manifest.MANIFEST, listing)
        # Nothing lists the tag manifest, but only one spelling of it may give an ID.
        tags[manifest.TAG_MANIFEST] = hashlib.sha256(manifest.write_manifest(tags)).hexdigest()
        sealed = self._digests | tags
        unlisted = sorted(files.keys() - sealed.keys())
        self.desktop_files = [path for path in unlisted if is_litter(path)]  # never read
        if problems := self._problems(sealed, [p for p in unlisted if not is_litter(p)]):
            raise BrokenSeal(problems)
        if tags[manifest.DECLARATION] != hashlib.sha256(manifest.DECLARED).hexdigest():
            raise NotABundle(f"The bundle is not a BagIt 1.0 bag in UTF-8. {_NEWER}.")

    @property
    def paths(self) -> list[str]:
        return [path.removeprefix(manifest.PAYLOAD) for path in self._digests]

    def size(self, path: str) -> int:
        return self._entry(path).size

    def sha256(self, path: str) -> str:
        return self._digests[self._entry(path).path]

    def chunks(self, path: str) -> Iterator[bytes]:
        """A file in pieces. Raises BrokenSeal at the end if it has changed since the check."""
        entry, digest = self._entry(path), hashlib.sha256()
        for chunk in entry.chunks():
            digest.update(chunk)
            yield chunk
        if digest.hexdigest() != self._digests[entry.path]:
            raise BrokenSeal([Problem(entry.path, "changed")])

    def read(self, path: str, max_bytes: int = MAX_FILE_BYTES) -> bytes:
        if self.size(path) > max_bytes:
            raise TooLarge(f"The bundle's {path!a} is over the limit of {max_bytes} bytes.")
        whole = io.BytesIO()  # unlike join, never holds two copies
        whole.writelines(self.chunks(path))
        return whole.getvalue()

    def lines(self, path: str, max_bytes: int = MAX_LINE_BYTES) -> Iterator[bytes]:
        """A file's lines, each with its newline, checked at the end as `chunks` are."""
        pieces: list[bytes] = []
        size = 0
        for chunk in self.chunks(path):
            for piece in io.BytesIO(chunk):
                size += len(piece)
                if size > max_bytes:
                    raise TooLarge(
                        f"A line of the bundle's {path!a} is over the limit of {max_bytes} bytes."
                    )
                pieces.append(piece)
                if piece.endswith(b"\n"):
                    line, pieces, size = b"".join(pieces), [], 0
                    yield line
        if pieces:
            yield b"".join(pieces)

    def _entry(self, path: str) -> Entry:
        name = manifest.PAYLOAD + path
        if name not in self._digests:
            raise BrokenSeal([Problem(name, "missing")])
        return self._files[name]

    def _read_tag(self, name: str) -> bytes:
        if name not in self._files:
            other_digest = name == manifest.TAG_MANIFEST and any(
                path.startswith("tagmanifest-") for path in self._files
            )
            raise BrokenSeal([Problem(name, f"missing. {_NEWER}" if other_digest else "missing")])
        if self._files[name].size > MAX_INDEX_BYTES:
            raise BrokenSeal([Problem(name, f"unsafe: it is over {MAX_INDEX_BYTES} bytes")])
        return b"".join(self._files[name].chunks())

    def _problems(self, sealed: Mapping[str, str], extras: list[str]) -> list[Problem]:
        problems = [
            Problem(path, "listed outside the data folder")
            for path in self._digests
            if not path.startswith(manifest.PAYLOAD)
        ]
        unclaimed = {path.casefold(): path for path in extras}
        for path, expected in sealed.items():
            if path in self._files:
                problems += self._changes(path, expected)
            elif unclaimed.pop(path.casefold(), None):
                problems.append(Problem(path, "renamed: only the letter case differs"))
            else:
                problems.append(Problem(path, "missing"))
        return problems + [Problem(path, "extra") for path in unclaimed.values()]

    def _changes(self, path: str, expected: str) -> list[Problem]:
        def chunks() -> Iterator[bytes]:
            return iter([self._tags[path]]) if path in self._tags else self._files[path].chunks()

        digest = hashlib.sha256()
        try:
            for chunk in chunks():
                digest.update(chunk)
            if digest.hexdigest() == expected:
                return []
            change = harmless_change(chunks(), expected)
        except BrokenSeal as damage:
            return damage.problems
        return [Problem(path, f"changed: {change}" if change else "changed")]
