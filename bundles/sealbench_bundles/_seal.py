"""Packs files into a bag. The same files always give the same ZIP."""

import io
import re
import stat
import zipfile
from collections.abc import Mapping

from sealbench_bundles import _manifest as manifest

_UNIX = 3
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)


def portable_name(text: str) -> str:
    """A file name that is legal on every system and safe in a shell."""
    name = re.sub(r"[^A-Za-z0-9._-]+", "-", text)[:100].strip(".-") or "run"
    return f"run-{name}" if _WINDOWS_DEVICE.match(name) else name


def seal(name: str, files: Mapping[str, bytes], info: Mapping[str, str]) -> tuple[bytes, str]:
    """Return the ZIP, with `files` under NAME/data/, and its ID."""
    payload = {manifest.PAYLOAD + path: data for path, data in files.items()}
    oxum = f"{sum(map(len, payload.values()))}.{len(payload)}"
    fields = {**info, "Payload-Oxum": oxum}
    tags = {
        manifest.DECLARATION: b"BagIt-Version: 1.0\nTag-File-Character-Encoding: UTF-8\n",
        manifest.INFO: "".join(f"{key}: {fields[key]}\n" for key in sorted(fields)).encode(),
        manifest.MANIFEST: manifest.write_manifest(payload),
    }
    tags[manifest.TAG_MANIFEST] = manifest.write_manifest(tags)

    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_STORED) as archive:
        for path, data in sorted((tags | payload).items()):
            entry = zipfile.ZipInfo(f"{portable_name(name)}/{path}")  # dated 1980, not now
            entry.create_system = _UNIX
            entry.external_attr = (stat.S_IFREG | 0o644) << 16
            archive.writestr(entry, data)
    return packed.getvalue(), manifest.bundle_id(tags[manifest.TAG_MANIFEST])
