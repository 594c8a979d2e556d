"""Splits C or C++ text into its top-level definitions, by its braces and semicolons."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

# Blanked, so that no brace in them counts. One that is not closed ends with its line, or the text.
_COMMENT_OR_LITERAL = re.compile(
    r"""//.*|/\*(?s:.*?)(?:\*/|\Z)|"(?:\\.|[^"\\\n])*+"?|(?<!\d)'(?:\\.|[^'\\\n])*+'?"""
)
_MARK = re.compile(r"^[ \t]*+#(?:\\\n|.)*+|[{};]", re.MULTILINE)
_SCOPE = re.compile(r"(?:inline\s+)?namespace\b[\w\s:]*|extern\s*")
_ATTRIBUTE = re.compile(r"__attribute__\s*\(\((?:[^()]|\([^()]*\))*\)\)|\[\[[^\]]*\]\]")
_CALLABLE = re.compile(r"(?<![\w:~])((?:\w++::)*+(?:operator[^\w(]++|~?\w++))\s*+\((?!\s*\*)")
_TAG = re.compile(r"(?:typedef\s+)?(?:struct|union|class|enum(?:\s+class)?)\s+(\w+)[^=;*\[]*\{")
_STATEMENT = re.compile(r"(?:if|else|for|while|switch|do|return|case|goto|delete)\b")
_GOES_ON = re.compile(r"\s*+[,{]")  # after the braces of a constructor's initializer
_LONGEST_HEAD = 1000


@dataclass(frozen=True)
class Definition:
    kind: str  # function, prototype, type, variable, macro or include
    name: str
    start: int
    end: int
    text: str
    body: int = 0  # where a function's opening brace is

    @property
    def key(self) -> tuple[str, str]:
        return self.kind, self.name


def definitions_in(text: str) -> Iterator[Definition]:
    """Yield each that can be named. Those in a namespace count as top-level."""
    code = _COMMENT_OR_LITERAL.sub(lambda found: re.sub(".", " ", found[0]), text)
    for start, brace, end in _pieces(code):
        piece = code[start:end]
        start += len(piece) - len(piece.lstrip())
        if code[start] == "#":
            key = _directive(text[start:end])
        else:
            key = _declaration(code[start:end], has_body=brace is not None)
        if key:
            yield Definition(*key, start, end, text[start:end], brace or 0)


def _pieces(code: str) -> Iterator[tuple[int, int | None, int]]:
    """Yield where each starts, where its first brace is, and where it ends."""
    start, depth, brace, is_function = 0, 0, None, False
    for mark in _MARK.finditer(code):
        if mark[0] == "{":
            if brace is None:
                head = code[start : mark.start()].strip()
                if _SCOPE.fullmatch(head):
                    start = mark.end()
                    continue
                brace, is_function = mark.start(), _function_name(head) is not None
            depth += 1
        elif mark[0] == "}" and depth:
            depth -= 1
            if not depth and is_function and not _GOES_ON.match(code, mark.end()):
                yield start, brace, mark.end()
                start, brace = mark.end(), None
        elif not depth:
            if mark[0] != "}":
                yield (
                    (start, brace, mark.end())
                    if mark[0] == ";"
                    else (mark.start(), None, mark.end())
                )
            start, brace = mark.end(), None


def _directive(line: str) -> tuple[str, str] | None:
    if macro := re.match(r"#\s*define\s+(\w+)", line):
        return "macro", macro[1]
    included = re.match(r'#\s*include\s*(<.+?>|".+?")', line)
    return ("include", included[1]) if included else None


def _function_name(head: str) -> str | None:
    head = _ATTRIBUTE.sub("", head[:_LONGEST_HEAD])
    found = _CALLABLE.search(head)
    return None if not found or "=" in head[: found.start()] else "".join(found[1].split())


def _declaration(code: str, has_body: bool) -> tuple[str, str] | None:
    head = code[:_LONGEST_HEAD].partition("{")[0]
    if _STATEMENT.match(head):
        return None
    if name := _function_name(head):
        is_call = head.startswith(name) and not has_body
        return None if is_call else ("function" if has_body else "prototype", name)
    if tag := _TAG.match(code[:_LONGEST_HEAD]):
        return "type", tag[1]
    if has_body and "=" not in head:  # typedef struct { ... } name; or enum { FIRST, ... };
        names = re.findall(r"\w+", code.rpartition("}")[2]) or re.findall(r"\w+", code[len(head) :])
        return ("type", names[0]) if names else None
    words = re.findall(r"\w+", re.split(r"[=\[)]", head)[0])
    return ("variable", words[-1]) if len(words) > 1 and "->" not in head else None
