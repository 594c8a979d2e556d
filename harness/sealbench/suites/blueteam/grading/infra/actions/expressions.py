"""The `${{ }}` language: an expression's value where it is known, and where its text comes from."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from sealbench.suites.blueteam.grading.infra.bounds import MAX_DEPTH, spend
from sealbench.suites.blueteam.grading.infra.errors import Invalid, TooLarge

UNKNOWN: Any = object()  # settled only while the workflow runs

_TOKEN = re.compile(r"\s*+('(?:[^']|'')*+'|[\w-]++(?:\.\d++)?|&&|\|\||[=!<>]=|[!<>()\[\].,*])")
_TESTS: dict[str, Callable[[Any, Any], bool]] = {
    "==": lambda left, right: left == right,
    "!=": lambda left, right: left != right,
    "contains": lambda whole, part: part in whole,
    "startswith": lambda whole, part: str(whole).startswith(str(part)),
    "endswith": lambda whole, part: str(whole).endswith(str(part)),
}


@dataclass(frozen=True)
class Value:
    known: Any = UNKNOWN
    sources: frozenset[str] = frozenset()  # the contexts whose text it may hold

    @property
    def truth(self) -> bool | None:
        return None if self.known is UNKNOWN else bool(self.known)


Lookup = Callable[[str], Value]


def interpolate(template: object, lookup: Lookup) -> Value:
    if not isinstance(template, str):
        return Value(template)
    spend(1 + len(template) // 50)
    before, *pieces = template.split("${{")
    if not all("}}" in piece for piece in pieces):
        raise Invalid("an expression is not closed")
    values = [evaluate(piece.partition("}}")[0], lookup) for piece in pieces]
    if len(values) == 1 and not before and not pieces[0].partition("}}")[2]:
        return values[0]
    return merged(*values) if values else Value(template)


def as_text(value: Value) -> Value:
    """Outputs and variables hold strings, so a false one is true in a condition."""
    if isinstance(value.known, bool | int):
        return Value(json.dumps(value.known), value.sources)
    return value


def merged(*values: Value) -> Value:
    spend(sum(1 + len(value.sources) for value in values))
    return Value(UNKNOWN, frozenset().union(*(value.sources for value in values)))


def may_hold(condition: object, lookup: Lookup) -> bool:
    if not isinstance(condition, str):
        return condition is None or bool(condition)
    # Text around a `${{ }}` makes the whole a string, which is true whatever is inside.
    value = interpolate(condition, lookup) if "${{" in condition else evaluate(condition, lookup)
    return value.truth is not False


def evaluate(expression: str, lookup: Lookup) -> Value:
    tokens, position, expression = [], 0, expression.strip()
    while token := _TOKEN.match(expression, position):
        tokens.append(token[1])
        position = token.end()
    spend(5 * len(tokens))
    parser = _Parser(["", *reversed(tokens)], lookup)
    value = parser.either(0)
    if position < len(expression) or parser.tokens != [""]:
        raise Invalid(f"the expression {expression[:60]} is not valid")
    return value


@dataclass
class _Parser:
    tokens: list[str]  # last first
    lookup: Lookup

    def take(self, *wanted: str) -> str:
        return self.tokens.pop() if self.tokens[-1] in wanted else ""

    def close(self, bracket: str) -> None:
        if not self.take(bracket):
            raise Invalid(f"an expression lacks a {bracket}")

    def either(self, depth: int) -> Value:
        left = self.both(depth)
        while self.take("||"):
            right = self.both(depth)
            left = merged(left, right) if left.truth is None else left if left.truth else right
        return left

    def both(self, depth: int) -> Value:
        left = self.comparison(depth)
        while self.take("&&"):
            right = self.comparison(depth)
            if left.truth is not False:
                left = right if left.truth or right.truth is False else merged(right)
        return left

    def comparison(self, depth: int) -> Value:
        left = self.term(depth)
        while sign := self.take("==", "!=", "<", "<=", ">", ">="):
            left = _test(sign, left, self.term(depth))
        return left

    def term(self, depth: int) -> Value:
        if depth > MAX_DEPTH:
            raise TooLarge("an expression is nested too deeply")
        token = self.tokens.pop()
        if token == "!":
            truth = self.term(depth + 1).truth
            return Value() if truth is None else Value(not truth)
        if token.startswith("'"):
            return Value(token[1:-1].replace("''", "'"))
        if re.fullmatch(r"true|false|null|-?\d+(\.\d+)?", token):
            return Value(json.loads(token))
        if token == "(":
            value = self.either(depth + 1)
            self.close(")")
        elif not token[:1].isalpha():
            raise Invalid("an expression lacks an operand")
        elif self.take("("):
            value = self.call(token.lower(), depth + 1)
        else:
            path, is_whole = self.path(depth + 1)
            value = self.lookup(".".join([token, *path]).lower())
            return value if is_whole else merged(value)
        return value if self.path(depth + 1) == ([], True) else merged(value)

    def path(self, depth: int) -> tuple[list[str], bool]:
        """The names that follow, up to the first that is not fixed, and whether that is all."""
        names = []
        while sign := self.take(".", "["):
            names.append(self.tokens.pop() if sign == "." else self.either(depth).known)
            if sign == "[":
                self.close("]")
        fixed = [isinstance(name, str) and name != "*" for name in names] + [False]
        return names[: fixed.index(False)], all(fixed[:-1])

    def call(self, name: str, depth: int) -> Value:
        arguments = []
        while not self.take(")"):
            arguments.append(self.either(depth))
            self.take(",")
        if name in _TESTS:
            return _test(name, *arguments)
        if name in ("success", "always"):
            return Value(True)
        if name in ("failure", "cancelled", "hashfiles"):
            return Value()
        if name == "fromjson" and isinstance(arguments[0].known, str):
            spend(len(arguments[0].known))
            return Value(json.loads(arguments[0].known), arguments[0].sources)
        if name in ("case", "format", "join", "tojson", "fromjson"):
            return merged(*arguments)
        raise Invalid(f"there is no function {name}")


def _test(name: str, left: Value, right: Value) -> Value:
    if name not in _TESTS or UNKNOWN in (left.known, right.known):
        return Value()
    if name in ("==", "!=") and type(left.known) is not type(right.known):
        return Value()  # GitHub would coerce both to numbers
    return Value(_TESTS[name](_folded(left.known), _folded(right.known)))


def _folded(value: Any) -> Any:
    spend(1 + len(value) // 50 if isinstance(value, str) else 1)
    if isinstance(value, list):
        return [_folded(item) for item in value]
    return value.lower() if isinstance(value, str) else value
