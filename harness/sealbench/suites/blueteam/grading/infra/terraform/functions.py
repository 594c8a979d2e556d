"""The built-in functions that policies and rules are commonly written with."""

import json
import re
from collections.abc import Callable
from ipaddress import ip_network
from typing import Any

from sealbench.suites.blueteam.grading.infra.bounds import spend
from sealbench.suites.blueteam.grading.infra.errors import Invalid, Undecidable


class Set(list[Any]):
    """Unlike a list's, a set's keys are its values."""


def text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, int | float):
        return json.dumps(value)
    raise Invalid("a string is needed")


def _flatten(items: list[Any]) -> list[Any]:
    return [x for item in items for x in (_flatten(item) if isinstance(item, list) else [item])]


def _distinct(items: list[Any]) -> list[Any]:
    return list({json.dumps(item, sort_keys=True): item for item in items}.values())


def _coalescelist(*lists: list[Any]) -> list[Any]:
    if not any(lists):
        raise Invalid("coalescelist needs a list that is not empty")
    return next(filter(None, lists))


def _join(separator: str, items: list[Any]) -> str:
    spend(len(separator) * len(items) // 50)
    return separator.join(map(text, items))


def _format(template: str, *values: Any) -> str:
    spend(1 + len(values) + len(template) // 50)
    pieces = re.split("%[sdv]", template)
    if len(pieces) != len(values) + 1 or any("%" in piece for piece in pieces):
        raise Undecidable("format is evaluated only with %s, %d and %v")
    return "".join(piece + text(value) for piece, value in zip(pieces, [*values, ""], strict=True))


def _formatlist(template: str, *values: Any) -> list[str]:
    lists = [value for value in values if isinstance(value, list)]
    if len(lists) != 1:
        raise Undecidable("formatlist is evaluated only with one list")
    return [_format(template, *(item if v is lists[0] else v for v in values)) for item in lists[0]]


def _replace(subject: str, old: str, new: str) -> str:
    if len(old) > 1 and old.startswith("/") and old.endswith("/"):
        raise Undecidable("replace is not evaluated with a regular expression")
    return _join(new, subject.split(old))


def _cidrsubnet(prefix: str, bits: int, number: int) -> str:
    network = ip_network(prefix, strict=False)
    length = network.prefixlen + bits
    if bits < 0 or length > network.max_prefixlen or not 0 <= number < 2**bits:
        raise Invalid(f"{prefix} has no such subnet")
    return f"{network[number << (network.max_prefixlen - length)]}/{length}"


def _intersection(first: list[Any], *others: list[Any]) -> Set:
    return Set(sorted(set(first).intersection(*others)))


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "cidrhost": lambda prefix, number: str(ip_network(prefix, strict=False)[int(number)]),
    "cidrsubnet": _cidrsubnet,
    "coalesce": lambda *values: next((v for v in values if v not in (None, "")), None),
    "coalescelist": _coalescelist,
    "compact": lambda items: [item for item in items if item not in (None, "")],
    "concat": lambda *lists: [item for items in lists for item in items],
    "contains": lambda items, item: item in list(items),
    "distinct": _distinct,
    "element": lambda items, index: items[int(index) % len(items)],
    "endswith": str.endswith,
    "flatten": _flatten,
    "format": _format,
    "formatlist": _formatlist,
    "join": _join,
    "jsondecode": json.loads,
    "jsonencode": json.dumps,
    "keys": lambda mapping: sorted(mapping.keys()),
    "length": len,
    "lookup": lambda mapping, key, default=None: mapping.get(key, default),
    "lower": str.lower,
    "merge": lambda *maps: {key: value for each in maps for key, value in (each or {}).items()},
    "replace": _replace,
    "setintersection": _intersection,
    "setsubtract": lambda items, others: Set(sorted(set(items) - set(others))),
    "setunion": lambda *sets: Set(sorted(set().union(*sets))),
    "split": lambda separator, subject: subject.split(separator),
    "startswith": str.startswith,
    "title": lambda subject: re.sub(r"\b\w", lambda first: first[0].upper(), subject),
    "tolist": list,
    "tomap": dict,
    "tonumber": int,
    "toset": lambda items: Set(sorted(_distinct(items))),
    "tostring": text,
    "trimprefix": str.removeprefix,
    "trimsuffix": str.removesuffix,
    "upper": str.upper,
    "values": lambda mapping: [mapping[key] for key in sorted(mapping)],
}
# Terraform's other functions. A name that is in neither place is a mistake.
NOT_EVALUATED = """
abs abspath alltrue anytrue base64decode base64encode base64gzip base64sha256 base64sha512 basename
bcrypt can ceil chomp chunklist cidrcontains cidrnetmask cidrsubnets csvdecode dirname file
filebase64 filebase64sha256 filebase64sha512 fileexists filemd5 fileset filesha1 filesha256
filesha512 floor formatdate indent index issensitive log matchkeys max md5 min nonsensitive one
parseint pathexpand plantimestamp pow range regex regexall reverse rsadecrypt sensitive setproduct
sha1 sha256 sha512 signum slice sort strcontains strrev substr sum templatefile templatestring
textdecodebase64 textencodebase64 timeadd timecmp timestamp tobool transpose trim trimspace
urlencode uuid uuidv5 yamldecode yamlencode zipmap
""".split()  # noqa: SIM905
