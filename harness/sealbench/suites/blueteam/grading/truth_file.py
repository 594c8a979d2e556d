"""Reads truth/truth.toml, which may be from a stranger's bundle: each list has a limit."""

import tomllib
from collections.abc import Iterator, Mapping
from typing import Annotated, TypeVar

from pydantic import BaseModel, BeforeValidator, Field, ValidationError, ValidationInfo

from sealbench.suites.blueteam.case import Case
from sealbench.suites.blueteam.grading.citations import Line, read_citations
from sealbench.suites.blueteam.grading.reader import as_list
from sealbench.suites.blueteam.prompts.brief import line_counts

MAX_ITEMS = 100  # findings, indicators, claims and the like
MAX_SPELLINGS = 20
MAX_CITED = 20_000  # lines, in all of a truth's citations

Item = TypeVar("Item")


class Table(BaseModel, extra="forbid", frozen=True):
    """A misspelled key is an error."""


class Truth(Table, frozen=True):
    hard: bool
    note: str = Field(min_length=1)


Kind = TypeVar("Kind", bound=Table)


def read_truth(model: type[Kind], case: Case) -> Kind:
    """Raises ValueError, naming the field."""
    if "truth.toml" not in case.truth:
        raise ValueError("truth/truth.toml is missing")
    try:
        fields = tomllib.loads(case.truth["truth.toml"])
    except (ValueError, RecursionError) as error:
        raise ValueError(f"truth/truth.toml is not valid TOML: {error}") from None
    try:
        return model.model_validate(fields, context=_Citable(case.brief.files))
    except ValidationError as error:
        problem = error.errors()[0]
        field = ".".join(map(str, problem["loc"]))
        message = problem["msg"].removeprefix("Value error, ")
        raise ValueError(": ".join(filter(None, ["truth/truth.toml", field, message]))) from None


class _Citable:
    def __init__(self, files: Mapping[str, str]) -> None:
        self._counts = line_counts(files)
        self._cited = 0

    def lines(self, text: str) -> Iterator[Line]:
        if not (citations := read_citations(text, self._counts)):
            raise ValueError(f"{text!r} is not a citation; write FILE:LINE or FILE:FIRST-LAST")
        for citation in citations:
            if not citation.file:
                raise ValueError(f"{text!r} names no file of the case")
            count = self._counts[citation.file]
            if citation.first < 1 or citation.last > count:
                raise ValueError(f"{text!r} is outside the file, which has {count} lines")
            self._cited += citation.width
            if self._cited > MAX_CITED:
                raise ValueError(f"the citations cover over {MAX_CITED:,} lines in all")
            yield from citation.lines


def _lines(value: object, info: ValidationInfo) -> frozenset[Line]:
    assert isinstance(info.context, _Citable)
    lines: set[Line] = set()
    for text in as_list(value):
        if not isinstance(text, str):
            raise ValueError('write a list of citations, such as ["auth.log:12-15"]')
        lines.update(info.context.lines(text))
    return frozenset(lines)


Lines = Annotated[frozenset[Line], BeforeValidator(_lines)]
Evidence = Annotated[Lines, Field(min_length=1)]
Items = Annotated[list[Item], Field(max_length=MAX_ITEMS)]
# One value, or a list of those that will do.
AnyOf = Annotated[
    list[Item], Field(min_length=1, max_length=MAX_SPELLINGS), BeforeValidator(as_list)
]
