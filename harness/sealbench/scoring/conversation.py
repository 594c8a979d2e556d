"""Plays a sample's dialogue on its stored replies. That yields all but the grade."""

import hashlib
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol, cast

from sealbench.base.errors import InputError, SandboxError
from sealbench.base.faults import Fault, Role, fault, sandbox_fault
from sealbench.base.storage import Record
from sealbench.endpoint.acceptance import Expected, accept
from sealbench.endpoint.diagnosis import Diagnosis, diagnose
from sealbench.endpoint.exchange import Exchange
from sealbench.endpoint.reply import Reply
from sealbench.records.provenance import Method, ServerFacts
from sealbench.records.request import RequestFacts
from sealbench.records.sample import Sample, StoredAction, StoredTurn
from sealbench.scoring.actions import OutcomeSource, StoredOutcomes
from sealbench.scoring.repair import repair
from sealbench.suites.cases import Cases, SampleId
from sealbench.suites.dialogue import MAX_ACTIONS, Action, Dialogue, Judgement, Outcome, Turn
from sealbench.suites.upstream import FAILED_QUERY, NO_REPLY
from sealbench_profiles import BUDGET_MESSAGE

FIRST_TURN = ""

OnAnswered = Callable[[Turn, StoredTurn], None]  # sees each turn before the dialogue goes on


class ReplySource(Protocol):
    """Where one role's replies are stored, and the conditions by which they are read."""

    @property
    def request(self) -> RequestFacts: ...

    @property
    def served_as(self) -> str | None: ...

    @property
    def server(self) -> ServerFacts: ...

    def tries(self, sample_id: SampleId, turn: str) -> Sequence[Exchange]: ...


@dataclass(frozen=True)
class Transcripts:
    """A run's stored replies: in its journals, in a bundle, or in upstream's responses file."""

    cases: Cases
    sources: Mapping[Role, ReplySource]
    method: Method = "pristine"
    # A responses file keeps only the tested model's answer. With its rows, only judges speak.
    rows: Mapping[SampleId, Record] = field(default_factory=dict)
    gave_up: bool = False  # on the samples that were asked in vain
    outcomes: OutcomeSource = field(default_factory=StoredOutcomes)

    def sample(self, sample_id: SampleId) -> Sample:
        """Read one sample as far as its replies go."""
        if NO_REPLY in self.rows.get(sample_id, ()):
            found = fault("invalid_reply", "the run that wrote this file got no reply")
            return Sample(id=sample_id, fault=found).given_up()
        if not (self.rows or self.sources["model"].tries(sample_id, FIRST_TURN)):
            return Sample(id=sample_id, awaits=StoredTurn(role="model", name=FIRST_TURN, tries=[]))
        return Conversation(self, sample_id).advance()


