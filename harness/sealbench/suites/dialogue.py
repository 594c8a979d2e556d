"""A case's conversation, written as a generator: it yields each request and is sent the reply.

Between requests it may `perform` an action in the sandbox. A dialogue must be a pure function of
its replies and of its actions' outcomes. `resume`, `score` and `reproduce` play it again from the
stored ones.
"""

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass, field
from typing import Self, TypeVar, cast

from pydantic import Field

from sealbench.base.faults import Fault, Role
from sealbench.base.frozen import Frozen
from sealbench.base.storage import Record
from sealbench.base.text import without_home
from sealbench.endpoint.reply import Reply
from sealbench.verifier.sandbox import Exit, Job
from sealbench.verifier.verifier import Verifier

MAX_ACTIONS = 100  # in one sample
MAX_OUTPUT_CHARACTERS = 32_000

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


class Outcome(Frozen):
    """What came of an action. It is stored, so in someone else's bundle it may be any text."""

    status: str = Field(max_length=60)  # a few words of ours, the same on every machine
    output: str = Field("", max_length=MAX_OUTPUT_CHARACTERS)

    @classmethod
    def of(cls, done: Exit) -> Self:
        """How a command ended, with the start of its standard output and error."""
        output = (done.stdout + done.stderr).decode(errors="replace")
        return cls(status=done.describe(), output=output[:MAX_OUTPUT_CHARACTERS])


@dataclass(frozen=True)
class Action:
    """Work in the sandbox between two turns. Each starts from nothing but what it brings."""

    given: object  # JSON: all that the outcome depends on, besides the case
    run: Callable[[Verifier], Outcome]  # raises SandboxError where no outcome can be had

    @classmethod
    def of(cls, job: Job) -> Self:
        """One command, in a workspace that holds the job's files."""
        files = {name: data.hex() for name, data in job.files.items()}
        given = [list(job.argv), files, job.stdin.hex()]
        return cls(given, lambda verifier: Outcome.of(verifier.sandbox.run(job)))

    def outcome(self, verifier: Verifier) -> Outcome:
        """Run it. The sandbox's list of mounts may name a home folder, which no bundle should."""
        found = self.run(verifier)
        return found.but(output=without_home(found.output))


def perform(action: Action) -> Dialogue[Outcome]:
    """Use as `outcome = yield from perform(action)`, at any time after the first turn."""
    # These casts spare every dialogue without actions a check of what it is sent.
    return cast(Outcome, (yield cast(Turn, action)))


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
