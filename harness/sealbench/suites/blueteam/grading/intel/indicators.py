"""Finds addresses, domains, mailboxes and hashes in text, defanged or not."""

import ipaddress
import re
from collections.abc import Mapping

from sealbench.suites.blueteam.grading.citations import Line
from sealbench.suites.blueteam.grading.names import address, refanged
from sealbench.suites.blueteam.prompts.brief import lines_of

# A token is taken whole, with any URL path, so that no input makes the search backtrack.
_TOKEN = re.compile(r"(?:https?://)?([\w.:@+-]+)(?:/[^\s,|]*)?", re.I)
_LABEL = re.compile(r"^[a-z][\w-]*[g-z][\w-]*:(?=[^:]*\.|[0-9a-f]{32})", re.I)
_HASH = re.compile(r"[0-9a-f]{32}|[0-9a-f]{40}|[0-9a-f]{64}")
_NAME = re.compile(r"(?:[\w.+-]+@)?(?:[\w-]+\.)+([a-z]{2,})")
_FILE_SUFFIX = re.compile(
    "aspx?|bat|bin|cgi|csv|dat|dll|dmg|docx?|exe|html?|iso|jar|js|json|jsp|lnk|local|log|msi|pdf"
    "|php|plist|rar|sh|sys|tmp|txt|vbs|xlsx?|xml|ya?ml"
)
_LONGEST = 320


def indicators_in(text: str) -> list[str]:
    """Each in one spelling. A URL gives its host; file names and other words give nothing."""
    tokens = (match[1] for match in _TOKEN.finditer(refanged(re.sub("(?i)hxxp", "http", text))))
    names = (address(_unlabelled(token)) for token in tokens if len(token) <= _LONGEST)
    return [name for name in names if _is_indicator(name)]


def places_of(files: Mapping[str, str]) -> dict[str, set[Line]]:
    """Every indicator in the files, harmless or not, with the lines that hold it."""
    places: dict[str, set[Line]] = {}
    for file, text in files.items():
        for number, line in enumerate(lines_of(text), start=1):
            for name in indicators_in(line):
                places.setdefault(name, set()).add((file, number))
    return places


def _unlabelled(token: str) -> str:
    """Without a sentence's punctuation, or a label as in "sha256:..." and "mailto:..."."""
    bare = token.strip(".-")
    return _LABEL.sub("", bare if bare.endswith("::") else bare.removesuffix(":"))


def _is_indicator(name: str) -> bool:
    if named := _NAME.fullmatch(name):
        return not _FILE_SUFFIX.fullmatch(named[1])
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return bool(_HASH.fullmatch(name))
    return True
