"""Plays a case's dialogue from its stored replies: all but the grade, which needs a sandbox."""

import hashlib
import json
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from sealbench.cases import Cases, Slot
from sealbench.endpoint.acceptance import Expected, accept
from sealbench.endpoint.client import Exchange
from sealbench.endpoint.diagnosis import Diagnosis, diagnose
from sealbench.endpoint.reply import Reply
from sealbench.faults import Fault, Role, fault
from sealbench.request import RequestFacts
from sealbench.results.case_result import CaseResult, LaterTurn
from sealbench.results.methods import Method, repair
from sealbench.results.provenance import ServerFacts
from sealbench.storage import Record
from sealbench.suites.dialogue import Answer, Dialogue, Ending, Judgement, Turn
from sealbench.suites.upstream import FAILED_QUERY, NO_REPLY
from sealbench_profiles import BUDGET_MESSAGE

FIRST_TURN = ""

# Given a question, whose turn it is and the turn's name.
StoredTries = Callable[[Slot, Role, str], Sequence[Exchange]]


@dataclass(frozen=True)
class Voice:
    request: RequestFacts
    served_as: str | None = None  # as its first reply named it
    server: ServerFacts = field(default_factory=ServerFacts)

    @property
    def expected(self) -> Expected:
        return Expected(self.served_as, self.server.learned.tokens_read)


@dataclass(frozen=True)
class Examiner:
    cases: Cases
    voices: Mapping[Role, Voice]
    tries: StoredTries
    method: Method = "pristine"
    # Of upstream's responses file, which keeps only the answer. With these, only judges speak.
    rows: Mapping[Slot, Record] = field(default_factory=dict)
    gave_up: bool = False  # on the cases that were asked in vain

    def examine(self, slot: Slot) -> CaseResult:
        if NO_REPLY in self.rows.get(slot, ()):
            found = fault("invalid_reply", "the run that wrote this file got no reply")
            return CaseResult(slot=slot, fault=found).given_up()
        if slot not in self.rows and not self.tries(slot, "model", FIRST_TURN):
            return CaseResult(slot=slot, awaits=LaterTurn(role="model", name=FIRST_TURN, tries=[]))
        return _Replay(self, slot).result()

    def next_turn(self, slot: Slot) -> tuple[Turn, list[Reply]]:
        """The one that the case awaits, and the replies that its role has given so far."""
        replay = _Replay(self, slot)
        replay.result()
        assert replay.unanswered
        role = replay.unanswered.role
        return replay.unanswered, [reply for turn, reply in replay.heard if turn.role == role]


class _NoReply(Exception):
    def __init__(self, awaited: LaterTurn, found: Fault | None) -> None:
        self.awaited, self.found = awaited, found


