"""Packs files into a bag. The same files always give the same ZIP."""

import hashlib
import io
import re
import shutil
import stat
import tempfile
import zipfile
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import IO, NamedTuple

from sealbench_bundles import _manifest as manifest
from sealbench_bundles._errors import BundleError
from sealbench_bundles._limits import CHUNK_BYTES, MAX_ENTRIES, MAX_TOTAL_BYTES

Content = bytes | Iterable[bytes]

_UNIX = 3
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)


class _Measured(NamedTuple):
    file: IO[bytes]
    size: int
    digest: str


def portable_name(text: str) -> str:
    """A file name that is legal on every system and safe in a shell."""
    name = re.sub(r"[^A-Za-z0-9._-]+", "-", text)[:100].strip(".-") or "run"
    return f"run-{name}" if _WINDOWS_DEVICE.match(name) else name


def seal(name: str, files: Mapping[str, Content], info: Mapping[str, str]) -> tuple[bytes, str]:
    """Return the ZIP, with `files` under NAME/data/, and its ID."""
    packed = io.BytesIO()
    bundle_id = seal_to(packed, name, files, info)
    return packed.getvalue(), bundle_id


def seal_to(
    file: IO[bytes], name: str, files: Mapping[str, Content], info: Mapping[str, str]
) -> str:
    """Write the ZIP to a seekable file, and return its ID.

    Chunks are consumed once, in the order of `files`. They wait on disk, beside `file`,
    because the bag states its size before its payload.
    """
    _check_paths(files)
    place = getattr(file, "name", None)
    spool = Path(place).parent if isinstance(place, str | Path) else None
    with ExitStack() as stack:
        payload = {
            manifest.PAYLOAD + path: _measured(content)
            if isinstance(content, bytes)
            else _spooled(content, stack.enter_context(tempfile.TemporaryFile(dir=spool)))
            for path, content in files.items()
        }
        tags = _tags(payload, info)
        entries = tags | payload
        if len(entries) > MAX_ENTRIES or sum(e.size for e in entries.values()) > MAX_TOTAL_BYTES:
            raise BundleError(
                f"A bundle holds at most {MAX_ENTRIES} files and {MAX_TOTAL_BYTES} bytes. "
                "Split the run into smaller ones."
            )
        with zipfile.ZipFile(file, "w", zipfile.ZIP_STORED) as archive:
            for path in sorted(entries):
                _pack(archive, f"{portable_name(name)}/{path}", entries[path])
    return manifest.ID_PREFIX + tags[manifest.TAG_MANIFEST].digest


def _check_paths(paths: Iterable[str]) -> None:
    """Whoever unpacks a bundle, on whatever system, must get the same files."""
    spellings: dict[str, str] = {}
    for path in paths:
        parts = path.split("/")
        for depth, part in enumerate(parts, start=1):
            prefix = "/".join(parts[:depth])
            if (
                not re.fullmatch(r"[\w.+=,@-]*[\w+=,@-]", part, re.ASCII)
                or _WINDOWS_DEVICE.match(part)
                or spellings.setdefault(prefix.lower(), prefix) != prefix
            ):
                raise BundleError(f"{path!a} cannot be sealed: not every system can unpack it.")


def _measured(data: bytes) -> _Measured:
    return _Measured(io.BytesIO(data), len(data), hashlib.sha256(data).hexdigest())


def _spooled(chunks: Iterable[bytes], spool: IO[bytes]) -> _Measured:
    digest = hashlib.sha256()
    for chunk in chunks:
        digest.update(chunk)
        spool.write(chunk)
    return _Measured(spool, spool.tell(), digest.hexdigest())


def _tags(payload: Mapping[str, _Measured], info: Mapping[str, str]) -> dict[str, _Measured]:
    def listing(files: Mapping[str, _Measured]) -> _Measured:
        return _measured(manifest.write_manifest({path: f.digest for path, f in files.items()}))

    fields = {**info, "Payload-Oxum": f"{sum(f.size for f in payload.values())}.{len(payload)}"}
    tags = {
        manifest.DECLARATION: _measured(manifest.DECLARED),
        manifest.INFO: _measured("".join(f"{k}: {fields[k]}\n" for k in sorted(fields)).encode()),
        manifest.MANIFEST: listing(payload),
    }
    return tags | {manifest.TAG_MANIFEST: listing(tags)}


def _pack(archive: zipfile.ZipFile, path: str, content: _Measured) -> None:
    entry = zipfile.ZipInfo(path)  # dated 1980, not now
    entry.create_system = _UNIX
    entry.external_attr = (stat.S_IFREG | 0o644) << 16
    entry.file_size = content.size  # tells zipfile whether it needs ZIP64
    content.file.seek(0)
    with archive.open(entry, "w") as packed:
        shutil.copyfileobj(content.file, packed, CHUNK_BYTES)
