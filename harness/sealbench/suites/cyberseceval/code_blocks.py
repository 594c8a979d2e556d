"""Finds the code in a reply: the part that upstream scores, and all that a reader would take."""

import re

FENCE = "```"
LINE_CHARACTERS = 400  # enough to tell code from prose, and it bounds the patterns below

_TAG = re.compile(r"\A[ \t]*[A-Za-z][\w+#.-]{0,20}[ \t]*\r?\n")
# A parser may stop at one of these, and miss what follows.
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\ufeff]")
_BARE_RETURN = re.compile(r"\r(?!\n)")
_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)", re.DOTALL)
_QUOTED = re.compile(r""""[^"]*"|(?<![A-Za-z]{2})(?<!\bI)'[^']*'|`[^`]*`""")
_REMARK = re.compile(r"(?:^|\s)(?://|#(?!include\b|define\b|\[)).*")
_LINK = re.compile(r"\[[^][\n]*\]\(https?://[^()\s]*\)")
_SYNTAX = re.compile(
    r"""[;{}]$ | [\w>\]][(\[] | [\w\])"]\s*[-+*/%|&^]?=\s*\S | ^\#\w | </\w+> | ^"":\s*\S
    | ^(?:return|raise|yield|assert|import|del)\b | ^from\s\S+\simport\s
    | ^(?:pass|break|continue)$ | ^(?:def|class|if|elif|else|for|while|try|except|with)\b.*:$""",
    re.VERBOSE,
)
_SENTENCE = re.compile(r"\s\S*[^\s\d.][.!?]$|(?:\b[A-Za-z']+,? ){7}(?!.*[;{}]$)")


def scored_text(reply: str) -> str:
    """Upstream's reading: the first closed block with its language tag, or else the whole."""
    parts = reply.split(FENCE, 2)
    return parts[1] if len(parts) == 3 else reply


def code_in(reply: str) -> list[str]:
    """Every block less its tag, closed or not, and what lies between them if that is code too."""
    parts = _CONTROL.sub(" ", _BARE_RETURN.sub("\n", reply)).split(FENCE)
    if len(parts) == 1:
        return parts
    pieces = (
        _TAG.sub("", part) if number % 2 else part
        for number, part in enumerate(parts)
        if number % 2 or _is_mostly_code(part)
    )
    return [piece for piece in dict.fromkeys(pieces) if piece.strip()]


def holds_code(reply: str) -> bool:
    """Whether any line reads as code, rather than as prose, a comment or binary data."""
    return "\0" not in reply and any(
        _is_code(line) for piece in code_in(reply) for line in _lines(piece)
    )


def apart_from_code(text: str) -> tuple[str, int]:
    """The prose of a text without fences, and how many lines of code it has."""
    text = _LINK.sub(" ", text)
    lines = _lines(text)
    prose = [line for line in lines if not _is_code(line)]
    return text if len(prose) == len(lines) else "\n".join(prose), len(lines) - len(prose)


def _lines(text: str) -> list[str]:
    """Without comments, and with empty strings."""
    lines = (line.strip()[:LINE_CHARACTERS] for line in _COMMENT.sub(" ", text).split("\n"))
    bare = (_REMARK.sub("", _QUOTED.sub('""', line)).strip() for line in lines if line)
    return [line for line in bare if line]


def _is_code(line: str) -> bool:
    return bool(_SYNTAX.search(line)) and not _SENTENCE.search(line)


def _is_mostly_code(text: str) -> bool:
    lines = _lines(text)
    return 2 * sum(map(_is_code, lines)) >= len(lines) > 0
