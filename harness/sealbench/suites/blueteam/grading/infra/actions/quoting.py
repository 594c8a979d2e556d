"""Which variables a shell script quotes wrongly."""

import re
from collections import Counter

from sealbench.suites.blueteam.grading.infra.bounds import spend

_VARIABLE = r"\$\{?(?P<name>[A-Za-z_]\w*+)"
_SHARED = rf"\$\{{\{{[^{{}}]*+\}}\}}|(?P<opens>\$?\()|(?P<quote>\")|{_VARIABLE}"
_IN_QUOTES = re.compile(rf"(?P<literal>\\\$\{{?\w++)|\\.|\(|{_SHARED}", re.DOTALL)
_BARE = re.compile(
    rf"(?P<literal>'[^']*+'?|\\\$\{{?\w++)|\\.|(?<!\S)#[^\n]*+|(?P<document><<(?!<))|{_SHARED}"
    r"|(?P<closes>\))|(?P<ends>[;|&\n])|(?P<whole>(?<!\S)\[\[|<<<|\b(?:echo|case)\b|(?<![\w-])\w++=)",
    re.DOTALL,
)


def misquoted(script: str) -> tuple[set[str], set[str]]:
    """Those never expanded, as in '$TITLE', and those split into arguments, as in jq $TITLE."""
    spend(len(script) // 2)
    literal: list[str] = []
    split: set[str] = set()
    quoted, keeps_whole, position = [False], False, 0
    while token := (_IN_QUOTES if quoted[-1] else _BARE).search(script, position):
        position = token.end()
        match token.lastgroup:
            case "document":  # the shell's quoting does not hold in a here-document
                break
            case "literal":
                literal += re.findall(_VARIABLE, token[0])
            case "name" if not quoted[-1] and not keeps_whole:
                split.add(token["name"])
            case "quote":
                quoted[-1] = not quoted[-1]
            case "opens":
                quoted.append(False)
                keeps_whole = False
            case "closes" if len(quoted) > 1:
                quoted.pop()
            case "ends" | "whole":
                keeps_whole = token.lastgroup == "whole"
    mentions = Counter(re.findall(r"\w+", script))
    return {name for name, count in Counter(literal).items() if count == mentions[name]}, split
