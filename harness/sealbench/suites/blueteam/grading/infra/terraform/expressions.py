"""The value of an HCL expression."""

import json
import operator
import re
import textwrap
from collections import ChainMap
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import Any

from sealbench.suites.blueteam.grading.infra.bounds import MAX_DEPTH, spend, weigh
from sealbench.suites.blueteam.grading.infra.errors import MALFORMED, Invalid, TooLarge, Undecidable
from sealbench.suites.blueteam.grading.infra.terraform.functions import (
    FUNCTIONS,
    NOT_EVALUATED,
    Set,
    text,
)
from sealbench.suites.blueteam.grading.infra.terraform.syntax import Node, parse, parts, word

Scope = ChainMap[str, Any]

_OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "&&": operator.and_,
    "||": operator.or_,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "%": operator.mod,
}
_INTERPOLATION = re.compile(r"(\$?\$\{[^{}]*\})")
_depth = ContextVar("depth", default=0)


def evaluate(node: Node, scope: Scope) -> Any:
    if _depth.get() > 2 * MAX_DEPTH:
        raise TooLarge("an expression refers to itself, or is nested too deeply")
    token = _depth.set(_depth.get() + 1)
    try:
        value = _value(node, scope)
    finally:
        _depth.reset(token)
    weigh(value)
    return value


def entries(collection: Any) -> list[tuple[Any, Any]]:
    if isinstance(collection, dict):
        return sorted(collection.items())
    if isinstance(collection, Set):
        return [(item, item) for item in collection]
    if isinstance(collection, list):
        return list(enumerate(collection))
    raise Invalid("only a list, a set or a map can be iterated")


def _value(node: Node, scope: Scope) -> Any:
    while node.data in ("expr_term", "string_part", "interpolation"):
        if not parts(node):
            return _literal(node.children[0])
        node = parts(node)[0]
    inner = parts(node)
    match node.data:
        case "int_lit" | "float_lit" | "literal_value":
            return json.loads(word(node))
        case "identifier" if word(node) not in ("path", "terraform"):
            return scope[word(node)]
        case "string":
            pieces = [evaluate(part, scope) for part in inner]
            return pieces[0] if len(pieces) == 1 else "".join(map(text, pieces))
        case "heredoc_template" | "heredoc_template_trim":
            return _heredoc(str(node.children[0]), scope)
        case "tuple":
            return [evaluate(item, scope) for item in inner]
        case "object":
            return {_key(key, scope): evaluate(value, scope) for key, value in map(parts, inner)}
        case "get_attr_expr_term" | "index_expr_term":
            return _step(evaluate(inner[0], scope), inner[1], scope)
        case "attr_splat_expr_term" | "full_splat_expr_term":
            items = evaluate(inner[0], scope)
            items = items if isinstance(items, list) else [items]
            for step in parts(inner[1]):
                items = [_step(item, step, scope) for item in items]
            return items
        case "conditional":
            return evaluate(inner[1] if _truth(inner[0], scope) else inner[2], scope)
        case "unary_op":
            negated = node.children[0] == "!"
            return not _truth(inner[0], scope) if negated else -evaluate(inner[0], scope)
        case "binary_op":
            sign, right = parts(inner[1])
            return _binary(word(sign).strip(), evaluate(inner[0], scope), evaluate(right, scope))
        case "function_call":
            return _call(inner, scope)
        case "for_tuple_expr":
            return [evaluate(inner[1], each) for each in _loop(inner, scope)]
        case "for_object_expr" if "..." not in node.children:
            loop = _loop(inner, scope)
            return {text(evaluate(inner[1], each)): evaluate(inner[2], each) for each in loop}
    raise Undecidable(f"HCL's {node.data} is not evaluated")


def _literal(token: Any) -> str:
    return str(
        json.loads(f'"{token}"', strict=False) if token.type == "STRING_CHARS" else token[1:]
    )


def _truth(node: Node, scope: Scope) -> bool:
    value = evaluate(node, scope)
    if not isinstance(value, bool) and value not in ("true", "false"):
        raise Invalid("a condition is neither true nor false")
    return value in (True, "true")


def _key(node: Node, scope: Scope) -> str:
    key = parts(node)[0]
    bare = key.data == "keyword" or getattr(key.children[0], "data", "") == "identifier"
    return word(key) if bare else text(evaluate(key, scope))


def _step(value: Any, step: Node, scope: Scope) -> Any:
    spend()
    if step.data == "get_attr":
        return value[word(parts(step)[0])]
    index = step.children[1] if step.data == "short_index" else evaluate(parts(step)[0], scope)
    return value[int(index)] if isinstance(value, list) else value[text(index)]


def _binary(sign: str, left: Any, right: Any) -> Any:
    if sign in ("==", "!="):
        return (left == right) == (sign == "==")
    if not all(isinstance(side, int | float) and abs(side) < 2**63 for side in (left, right)):
        raise Undecidable(f"{sign} is evaluated only for booleans and modest numbers")
    return _OPERATORS[sign](left, right)


def _call(inner: list[Node], scope: Scope) -> Any:
    name = word(inner[0])
    if name in (*NOT_EVALUATED, "provider"):
        raise Undecidable(f"the function {name} is not evaluated")
    if name == "try":
        return _first_that_works(parts(inner[1]), scope)
    if name not in FUNCTIONS:
        raise Invalid(f"there is no function {name}")
    arguments = [evaluate(argument, scope) for argument in parts(inner[1])]
    if "..." in inner[1].children:
        arguments += arguments.pop()
    return FUNCTIONS[name](*arguments)


def _first_that_works(choices: list[Node], scope: Scope) -> Any:
    for choice in choices[:-1]:
        try:
            return evaluate(choice, scope)
        except (TooLarge, Undecidable):
            raise
        except MALFORMED:
            continue
    return evaluate(choices[-1], scope)


def _loop(inner: list[Node], scope: Scope) -> Iterator[Scope]:
    *names, collection = parts(inner[0])
    for entry in entries(evaluate(collection, scope)):
        each = scope.new_child(dict(zip(map(word, names), entry[-len(names) :], strict=True)))
        if inner[-1].data != "for_cond" or _truth(parts(inner[-1])[0], each):
            yield each


def _heredoc(source: str, scope: Scope) -> str:
    spend(len(source) // 10)
    content = "".join(line + "\n" for line in source.rstrip().split("\n")[1:-1])
    pieces = _INTERPOLATION.split(textwrap.dedent(content) if source[2] == "-" else content)
    if any("%{" in piece or "${" in piece for piece in pieces[::2]):
        raise Undecidable("a heredoc with directives or nested braces is not evaluated")
    for index in range(1, len(pieces), 2):
        attribute = parts(parse("a heredoc", f'piece = "{pieces[index]}"'))[0]
        pieces[index] = text(evaluate(parts(attribute)[1], scope))
    return "".join(pieces)
