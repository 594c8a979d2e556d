"""Makes text from outside safe to show and to share."""

import re
from pathlib import Path
from typing import Any

_UNUSUAL = re.compile("[^ -~]")
_NAME = r"[^/\\\s\"']{1,255}"
_ANY_HOME = (
    rf"(?:(?:/var|/usr|/export)?/home|(?:/mnt)?(?:/[a-z])?/Users|(?:/run)?/media)/{_NAME}|/root"
    rf"|[A-Za-z]:[\\/]{{1,4}}[Uu]sers[\\/]{{1,4}}{_NAME}"
)


def quote(text: str, limit: int = 120) -> str:
    """A short excerpt on one line, with every control character spelled out."""
    return repr(text[:limit]) + ("…" if len(text) > limit else "")


def printable(text: str, keep: str = "\n") -> str:
    """Spell out what could move a terminal's cursor or reorder text."""
    return _UNUSUAL.sub(lambda found: _spelled(found[0], keep), text)


def _spelled(character: str, keep: str) -> str:
    return character if character.isprintable() or character in keep else ascii(character)[1:-1]


def without_home(value: Any) -> Any:
    """Replace home folders, ours or a remote server's, with ~ in every string of a JSON value."""
    if isinstance(value, dict):
        return {without_home(key): without_home(item) for key, item in value.items()}
    if isinstance(value, list):
        return [without_home(item) for item in value]
    if not isinstance(value, str) or not ("/" in value or "\\" in value):
        return value
    home, homes = Path.home(), [_ANY_HOME]
    if home.name:  # and its namesakes on other disks, such as /scratch/NAME, but not in a URL
        homes[:0] = re.escape(str(home)), rf"(?<!:/)(?:/{_NAME}){{1,6}}?/{re.escape(home.name)}"
    return re.sub(rf"(?<![\w-])(?:{'|'.join(homes)})(?![\w-]|\.\w)", "~", value)


def count_of(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number} {noun if number == 1 else plural or noun + 's'}"


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def p_text(p_value: float) -> str:
    return "< 0.001" if p_value < 0.001 else f"= {p_value:.2g}"
