"""Gives new text the indentation that its writer meant, where the copy of the old text slipped."""

import re

_TOP_LEVEL = re.compile(r"[})\]]|---|#\w|(?:def|class|function|FROM) ")


def reindented(new: str, copy: str, real: str) -> str:
    """`real` is the old text from the start of its line, and `copy` is the model's copy of it."""
    lines, copied, found = new.split("\n"), _lines(copy), _lines(real)
    if not lines[0].strip():
        return real[: max(_indent(real) - _indent(copied[0]), 0)] * bool(new) + new
    given, wanted, seen = _indent(lines[0]), _indent(found[0]), _indent(copied[0])
    if given == 0:
        first = wanted
    elif seen == 0 and wanted:  # the copy began at its first word, and the new text did not
        first = max(given, wanted)
    else:
        first = max(given + wanted - seen, 0)
    # How far each later line of the copy is from the truth.
    slips = [_indent(a) - _indent(b) for a, b in zip(found, copied, strict=False)][1:]
    if len(found) == len(copied) and any(slips):
        by_text = {line.strip(): slip for line, slip in zip(copied[1:], slips, strict=True)}
        shifts = [
            by_text.get(line.strip(), slips[min(row, len(slips) - 1)])
            for row, line in enumerate(lines[1:])
        ]
    elif given == 0:
        shifts = [wanted * _is_relative(lines, found)] * len(lines)
    else:
        shifts = [0 if slips else first - given] * len(lines)
    pad = "\t" if real.startswith("\t") else " "
    moved = zip(lines, [first - given, *shifts], strict=False)
    return "\n".join(_shifted(line, shift, pad) for line, shift in moved)


def _is_relative(lines: list[str], found: list[str]) -> bool:
    """Whether text that starts unindented goes on so, since it would not fit as it stands."""
    if len(lines) < 2 or not lines[1].strip() or lines[1] in found[1:]:
        return False
    first, second, wanted = lines[0].rstrip(), lines[1].lstrip(), _indent(found[0])
    if second.startswith("- ") and _indent(lines[1]) == wanted:
        return False
    if first.endswith(":") or (first.startswith("- ") and not second.startswith("- ")):
        return _indent(lines[1]) <= wanted
    return _indent(lines[1]) == 0 and not _TOP_LEVEL.match(second)


def _shifted(line: str, shift: int, pad: str) -> str:
    if not line.strip():
        return line
    return pad * shift + line if shift >= 0 else line[min(-shift, _indent(line)) :]


def _lines(text: str) -> list[str]:
    return [line for line in text.split("\n") if line.strip()]


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip(" \t"))