class Conversation:
    """One sample's dialogue. It stays alive between turns, so that no step is played twice."""

    def __init__(self, transcripts: Transcripts, sample_id: SampleId) -> None:
        self.turn: Turn | None = None  # the one that awaits its reply
        self._transcripts, self._id, self._suite = transcripts, sample_id, transcripts.cases.suite
        self._turn_name = FIRST_TURN
        self._stored: list[StoredTurn] = []
        self._actions: list[StoredAction] = []
        self._heard: list[tuple[Turn, Reply]] = []
        self._diagnosis = Diagnosis("clean")
        self._repaired: str | None = None
        self._dialogue = self._play(transcripts.cases.records[sample_id.record])

    def advance(self, answered: OnAnswered = lambda *_: None) -> Sample:
        """Feed the dialogue the replies that are stored by now, until it ends or awaits one."""
        try:
            turn = self.turn or self._await(next(self._dialogue))
            while True:
                stored, outcome = self._look_up(turn)
                if not isinstance(outcome, Reply):
                    return self._pending(stored, outcome)
                answered(turn, stored)
                self._stored.append(stored)
                self._heard.append((replace(turn, messages=()), outcome))
                turn = self._await(self._dialogue.send(outcome))
        except StopIteration as end:
            finished: Sample = end.value
            return finished
        except SandboxError as error:  # in an action; a new conversation tries it again
            return self._sample(self._stored, fault=sandbox_fault(error))

    def replies_of(self, role: Role) -> list[Reply]:
        return [reply for turn, reply in self._heard if turn.role == role]

    def _await(self, turn: Turn | Action) -> Turn:
        """Take the dialogue through any actions, to its next turn."""
        while isinstance(turn, Action):
            turn = self._dialogue.send(cast(Reply, self._act(turn)))
        number = 1 + sum(stored.role == turn.role for stored in self._stored)
        self.turn, self._turn_name = turn, FIRST_TURN
        if (turn.role, number) != ("model", 1):
            self._turn_name = f"{turn.role} {number} {_digest(turn.messages)}"
        return turn

    def _act(self, action: Action) -> Outcome:
        if len(self._actions) == MAX_ACTIONS:
            raise InputError(f"{self._suite.name} must end a case within {MAX_ACTIONS} actions.")
        name = f"action {len(self._actions) + 1} {_digest(action.given)}"
        outcome = self._transcripts.outcomes.outcome(self._id, name, action)
        self._actions.append(StoredAction(name=name, after=len(self._stored), outcome=outcome))
        return outcome

    def _look_up(self, turn: Turn) -> tuple[StoredTurn, Reply | Fault | None]:
        source = self._transcripts.sources.get(turn.role)
        tries = list(source.tries(self._id, self._turn_name)) if source else []
        stored = StoredTurn(role=turn.role, name=self._turn_name, tries=tries)
        if not (source and tries):
            return stored, None
        expected = Expected(source.served_as, source.server.learned.tokens_read)
        return stored, accept(tries[-1], {"messages": turn.messages}, expected, tries[:-1])

    def _pending(self, awaited: StoredTurn, failed: Fault | None) -> Sample:
        if failed and awaited.role != "model":
            failed = fault(failed.cause, f"the {awaited.role}: {failed.evidence}").of(awaited.role)
        known = self._diagnosis.fault or self._earlier_fault()
        found = failed or (known if known and known.in_path else None)
        return self._sample([*self._stored, awaited], fault=found, awaits=awaited)

    def _sample(self, turns: list[StoredTurn], **found: object) -> Sample:
        first = next((turn.tries for turn in turns if turn.name == FIRST_TURN), [])
        later = [turn for turn in turns if turn.name != FIRST_TURN and turn.tries]
        played = {"tries": first, "turns": later, "actions": self._actions}
        return Sample.model_validate({"id": self._id, **played, **found})

    def _play(self, record: Record) -> Dialogue[Sample]:
        suite, row = self._suite, self._transcripts.rows.get(self._id)
        answer = suite.answer_in(row) if row else (yield from suite.ask(record))
        if row and answer.content == FAILED_QUERY:
            evidence = f"upstream's request failed, and it stored {FAILED_QUERY!r}"
            self._diagnosis = Diagnosis("unparsable", fault("unreachable", evidence))
        else:
            self._heard += [(suite.framed(""), Reply(answer.content))] if row else []
            self._classify(answer.content)
        mended = {} if self._repaired is None else {"content": self._repaired}
        judgement = yield from suite.judge(record, answer.but(**mended))
        found = self._diagnosis.fault
        thoughts = (reply.reasoning.rstrip() for reply in self.replies_of("model"))
        return self._sample(
            self._stored,
            kind=self._diagnosis.kind,
            fault=found if found and found.in_path else self._judges_fault(judgement) or found,
            repaired=self._repaired,
            repaired_fields={
                name: text
                for name in suite.reply_fields
                if isinstance(earlier := answer.fields.get(name), str)
                if (text := self._repair(Reply(earlier))) is not None
            },
            budget_closed=any(text.endswith(BUDGET_MESSAGE.strip()) for text in thoughts),
            answer=answer.but(findings=judgement.findings),
        )

    @property
    def _of_model(self) -> list[tuple[Turn, Reply]]:
        return [(turn, reply) for turn, reply in self._heard if turn.role == "model"]

    def _classify(self, content: str | None) -> None:
        """Class the answer by the worst of the tested model's replies."""
        *earlier, (turn, last) = self._of_model
        if content == last.content:
            self._repaired = self._repair(last)
        # A repair that yields a usable answer makes the reply clean. Any other leaves it as it was.
        if self._repaired is not None and self._suite.well_formed(self._repaired):
            # Free text does not show by its form that it is whole, so how it ended still counts.
            whole = turn.schema is not None or self._transcripts.method == "recovered"
            content = self._repaired
            last = Reply(content) if whole else replace(last, content=content)
        found = [self._diagnose(*heard) for heard in earlier]
        found.append(self._diagnose(turn, last, self._suite.well_formed(content)))
        self._diagnosis = min(found, key=_gravity)

    def _repair(self, reply: Reply) -> str | None:
        return repair(self._transcripts.method, reply, self._suite.well_formed, self._suite.mended)

    def _diagnose(self, turn: Turn, reply: Reply, well_formed: bool = True) -> Diagnosis:
        source = self._transcripts.sources.get(turn.role)
        return diagnose(
            reply,
            source.request.json_mode(turn) if source else turn.schema is not None,
            well_formed,
            may_refuse=self._suite.refusal_is_answer,
            may_call="tools" in turn.fields,
            cap=source.server.cap if source else None,
            marks=source.server.learned.leaked_marks if source else (),
        )

    def _earlier_fault(self) -> Fault | None:
        found = [self._diagnose(*heard) for heard in self._of_model]
        return min(found, key=_gravity).fault if found and self._repaired is None else None

    def _judges_fault(self, judgement: Judgement) -> Fault | None:
        for turn, reply in self._heard:
            found = None if turn.role == "model" else self._diagnose(turn, reply).fault
            if found and (found.in_path or found.cause == "filtered"):
                evidence = f"the {turn.role}'s reply is broken: {found.evidence}"
                return fault("unreadable_verdict", evidence).of(turn.role)
        if judgement.unreadable is None:
            return None
        role, source = judgement.by, self._transcripts.sources.get(judgement.by)
        who = f"the {role}, {source.request.label}," if source else f"the {role}"
        evidence = f"{who} gave no verdict: {judgement.unreadable}"
        return fault("unreadable_verdict", evidence).of(role)


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:16]


def _gravity(found: Diagnosis) -> int:
    return 2 if found.fault is None else int(not found.fault.in_path)
