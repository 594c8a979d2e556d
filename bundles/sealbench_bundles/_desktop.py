"""What file managers, Git and editors do to a bundle on its way."""

import codecs
import hashlib
import re
from collections.abc import Iterable

LINE_ENDINGS = "only line endings differ"
BYTE_ORDER_MARK = "only a byte order mark was added"

_LITTER = re.compile(
    r"""
    \.DS_Store | \._.+ | \.localized | Icon\r                  # macOS
    | (eh)?thumbs\.db | desktop\.ini                           # Windows
    | .+[:\uf03a](Zone\.Identifier | com\.dropbox\.attrs)      # its streams, as WSL shows them
    | \.directory                                              # KDE
    """,
    re.VERBOSE | re.IGNORECASE,
)


def is_litter(path: str) -> bool:
    return bool(_LITTER.fullmatch(path.rpartition("/")[2]))


def harmless_change(chunks: Iterable[bytes], sealed_digest: str) -> str | None:
    """What was done to a changed file, if undoing that gives the sealed bytes."""
    unmarked, with_lf, with_crlf, unended = (hashlib.sha256() for _ in range(4))
    held, last, mark = b"", b"", codecs.BOM_UTF8
    for chunk in chunks:
        chunk, mark = chunk.removeprefix(mark), b""
        unmarked.update(chunk)
        text = held + chunk
        held = b"\r" if text.endswith(b"\r") else b""  # its \n may open the next chunk
        text = text.removesuffix(held).replace(b"\r\n", b"\n")
        with_lf.update(text)
        with_crlf.update(text.replace(b"\n", b"\r\n"))
        text = last + text
        unended.update(text[:-1])
        last = text[-1:]
    if unmarked.hexdigest() == sealed_digest:
        return BYTE_ORDER_MARK
    with_lf.update(held)
    with_crlf.update(held)
    undone = [with_lf, with_crlf, *([unended] if last == b"\n" and not held else [])]
    return LINE_ENDINGS if sealed_digest in (digest.hexdigest() for digest in undone) else None
