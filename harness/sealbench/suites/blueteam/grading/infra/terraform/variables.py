"""A variable's value, as its declared type shapes it."""

from collections import ChainMap
from typing import Any

from sealbench.suites.blueteam.grading.infra.bounds import spend
from sealbench.suites.blueteam.grading.infra.errors import Invalid
from sealbench.suites.blueteam.grading.infra.terraform.expressions import evaluate
from sealbench.suites.blueteam.grading.infra.terraform.functions import FUNCTIONS, text
from sealbench.suites.blueteam.grading.infra.terraform.syntax import Node, parts, word


def converted(value: Any, kind: Node) -> Any:
    """An object needs each attribute that is not optional, and loses any that is not declared."""
    spend()
    name, arguments = _constructor(kind)
    if value is None:
        return None
    match name, arguments:
        case "list" | "set", [element] if isinstance(value, list):
            items = [converted(item, element) for item in value]
            return FUNCTIONS["toset"](items) if name == "set" else items
        case "map", [element] if isinstance(value, dict):
            return {key: converted(item, element) for key, item in value.items()}
        case "object", [attributes] if isinstance(value, dict):
            declared = map(parts, parts(parts(attributes)[0]))
            return {word(key): _attribute(value, word(key), each) for key, each in declared}
        case "list" | "set" | "map" | "object", [_]:
            raise Invalid(f"a variable holds something else where it declares a {name}")
        case "string", []:
            return text(value)
    return value


def _attribute(value: dict[str, Any], name: str, kind: Node) -> Any:
    wrapper, arguments = _constructor(kind)
    if wrapper != "optional":
        if name not in value:
            raise Invalid(f"a variable lacks the attribute {name}, which is not optional")
        return converted(value[name], kind)
    given = value.get(name)
    if given is None and len(arguments) == 2:
        given = evaluate(arguments[1], ChainMap())
    return converted(given, arguments[0])


def _constructor(kind: Node) -> tuple[str, list[Node]]:
    """For `list(string)`, "list" and its argument."""
    (call,) = parts(kind)
    if call.data != "function_call":
        return word(call), []
    name, arguments = parts(call)
    return word(name), parts(arguments)
