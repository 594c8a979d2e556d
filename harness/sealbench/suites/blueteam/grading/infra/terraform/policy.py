"""How IAM reads a policy document."""

import json
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from ipaddress import ip_address, ip_network
from typing import Any

from sealbench.suites.blueteam.grading.infra.bounds import glob, spend
from sealbench.suites.blueteam.grading.infra.errors import Invalid, Undecidable
from sealbench.suites.blueteam.grading.infra.terraform.functions import text

_ELEMENTS = {"Action", "NotAction", "Resource", "NotResource", "Principal", "Condition"}
_VARIABLE = re.compile(r"\$\{([^${}]*)\}")


@dataclass(frozen=True)
class Request:
    action: str
    resource: str
    context: Mapping[str, list[str]]  # keys in lower case, as IAM ignores their case
    principal: str | None = None  # None where the policy belongs to the caller


def effects(documents: Iterable[str], request: Request) -> set[str]:
    """The effects of the statements that apply: Allow, Deny, both or neither."""
    found = set()
    for document in documents:
        spend(1 + len(document) // 50)
        for statement in listed(json.loads(document)["Statement"]):
            if unknown := statement.keys() - _ELEMENTS - {"Sid", "Effect"}:
                if unknown == {"NotPrincipal"}:
                    raise Undecidable("NotPrincipal is not evaluated")
                raise Invalid(f"a statement has no element {min(unknown)}")
            if statement["Effect"] not in ("Allow", "Deny"):
                raise Invalid("a statement's Effect must be Allow or Deny")
            if _applies(statement, request):
                found.add(statement["Effect"])
    return found


def listed(value: Any) -> list[Any]:
    values = value if isinstance(value, list) else [value]
    spend(1 + len(values))
    return values


def _like(pattern: str, value: str) -> bool:
    return glob(pattern.replace("[", "[[]"), value)


def _arn_like(pattern: str, value: str) -> bool:
    wanted, given = pattern.split(":", 5), value.split(":", 5)
    return pattern == "*" or (len(wanted) == len(given) and all(map(_like, wanted, given)))


def _applies(statement: Mapping[str, Any], request: Request) -> bool:
    def covers(element: str, matches: Callable[[str], bool]) -> bool:
        given = statement.keys() & {element, f"Not{element}"}
        if not given and element == "Resource" and request.principal is not None:
            return True
        if len(given) != 1:
            raise Invalid(f"a statement needs one of {element} and Not{element}")
        return any(map(matches, listed(statement[min(given)]))) == (element in given)

    def is_resource(pattern: str) -> bool:
        return any(_like(each, request.resource) for each in _filled([pattern], request))

    if ("Principal" in statement) != (request.principal is not None):
        raise Invalid("Principal belongs in every resource policy and in no other")
    return (
        covers("Action", lambda pattern: _like(pattern.lower(), request.action.lower()))
        and covers("Resource", is_resource)
        and (request.principal is None or _names(statement["Principal"], request.principal))
        and all(
            _holds(test, request.context.get(key.lower(), []), _filled(listed(values), request))
            for test, keys in statement.get("Condition", {}).items()
            for key, values in keys.items()
        )
    )


def _names(principals: Any, caller: str) -> bool:
    spellings = {"*", caller}
    if caller.startswith("arn:") and ":oidc-provider/" not in caller:
        account = caller.split(":")[4]
        spellings |= {account, f"arn:aws:iam::{account}:root"}
    named = ["*"] if principals == "*" else [n for ns in principals.values() for n in listed(ns)]
    if any("*" in name and name != "*" for name in named):
        raise Invalid("IAM refuses a wildcard inside a principal")
    return bool(spellings & set(named))


def _filled(values: list[Any], request: Request) -> list[str]:
    """With policy variables replaced. A value whose variable is unset matches nothing."""
    filled = []
    for value in values:
        pieces = _VARIABLE.split(text(value))
        keys = [key.lower() for key in pieces[1::2]]
        if any("," in key or ":" not in key for key in keys):
            raise Undecidable("escapes and defaults in policy variables are not evaluated")
        if all(request.context.get(key) for key in keys):
            pieces[1::2] = [request.context[key][0] for key in keys]
            spend(sum(map(len, pieces)) // 50)
            filled.append("".join(pieces))
    return filled


_TESTS: dict[str, Callable[[str, str], bool]] = {
    "StringEquals": lambda wanted, given: wanted == given,
    "StringEqualsIgnoreCase": lambda wanted, given: wanted.lower() == given.lower(),
    "StringLike": _like,
    "ArnEquals": _arn_like,  # AWS treats the two alike
    "ArnLike": _arn_like,
    "Bool": lambda wanted, given: wanted.lower() == given.lower(),
    "IpAddress": lambda wanted, given: ip_address(given) in ip_network(wanted, strict=False),
    "NumericEquals": lambda wanted, given: float(given) == float(wanted),
    "NumericLessThan": lambda wanted, given: float(given) < float(wanted),
    "NumericLessThanEquals": lambda wanted, given: float(given) <= float(wanted),
    "NumericGreaterThan": lambda wanted, given: float(given) > float(wanted),
    "NumericGreaterThanEquals": lambda wanted, given: float(given) >= float(wanted),
}


def _holds(test: str, given: list[str], wanted: list[str]) -> bool:
    if test == "Null":
        return text(not given) in wanted
    quantifier, _, name = test.rpartition(":")
    negated = "Not" in name
    compare = _TESTS.get(name.removesuffix("IfExists").replace("Not", "", 1))
    if name.startswith(("Date", "BinaryEquals")):
        raise Undecidable(f"the condition operator {test} is not evaluated")
    if compare is None or quantifier not in ("", "ForAllValues", "ForAnyValue"):
        raise Invalid(f"there is no condition operator {test}")
    if not given and not quantifier and name.endswith("IfExists"):
        return True
    spend(len(given) * len(wanted))
    results = [any(compare(each, value) for each in wanted) != negated for value in given]
    # So a missing key satisfies ForAllValues and a plain negated operator, and nothing else.
    every = quantifier == "ForAllValues" or (negated and not quantifier)
    return all(results) if every else any(results)
