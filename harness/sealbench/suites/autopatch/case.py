"""A patching case: a library with its harness and crash report, and the truth that is hidden."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import BeforeValidator, Field, model_validator

from sealbench.base.storage import Record
from sealbench.base.text import quote
from sealbench.suites.autopatch.definitions import Definition, definitions_in
from sealbench.suites.autopatch.inputs import fuzz_corpus, input_bytes
from sealbench.suites.autopatch.trace import crashing_functions
from sealbench.suites.blueteam.case import Case, case_from_record
from sealbench.suites.blueteam.grading.truth_file import Table, read_truth

KIND = "autopatch"
TRACE = "crash.txt"
HARNESSES = ("harness.c", "harness.cc", "harness.cpp")
FIXES = ("fix-1.diff", "fix-2.diff")  # the first is the reference
MAX_INPUTS = 50  # of each list
MAX_INPUTS_BYTES = 8 << 20

_SOURCE_NAME = re.compile(r"\w[\w.-]*\.(c|cc|cpp|h|hpp)", re.ASCII)
_WRONG_FIX = re.compile(r"wrong-\d\.diff")


def _input(text: object) -> bytes:
    if not isinstance(text, str):
        raise ValueError("write an input as a string")
    return input_bytes(text)


def _few(items: object) -> object:
    """Checked before any is expanded."""
    if isinstance(items, list) and len(items) > MAX_INPUTS:
        raise ValueError(f"it has over {MAX_INPUTS} inputs")
    return items


Input = Annotated[bytes, BeforeValidator(_input)]
Inputs = Annotated[list[Input], Field(min_length=2), BeforeValidator(_few)]


class Entry(Table, frozen=True):
    """The library's function that gets the input, where two controls turn it away."""

    function: str
    data: str = "data"
    size: str = "size"
    reject: str = "return -1;"


class Truth(Table, frozen=True):
    fault: str = Field(min_length=1, max_length=60)
    cause: str  # the function that is wrong
    note: str = Field(min_length=1)
    entry: Entry
    crash: Input
    variants: Inputs
    valid: Inputs
    invalid: Annotated[list[Input], BeforeValidator(_few)] = Field([])  # each must be rejected

    @property
    def inputs(self) -> tuple[bytes, ...]:
        return self.crash, *self.variants, *self.valid, *self.invalid

    @model_validator(mode="after")
    def _is_small(self) -> Self:
        if sum(map(len, self.inputs)) > MAX_INPUTS_BYTES:
            raise ValueError(f"the inputs are over {MAX_INPUTS_BYTES >> 20} MiB in all")
        return self


Group = Literal["crash", "variant", "fuzz", "invalid", "valid"]


class Trial(NamedTuple):
    """One input, with its place in the truth or the corpus."""

    group: Group
    number: int
    data: bytes

    def __str__(self) -> str:
        if self.group == "crash":
            return "The crashing input"
        shown = f" ({self.data[:80]!r})" if self.group == "fuzz" else ""
        return f"{self.group.title()} input {self.number}{shown}"


@dataclass(frozen=True)
class Library:
    task: str
    sources: Mapping[str, str]  # with the harness
    harness: str
    trace: str  # "" until the case is frozen
    truth: Truth
    fixes: Mapping[str, str]
    wrong_fixes: Mapping[str, str]

    @cached_property
    def inputs(self) -> list[Trial]:
        """All that a patch is tried on, in the order of the stages."""
        truth = self.truth
        groups: dict[Group, Sequence[bytes]] = {
            "crash": [truth.crash],
            "variant": truth.variants,
            "fuzz": fuzz_corpus(truth.inputs),
            "invalid": truth.invalid,
            "valid": truth.valid,
        }
        return [
            Trial(group, number, data)
            for group, inputs in groups.items()
            for number, data in enumerate(inputs, start=1)
        ]

    @property
    def cause_is_on_the_stack(self) -> bool:
        return self.truth.cause in crashing_functions(self.trace)

    def functions(self) -> list[tuple[str, Definition]]:
        """List the library's own, each after the name of its file."""
        own = (name for name in self.sources if name != self.harness)
        found = ((name, each) for name in own for each in definitions_in(self.sources[name]))
        return [(name, each) for name, each in found if each.kind == "function"]


def library_in(record: Record) -> Library:
    """Raises ValueError, naming the file or field. The record may be from a stranger's bundle."""
    return library_of(case_from_record(record))


def library_of(case: Case) -> Library:
    """Raises ValueError, naming the file or field."""
    if case.brief.kind != KIND:
        raise ValueError(f"field 'kind' is '{case.brief.kind}', which needs a blue-team suite")
    sources = {name: text for name, text in case.brief.files.items() if name != TRACE}
    for name in sources:
        if not _SOURCE_NAME.fullmatch(name):
            raise ValueError(
                f"files/ has {quote(name)}; it takes .c, .cc, .cpp, .h and .hpp files with plain "
                "names, and no folders"
            )
    harnesses = [name for name in HARNESSES if name in sources]
    if len(harnesses) != 1:
        raise ValueError("files/ must hold one harness.c or harness.cpp")
    for name in FIXES:
        if name not in case.truth:
            raise ValueError(f"truth/{name} is missing")
    return Library(
        task=case.brief.task,
        sources=sources,
        harness=harnesses[0],
        trace=case.brief.files.get(TRACE, ""),
        truth=read_truth(Truth, case),
        fixes={name: case.truth[name] for name in FIXES},
        wrong_fixes={name: diff for name, diff in case.truth.items() if _WRONG_FIX.fullmatch(name)},
    )


def check_functions(library: Library) -> None:
    """Raise ValueError if the truth names a function that the library does not have."""
    truth, names = library.truth, {each.name for _, each in library.functions()}
    for field, name in (("cause", truth.cause), ("entry.function", truth.entry.function)):
        if name not in names:
            raise ValueError(
                f"truth/truth.toml: {field}: the library defines no function {quote(name)}"
            )
