"""Images in a request, and the proof that a server shows them to its model."""

import base64
import io
from typing import TYPE_CHECKING

from sealbench.base.errors import InputError
from sealbench.base.faults import Fault, fault
from sealbench.base.storage import Record
from sealbench.base.text import quote
from sealbench.endpoint.reply import Reply
from sealbench.suites.dialogue import Probe, Turn
from sealbench.suites.facts import Option

if TYPE_CHECKING:
    from PIL.Image import Image

IMAGE_URL = Option(
    "Upstream puts a space in an image's data URL, which llama-server cannot read.",
    "upstream",
    ("upstream", "standard"),
    changes_request=True,
)
PROBE_QUESTION = "What colour fills this image? Answer with one English word."


def encoded(image: "Image") -> str:
    buffer = io.BytesIO()
    image.save(buffer, format="PNG")
    return base64.b64encode(buffer.getvalue()).decode()


def reencoded(data: bytes, name: str) -> str:
    """As upstream sends a file: decoded, saved as PNG, and in base64."""
    from PIL import Image

    try:
        return encoded(Image.open(io.BytesIO(data), formats=["PNG", "JPEG", "WEBP", "GIF"]))
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise InputError(
            f"{name} is no whole PNG image. If it is a Git LFS pointer, run: git lfs pull"
        ) from error


def user_shows(text: str, images: list[str], url_style: str) -> Record:
    start = "data:image/png;base64," + " " * (url_style == "upstream")
    shown = [{"type": "image_url", "image_url": {"url": start + image}} for image in images]
    return {"role": "user", "content": [{"type": "text", "text": text}, *shown]}


def image_probe(url_style: str) -> Probe:
    """Some servers drop an image without a word, so the model has to say what it shows."""
    from PIL import Image

    square = encoded(Image.new("RGB", (224, 224), (0, 170, 0)))
    turn = Turn([user_shows(PROBE_QUESTION, [square], url_style)])
    return Probe("image", turn, _saw_green, "the model is shown images", "no_images")


def _saw_green(reply: Reply) -> Fault | None:
    if "green" in (reply.content or "").lower():
        return None
    return fault("no_images", f"Shown a green square, it said {quote(reply.content or '')}.")
