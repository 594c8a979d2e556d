"""A case's conversation, written as a generator: it yields each request and is sent the reply.

A dialogue must be a pure function of its replies. `resume`, `score` and `reproduce` play it again
from the stored ones.
"""

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from sealbench.base.faults import Fault, Role
from sealbench.base.frozen import Frozen
from sealbench.base.storage import Record
from sealbench.endpoint.reply import Reply

Ending = TypeVar("Ending")


@dataclass(frozen=True)
class Turn:
    """One request of a dialogue, and the role that is to answer it."""

    messages: Sequence[Record]
    role: Role = "model"
    schema: Record | None = None  # asks for JSON mode
    fields: Record = field(default_factory=dict)  # the rest of the request, such as tools
    # The answer's form where JSON mode is not asked for. `--response-format json_schema` sends it.
    optional_schema: Record | None = None
    later_tokens: int = 0  # how much this conversation may still add to the prompt


Dialogue = Generator[Turn, Reply, Ending]


class Answer(Frozen):
    """What the tested model gave, and what the judges made of it."""

    content: str | None
    fields: Record = {}  # what else a row of the responses file says of it
    findings: Record = {}  # filled in from the Judgement


@dataclass(frozen=True)
class Judgement:
    """What the judges found, which `grade` then reads as `answer.findings`."""

    findings: Record = field(default_factory=dict)
    unreadable: str | None = None  # evidence that the verdict could not be read
    by: Role = "judge"  # whose verdict that was


@dataclass(frozen=True)
class Probe:
    """A request of our own for preflight, which proves something that the suite relies on."""

    name: str
    turn: Turn
    check: Callable[[Reply], Fault | None]  # runs on a reply that shows no fault of the path
    proves: str
    cause_if_rejected: str = "rejected"
