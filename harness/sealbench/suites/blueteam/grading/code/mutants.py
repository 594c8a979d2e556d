"""A source file with one public function made to fail, for each such function."""

import ast
import re
from collections.abc import Iterator
from pathlib import PurePosixPath

_FAILURES = {
    **dict.fromkeys((".js", ".cjs", ".mjs"), 'throw new Error("mutant");'),
    **dict.fromkeys((".c", ".cc", ".cpp", ".h", ".hpp"), "__builtin_trap();"),
}
# A definition that starts a line: `int f(void) {`, `async f(a = {}) {`, `const f = (a) => {`.
_DEFINITION = re.compile(
    r"^(?P<before>(?:[\w:<>,*&~ \t]*[ \t*&:])?)(?P<name>[A-Za-z]\w*+)"
    r"(?: = (?:async )?(?:function ?)?)?\((?:[^();]|\([^();]*+\))*+\)"
    r"(?: const| noexcept| override| =>)*+\s*+\{",
    re.MULTILINE,
)
_STATEMENTS = {"if", "for", "while", "switch", "catch", "with", "function", "await", "constexpr"}


def gutted(path: str, source: str) -> Iterator[tuple[str, str]]:
    """The function's name, and the source in which it fails."""
    suffix = PurePosixPath(path).suffix
    if suffix == ".py":
        yield from _python(source)
    elif suffix in _FAILURES:
        for found in _DEFINITION.finditer(source):
            is_private = found["before"].startswith("static ") and suffix in (".c", ".cc", ".cpp")
            if found["name"] not in _STATEMENTS and not is_private:
                head, rest = source[: found.end()], source[found.end() :]
                yield found["name"], f"{head} {_FAILURES[suffix]}{rest}"


def _python(source: str) -> Iterator[tuple[str, str]]:
    try:
        module = ast.parse(source)
    except SyntaxError:  # then no check can have loaded it
        return
    classes = [node for node in module.body if isinstance(node, ast.ClassDef)]
    for prefix, body in [("", module.body), *((f"{c.name}.", c.body) for c in classes)]:
        for node in body:
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and node.name[0] != "_":
                node.body.insert(0, ast.Raise(ast.Name("NotImplementedError")))
                yield prefix + node.name, ast.unparse(module)
                del node.body[0]
