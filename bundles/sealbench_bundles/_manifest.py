"""The tag files of a BagIt 1.0 bag (RFC 8493)."""

import hashlib
import re
from collections.abc import Mapping

from sealbench_bundles._errors import BrokenSeal, Problem

DECLARATION = "bagit.txt"
INFO = "bag-info.txt"
MANIFEST = "manifest-sha256.txt"
TAG_MANIFEST = "tagmanifest-sha256.txt"
PAYLOAD = "data/"

_LINE = re.compile(rb"([0-9a-f]{64})  ([!-~]+)")


def sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def bundle_id(tag_manifest: bytes) -> str:
    """Covers every path and digest, through the manifests."""
    return f"sha256:{sha256(tag_manifest)}"


def write_manifest(files: Mapping[str, bytes]) -> bytes:
    """Two spaces between digest and path, so that `sha256sum -c` reads it too."""
    return "".join(f"{sha256(files[path])}  {path}\n" for path in sorted(files)).encode()


def read_manifest(name: str, text: bytes) -> dict[str, str]:
    digests: dict[str, str] = {}
    for number, line in enumerate(text.splitlines(), start=1):
        match = _LINE.fullmatch(line)
        if match is None or match[2].decode() in digests:
            raise BrokenSeal([Problem(name, f"line {number} is malformed or repeats a path")])
        digests[match[2].decode()] = match[1].decode()
    return digests
