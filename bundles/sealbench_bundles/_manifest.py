"""The tag files of a BagIt 1.0 bag (RFC 8493)."""

import hashlib
import re
from collections.abc import Mapping

from sealbench_bundles._errors import BrokenSeal, Problem

DECLARATION = "bagit.txt"
INFO = "bag-info.txt"
MANIFEST = "manifest-sha256.txt"
TAG_MANIFEST = "tagmanifest-sha256.txt"
TAGS = (DECLARATION, INFO, MANIFEST, TAG_MANIFEST)
PAYLOAD = "data/"

DECLARED = b"BagIt-Version: 1.0\nTag-File-Character-Encoding: UTF-8\n"
ID_PREFIX = "sha256:"

_LINE = re.compile(rb"([0-9a-f]{64})  ([!-~]+)")


def bundle_id(tag_manifest: bytes) -> str:
    """Covers every path and digest, through the manifests."""
    return ID_PREFIX + hashlib.sha256(tag_manifest).hexdigest()


def write_manifest(digests: Mapping[str, str]) -> bytes:
    """Two spaces between digest and path, so that `sha256sum -c` reads it too."""
    return "".join(f"{digests[path]}  {path}\n" for path in sorted(digests)).encode()


def read_manifest(name: str, text: bytes) -> dict[str, str]:
    """Forgives what an editor does, so that the check can name it."""
    digests: dict[str, str] = {}
    for number, line in enumerate(text.removeprefix(b"\xef\xbb\xbf").splitlines(), start=1):
        match = _LINE.fullmatch(line)
        if match is None or match[2].decode() in digests:
            raise BrokenSeal([Problem(name, f"line {number} is malformed or repeats a path")])
        digests[match[2].decode()] = match[1].decode()
    return digests
