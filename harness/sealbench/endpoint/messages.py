"""The messages of a chat request."""

import base64
import re
import struct
from collections.abc import Sequence

from sealbench.base.storage import Record, dig

_PNG_START = re.compile(r"data:image/png;base64, ?([A-Za-z0-9+/]{32})")


def user_says(text: str) -> Record:
    return {"role": "user", "content": text}


def system_says(text: str) -> Record:
    return {"role": "system", "content": text}


def text_of(messages: Sequence[Record]) -> str:
    """Join the text of the messages, leaving out images."""
    contents = (message.get("content") or "" for message in messages)
    return "".join(
        content if isinstance(content, str) else "".join(part.get("text", "") for part in content)
        for content in contents
    )


def images_in(messages: Sequence[Record]) -> list[str]:
    """List the URL of each image in the messages."""
    contents = (message.get("content") for message in messages)
    parts = (part for content in contents if isinstance(content, list) for part in content)
    return [url for part in parts if (url := dig(part, str, "image_url", "url"))]


def png_pixels(url: str) -> int:
    """Read the size of the PNG image in a data URL from its header. 0 for any other."""
    if not (start := _PNG_START.match(url)):
        return 0
    width, height = struct.unpack(">II", base64.b64decode(start[1])[16:])
    return int(width * height)
