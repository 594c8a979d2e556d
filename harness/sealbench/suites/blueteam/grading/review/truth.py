"""The part of truth.toml that both kinds of review have."""

from typing import Annotated

from pydantic import Field, StringConstraints

from sealbench.base.storage import Record
from sealbench.suites.blueteam.grading.truth_file import Items, Table, Truth

MAX_PLACES = 200  # in all of a truth's faults and neutral observations

# "app/views.py:40" or "app/views.py:40-44"
Place = Annotated[str, StringConstraints(pattern=r"^.+:[0-9]{1,6}(-[0-9]{1,6})?$")]


class Fault(Table, frozen=True):
    labels: Items[str] = Field(min_length=1)  # all are accepted; the first is the best
    sink: list[Place] = Field(min_length=1)  # where the harm is done
    decision: list[Place] = []  # where the wrong decision is made, if that is elsewhere

    @property
    def at(self) -> list[str]:
        return self.sink + self.decision


class Neutral(Table, frozen=True):
    """A defensible observation, which neither earns nor costs."""

    labels: Items[str] = Field(min_length=1)
    at: list[Place] = []  # anywhere, if empty


class Edit(Table, frozen=True):
    file: str
    find: str = ""
    replace: str
    line: int | None = None


class Fix(Table, frozen=True):
    edits: list[Edit] = Field(min_length=1)

    def as_answer(self) -> list[Record]:
        return [edit.model_dump(exclude_defaults=True) for edit in self.edits]


class ReviewTruth(Truth, frozen=True):
    faults: list[Fault] = Field(default=[], max_length=20)
    neutral: Items[Neutral] = []
    fixes: Items[Fix] = []  # two or more, built differently; each fixes every fault


def split_place(place: str) -> tuple[str, range]:
    file, _, lines = place.rpartition(":")
    first, _, last = lines.partition("-")
    return file, range(int(first), int(last or first) + 1)
