"""What a bundle records of an outside suite, and what stands in where that suite is absent."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NoReturn, Self

from pydantic import BaseModel, Field

from sealbench.base.errors import InputError
from sealbench.base.faults import Role
from sealbench.base.storage import Record
from sealbench.base.text import printable
from sealbench.suites.dialogue import Answer
from sealbench.suites.source import Source
from sealbench.suites.suite import Suite
from sealbench.verifier.verifier import Verifier

Origin = Literal["file", "package", "api"]
# The facts that a score is summed up by.
_RECORDED = ("measure", "caveat", "roles", "fractional", "discounts_controls", "floor_by_category")


class OutsideSuite(BaseModel, frozen=True):
    """A suite that is no part of sealbench: where it came from, and how its score is read."""

    origin: Origin
    place: str = Field(max_length=300)  # the name of its file, package or class; never a path
    sha256: str | None = Field(pattern=r"^[0-9a-f]{64}$")  # of the file that holds its class
    measure: str
    caveat: str
    roles: list[Role]
    fractional: bool
    discounts_controls: bool
    floor_by_category: bool

    @classmethod
    def of(cls, suite: Suite, origin: Origin, place: str, code: Path | None) -> Self:
        text = code and code.read_bytes().replace(b"\r\n", b"\n")
        facts = {name: getattr(suite, name) for name in _RECORDED}
        sha256 = hashlib.sha256(text).hexdigest() if text else None
        return cls(origin=origin, place=place, sha256=sha256, **facts)

    @property
    def shown(self) -> str:
        kind = "class" if self.origin == "api" else self.origin
        return f"the {kind} {self.place}" + (f", SHA256 {self.sha256}" if self.sha256 else "")


class CaseLabel(BaseModel, frozen=True):
    """What an outside suite says of one case. It is one line of labels.jsonl."""

    sha256: str
    category: str
    name: str | None
    prompt: str


@dataclass(frozen=True, kw_only=True)
class MissingSuite(Suite):
    """Has a suite's recorded facts and none of its code, so it can neither ask nor grade."""

    needed: str  # says how to supply the real one

    @classmethod
    def recorded(cls, name: str, facts: OutsideSuite) -> "MissingSuite":
        how = {
            "file": "name it with --suite FILE.py",
            "package": "install it",
            "api": "pass it to the API as `suite`, or name its file with --suite FILE.py",
        }[facts.origin]
        needed = (
            f"To grade again, reproduce and score need the suite {name}, from "
            f"{printable(facts.shown, keep='')}. That is code: get it from someone you trust, "
            f"and {how}."
        )
        kind: type[MissingSuite] = type(
            cls.__name__, (cls,), facts.model_dump(include={*_RECORDED})
        )
        return kind(name=name, needed=needed)

    def prompt(self, record: Record) -> str:
        return ""

    def load_records(self, source: Source) -> NoReturn:
        raise InputError(self.needed)

    def grade(self, record: Record, answer: Answer, verifier: Verifier) -> NoReturn:
        raise InputError(self.needed)

    def controls(self, record: Record) -> NoReturn:
        raise InputError(self.needed)