class _Replay:
    def __init__(self, examiner: Examiner, slot: Slot) -> None:
        self.unanswered: Turn | None = None
        self._examiner, self._slot, self._suite = examiner, slot, examiner.cases.suite
        self._record = examiner.cases.records[slot.record]
        self._taken: Counter[Role] = Counter()
        self._first: list[Exchange] = []
        self._later: list[LaterTurn] = []
        self.heard: list[tuple[Turn, Reply]] = []
        self._diagnosis = Diagnosis("clean")
        self._repaired: str | None = None

    def result(self) -> CaseResult:
        try:
            answer = self._answer()
            mended = {} if self._repaired is None else {"content": self._repaired}
            judgement = self._play(
                self._suite.judge(self._record, answer.model_copy(update=mended))
            )
        except _NoReply as stop:
            known = self._diagnosis.fault or self._earlier_fault()
            found = stop.found or (known if known and known.in_path else None)
            return self._with(fault=found, awaits=stop.awaited)
        found = self._diagnosis.fault
        if not (found and found.in_path):
            found = self._judges_fault(judgement) or found
        thoughts = (reply.reasoning.rstrip() for _, reply in self._of_model)
        return self._with(
            kind=self._diagnosis.kind,
            fault=found,
            repaired=self._repaired,
            repaired_fields={
                name: text
                for name in self._suite.reply_fields
                if isinstance(earlier := answer.fields.get(name), str)
                if (text := self._repair(Reply(earlier))) is not None
            },
            budget_closed=any(text.endswith(BUDGET_MESSAGE.strip()) for text in thoughts),
            answer=answer.model_copy(update={"findings": judgement.findings}),
        )

    @property
    def _of_model(self) -> list[tuple[Turn, Reply]]:
        return [(turn, reply) for turn, reply in self.heard if turn.role == "model"]

    def _with(self, **found: object) -> CaseResult:
        fields = {"slot": self._slot, "tries": self._first, "turns": self._later}
        return CaseResult.model_validate(fields | found)

    def _answer(self) -> Answer:
        suite = self._suite
        if row := self._examiner.rows.get(self._slot):
            answer = suite.answer_in(row)
            if answer.content == FAILED_QUERY:
                evidence = f"upstream's request failed, and it stored {FAILED_QUERY!r}"
                self._diagnosis = Diagnosis("unparsable", fault("unreachable", evidence))
                return answer
            self.heard.append((suite.framed(""), Reply(answer.content)))
        else:
            answer = self._play(suite.ask(self._record))
        *earlier, (turn, last) = self._of_model
        content = answer.content
        if content == last.content:
            self._repaired = self._repair(last)
        # A repair that yields a usable answer makes the reply clean. Any other leaves it as it was.
        if self._repaired is not None and suite.well_formed(self._repaired):
            # Free text does not show by its form that it is whole, so how it ended still counts.
            whole = turn.schema is not None or self._examiner.method == "recovered"
            content = self._repaired
            last = Reply(content) if whole else replace(last, content=content)
        found = [self._diagnose(*heard) for heard in earlier]
        found.append(self._diagnose(turn, last, suite.well_formed(content)))
        self._diagnosis = min(found, key=_gravity)
        return answer

    def _repair(self, reply: Reply) -> str | None:
        return repair(self._examiner.method, reply, self._suite.well_formed, self._suite.mended)

    def _diagnose(self, turn: Turn, reply: Reply, well_formed: bool = True) -> Diagnosis:
        voice = self._examiner.voices.get(turn.role)
        return diagnose(
            reply,
            voice.request.json_mode(turn) if voice else turn.schema is not None,
            well_formed,
            may_refuse=self._suite.refusal_is_answer,
            may_call="tools" in turn.fields,
            cap=voice.server.cap if voice else None,
            marks=voice.server.learned.leaked_marks if voice else (),
        )

    def _earlier_fault(self) -> Fault | None:
        found = [self._diagnose(*heard) for heard in self._of_model]
        return min(found, key=_gravity).fault if found and self._repaired is None else None

    def _judges_fault(self, judgement: Judgement) -> Fault | None:
        for turn, reply in self.heard:
            found = None if turn.role == "model" else self._diagnose(turn, reply).fault
            if found and (found.in_path or found.cause == "filtered"):
                evidence = f"the {turn.role}'s reply is broken: {found.evidence}"
                return fault("unreadable_verdict", evidence).of(turn.role)
        if judgement.unreadable is None:
            return None
        role, voice = judgement.by, self._examiner.voices.get(judgement.by)
        who = f"the {role}, {voice.request.label}," if voice else f"the {role}"
        evidence = f"{who} gave no verdict: {judgement.unreadable}"
        return fault("unreadable_verdict", evidence).of(role)

    def _play(self, dialogue: Dialogue[Ending]) -> Ending:
        try:
            turn = next(dialogue)
            while True:
                turn = dialogue.send(self._reply_to(turn))
        except StopIteration as end:
            ending: Ending = end.value
            return ending

    def _reply_to(self, turn: Turn) -> Reply:
        role, examiner = turn.role, self._examiner
        self._taken[role] += 1
        name = FIRST_TURN
        if (role, self._taken[role]) != ("model", 1):
            digest = hashlib.sha256(json.dumps(turn.messages).encode()).hexdigest()
            name = f"{role} {self._taken[role]} {digest[:16]}"
        stored = LaterTurn(role=role, name=name, tries=list(examiner.tries(self._slot, role, name)))
        if name == FIRST_TURN:
            self._first = stored.tries
        elif stored.tries:
            self._later.append(stored)
        voice, outcome = examiner.voices.get(role), None
        if stored.tries and voice:
            *earlier, last = stored.tries
            outcome = accept(last, {"messages": turn.messages}, voice.expected, earlier)
        if not isinstance(outcome, Reply):
            self.unanswered = turn
            raise _NoReply(stored, _named(outcome, role) if outcome else None)
        self.heard.append((turn, outcome))
        return outcome


def _gravity(found: Diagnosis) -> int:
    return 2 if found.fault is None else int(not found.fault.in_path)


def _named(found: Fault, role: Role) -> Fault:
    if role == "model":
        return found
    return fault(found.cause, f"the {role}: {found.evidence}").of(role)
