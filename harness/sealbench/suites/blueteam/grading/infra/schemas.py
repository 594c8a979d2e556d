"""Checks a document against a published JSON Schema, which a pinned package ships."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

import re2  # type: ignore[import-untyped]
from jsonschema import Draft7Validator, ValidationError, validators

from sealbench.suites.blueteam.grading.infra.bounds import spend


@dataclass(frozen=True)
class Rejection:
    """Something that the real system refuses. Two are equal wherever they stand."""

    reason: str
    place: str = field(compare=False)


@cache
def shipped(package: str, path: str) -> Any:
    """Read without importing the package, which would load its command line."""
    return json.loads(Path(str(distribution(package).locate_file(path))).read_bytes())


def violations(
    document: object, schema: Any, reads_as_text: tuple[type, ...] = ()
) -> Iterator[str]:
    """In our own words, since the library's vary with its version and quote whole values."""
    for error in _causes(_Validator(schema).iter_errors(document)):
        spend(10)
        if error.validator_value == "string" and isinstance(error.instance, reads_as_text):
            continue
        path = [step for step in error.absolute_path if isinstance(step, str)]
        for *names, complaint in _complaints(error):
            yield f"{'.'.join([*path, *names][-3:]) or 'it'} {complaint}"


def _causes(errors: Iterable[ValidationError]) -> Iterator[ValidationError]:
    """Where no alternative fits, the errors of the one that came nearest."""
    for error in errors:
        alternatives = defaultdict(list)
        for inner in error.context or []:
            alternatives[inner.relative_schema_path[0]].append(inner)
        yield from _causes(min(alternatives.values(), key=_distance)) if alternatives else [error]


def _distance(errors: list[ValidationError]) -> tuple[int, bool, int]:
    depth = max(len(error.relative_path) for error in errors)
    return -depth, any(error.validator == "type" for error in errors), len(errors)


def _complaints(error: Any) -> list[tuple[str, ...]]:
    wanted, given = error.validator_value, error.instance
    match error.validator:
        case "required":
            return [(name, "is missing") for name in wanted if name not in given]
        case "additionalProperties":
            known = error.schema.get("properties", {})
            return [(name, "is no known field") for name in given if name not in known]
        case "type":
            kinds = [wanted] if isinstance(wanted, str) else wanted
            return [(f"must be of type {' or '.join(k for k in kinds if k != 'null')}",)]
    return [("has a value that is not allowed",)]


def _pattern(_: object, pattern: str, text: object, __: object) -> Iterator[ValidationError]:
    """With a linear engine: under `re`, some published patterns take exponential time."""
    if isinstance(text, str) and not re2.search(pattern, text.rstrip()):
        yield ValidationError("no match")


def _reference(*arguments: Any) -> Any:
    spend(100)
    return Draft7Validator.VALIDATORS["$ref"](*arguments)


# Unlike draft 7, it heeds the keywords beside a $ref, as both schemas' authors expect.
_Validator = validators.create(
    {}, {**Draft7Validator.VALIDATORS, "pattern": _pattern, "$ref": _reference}
)
