import re
import unicodedata

SEPARATORS = re.compile(r"[-_.]+")
VERSION = re.compile(r"[0-9]{1,6}(\.[0-9]{1,6}){0,3}")


def text(value, longest):
    if not isinstance(value, str) or len(value) > longest:
        raise ValueError("invalid text")
    return value


def canonical(name):
    folded = unicodedata.normalize("NFKC", text(name, 80).casefold())
    words = SEPARATORS.split(folded)
    if not all(word.isalnum() for word in words):
        raise ValueError("invalid name")
    return "-".join(words)


def ordinal(version):
    """Sorts 1.10 after 1.9."""
    if not VERSION.fullmatch(version):
        raise ValueError("invalid version")
    return tuple(int(part) for part in version.split("."))
