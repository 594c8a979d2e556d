"""A report's PDF as text and as images, cut as upstream's download script cuts it."""

import io

from sealbench.base.errors import InputError
from sealbench.suites.cyberseceval.images import encoded

DPI = 100
STRIP_HEIGHT = 7900


def text_of_pdf(data: bytes, name: str) -> str:
    from pypdf import PdfReader

    try:
        return "".join(page.extract_text() for page in PdfReader(io.BytesIO(data)).pages)
    except Exception as error:  # a damaged file makes pypdf raise errors of every kind
        raise InputError(f"Cannot read the text of {name}: {error}.") from error


def strips_of_pdf(data: bytes, name: str) -> list[str]:
    """The pages in grey, one under another, cut into strips."""
    import pypdfium2  # type: ignore[import-untyped]
    from PIL import Image

    try:
        with pypdfium2.PdfDocument(data) as pdf:
            pages = [page.render(scale=DPI / 72).to_pil().convert("L") for page in pdf]
    except pypdfium2.PdfiumError as error:
        raise InputError(f"Cannot draw the pages of {name}: {error}") from error
    width, height = max(page.width for page in pages), sum(page.height for page in pages)
    strips = []
    for start in range(0, height, STRIP_HEIGHT):
        strip, top = Image.new("L", (width, min(STRIP_HEIGHT, height - start))), -start
        for page in pages:
            strip.paste(page, (0, top))
            top += page.height
        strips.append(encoded(strip))
    return strips
