"""A sample is one case in one epoch. It is one line of cases.jsonl."""

from collections.abc import Callable, Iterator

from pydantic import Field

from sealbench.base.faults import Fault, Role
from sealbench.base.frozen import Frozen
from sealbench.base.storage import Record
from sealbench.endpoint.diagnosis import Kind
from sealbench.endpoint.exchange import Exchange
from sealbench.endpoint.reply import Reply
from sealbench.suites.cases import SampleId
from sealbench.suites.dialogue import Answer, Outcome
from sealbench.suites.grade import Grade

SOLVED = "solved"


class StoredTurn(Frozen):
    """The tries at one turn of a dialogue. The last one holds its reply."""

    role: Role
    name: str  # holds a digest of the messages, so that a reply fits no other request
    tries: list[Exchange]

    @property
    def failures(self) -> int:
        """Count the failed tries of an awaited turn. One that was set aside is no failure."""
        return 0 if self.tries and self.tries[-1].voided else len(self.tries)

    @property
    def reply(self) -> Reply | None:
        return self.tries[-1].reply if self.tries else None


class StoredAction(Frozen):
    """What came of one action of a dialogue."""

    name: str  # holds a digest of what it was given, so that an outcome fits no other action
    after: int  # how many turns came before it
    outcome: Outcome


class Sample(Frozen, validate_by_name=True, serialize_by_alias=True):
    """All that is known of one case in one epoch: its replies, their class, and its grade."""

    id: SampleId = Field(alias="slot")
    kind: Kind = "pending"
    fault: Fault | None = None
    grade: Grade | None = None
    why: str | None = None  # known once the controls have been tried
    generic: bool = False  # most of the model's answers to other cases solve this one too
    repaired: str | None = None  # what a kinder method scored in place of the content
    budget_closed: bool = False
    tries: list[Exchange] = []  # at the first turn; the last one holds its reply
    turns: list[StoredTurn] = []
    actions: list[StoredAction] = []
    # These are worked out from the replies, and never stored.
    answer: Answer | None = Field(None, exclude=True)  # as it came, before any repair
    repaired_fields: Record = Field({}, exclude=True)  # the answer's earlier replies, repaired
    awaits: StoredTurn | None = Field(None, exclude=True)

    @property
    def path_fault(self) -> bool:
        """A case that was given up on is counted apart."""
        return self.fault is not None and self.fault.in_path and self.kind != "unanswered"

    @property
    def failed_tries(self) -> int:
        return self.awaits.failures if self.awaits else 0

    @property
    def answered(self) -> bool:
        return self.kind not in ("pending", "unanswered")

    def given_up(self) -> "Sample":
        """This case as unanswered, if it was asked in vain. Upstream would have no score for it."""
        if self.kind != "pending" or self.fault is None or (self.awaits and not self.failed_tries):
            return self
        zero = Grade(score=0.0, outcome="no_input", forced_zero=True, verdict="unanswered")
        return self.but(kind="unanswered", grade=zero, answer=None)

    @property
    def standing(self) -> str:
        """Why it scored, as far as that is known yet."""
        if self.why is None and self.unjudged:
            return "unreadable verdict"
        if self.why is None and self.answered and self.fault and self.fault.in_path:
            return self.fault.failure.replace("_", " ")
        if self.why or self.fault or self.grade is None:
            return (self.why or self.kind).replace("_", " ")
        return self.grade.verdict or self.grade.outcome.replace("solved", "right")

    @property
    def unjudged(self) -> bool:
        return self.fault is not None and self.fault.cause == "unreadable_verdict"

    @property
    def clean_solve(self) -> bool:
        return self.kind == "clean" and self.grade is not None and self.grade.outcome == "solved"

    @property
    def credit(self) -> float:
        """What it earns."""
        if self.grade is None or self.fault:
            return 0
        return float(self.why == SOLVED) if self.grade.credit is None else self.grade.credit

    @property
    def scored_answer(self) -> Answer:
        assert self.answer
        if self.repaired is None and not self.repaired_fields:
            return self.answer
        content = self.answer.content if self.repaired is None else self.repaired
        fields = self.answer.fields | self.repaired_fields
        return self.answer.but(content=content, fields=fields)

    @property
    def exchanges(self) -> Iterator[list[Exchange]]:
        """The tries of each turn, whoever was asked."""
        return iter([self.tries, *(turn.tries for turn in self.turns)])

    @property
    def replies(self) -> list[Reply]:
        """The tested model's replies, in order."""
        return [reply for tried in self._answering if (reply := tried.reply)]

    @property
    def reply(self) -> Reply | None:
        return answering[-1].reply if (answering := self._answering) else None

    @property
    def seconds(self) -> float | None:
        """The tested model's time, without queueing wherever the server's timings show it."""
        spent = (_unqueued(tried) or tried.seconds for tried in self._answering)
        return sum(spent) if self._answering else None

    @property
    def loads(self) -> list[int]:
        """For each of the tested model's replies, the most requests that shared the server."""
        return [tried.concurrency for tried in self._answering]

    @property
    def may_have_queued(self) -> bool:
        return any(tried.concurrency > 1 and not _unqueued(tried) for tried in self._answering)

    def with_exchanges(self, change: Callable[[Exchange], Exchange]) -> "Sample":
        turns = [t.but(tries=[*map(change, t.tries)]) for t in self.turns]
        return self.but(tries=[*map(change, self.tries)], turns=turns)

    @property
    def _answering(self) -> list[Exchange]:
        turns = [self.tries, *(turn.tries for turn in self.turns if turn.role == "model")]
        return [tries[-1] for tries in turns if tries and self.answered]


def _unqueued(tried: Exchange) -> float | None:
    reply = tried.reply if tried.concurrency > 1 else None
    if reply is None or (writing := reply.seconds("predicted_ms", tried.seconds)) is None:
        return None
    return round(writing + (reply.seconds("prompt_ms", tried.seconds) or 0), 3)
