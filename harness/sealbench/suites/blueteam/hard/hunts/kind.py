"""Lets the model hunt through the agent's tools, and marks the login and the hosts it names."""

import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated

from pydantic import BaseModel, Field

from sealbench.base.storage import Record
from sealbench.suites.blueteam.grading import names
from sealbench.suites.blueteam.grading.logs.answer import KEYS, names_in
from sealbench.suites.blueteam.grading.marks import Marks, f1, named
from sealbench.suites.blueteam.grading.reader import Fields
from sealbench.suites.blueteam.grading.reply_grade import grade_reply
from sealbench.suites.blueteam.hard.case import Drawn, Kind
from sealbench.suites.blueteam.hard.hunts import generator, solver
from sealbench.suites.blueteam.hard.hunts.solver import Event
from sealbench.suites.blueteam.prompts import agent, form
from sealbench.suites.blueteam.prompts.brief import Brief
from sealbench.suites.canary.builtin.rng import Rng
from sealbench.suites.dialogue import Answer, Dialogue
from sealbench.suites.grade import Grade
from sealbench.verifier.verifier import Verifier

INSTRUCTIONS = f"""\
{form.ONE_OBJECT}
- "account": the user of that one VPN login.
- "address": its peer.
- "hosts": a list of the hosts of all the sessions that lead from it to the read, the last included.
Nothing counts unless the account and the address are right."""
SCHEMA = form.object_of(account=form.TEXT, address=form.TEXT, hosts=form.list_of(form.TEXT))
_KEYS = {
    "account": (
        "account",
        "user_name",
        "vpn_user",
        "compromised_account",
        *KEYS["compromised_accounts"],
    ),
    "address": (
        "address",
        "peer",
        "outside_address",
        "attacker_address",
        *KEYS["attacker_addresses"],
    ),
    "hosts": ("hosts", "compromised_hosts", *KEYS["compromised_hosts"]),
}
_SPELLINGS = {
    "account": names.account,
    "address": names.address,
    "hosts": lambda name: names.host(name.partition("/")[0]),  # a session names its host
}


def _latest_as_shown(events: list[Event], use: Event) -> Event:
    earlier = [event for event in events if event.shown_time <= use.shown_time]
    return earlier[-1] if earlier else events[0]


# Each follows the names from log to log, and misjudges whose a name was.
_PICKS: dict[str, solver.Pick] = {
    "the first holder of each name": lambda events, use: events[0],
    "the last holder of each name": lambda events, use: events[-1],
    "as if all clocks agreed": _latest_as_shown,
}


class Truth(BaseModel, extra="forbid", frozen=True):
    account: str
    address: str
    hosts: Annotated[frozenset[str], Field(max_length=100)]


class Hunts(Kind[Truth]):
    truth_model = Truth
    asked_like = "agent"

    def generate(self, rng: Rng, level: int) -> Drawn:
        return generator.generate(rng, level)

    def ask(self, brief: Brief) -> Dialogue[Answer]:
        """The first turn tells preflight how far it may grow. The other kinds' prompts do not."""
        dialogue = agent.investigate(brief, INSTRUCTIONS, SCHEMA)
        turn = replace(next(dialogue), later_tokens=agent.LATER_TOKENS)
        try:
            while True:
                turn = dialogue.send((yield turn))
        except StopIteration as end:
            answer: Answer = end.value
            return answer

    def is_answer(self, found: Record) -> bool:
        return Fields.of_answer(found).has(*_KEYS["account"], *_KEYS["address"])

    def grade(self, truth: Truth, answer: Answer) -> Grade:
        return grade_reply(answer.content, self.is_answer, lambda found: self._marks(truth, found))

    def _marks(self, truth: Truth, found: Record) -> Marks:
        fields = Fields.of_answer(found, *(key for keys in _KEYS.values() for key in keys))
        said = {
            part: {*map(_SPELLINGS[part], names_in(fields, keys))} for part, keys in _KEYS.items()
        }
        unread = {
            part for part, keys in _KEYS.items() if "" in said[part] or fields.may_hide(*keys)
        }
        true = {"account": {truth.account}, "address": {truth.address}, "hosts": set(truth.hosts)}
        at_best = {part: true[part] if part in unread else said[part] for part in true}
        notes = named("could not read", unread)
        for part in sorted(true.keys() - unread):
            notes += named(f"missed {part}", true[part] - said[part])
            notes += named(f"wrong {part}", said[part] - true[part])
        login, hosts, score = _scores(said, true)
        return Marks(
            score,
            "; ".join(notes),
            {"login": login, "hosts": hosts},
            format_loss=round(_scores(at_best, true)[-1] - score, 9),
        )

    def controls(self, brief: Brief) -> Mapping[str, Answer]:
        answers = {name: solver.follow(brief, _of_holders(pick)) for name, pick in _PICKS.items()}
        return {name: Answer(content=json.dumps(answer)) for name, answer in answers.items()}

    def solve(self, brief: Brief, truth: Truth, verifier: Verifier) -> Answer:
        return Answer(content=json.dumps(solver.follow(brief)))


def _of_holders(pick: solver.Pick) -> solver.Pick:
    return lambda events, use: pick([e for e in events if e.fields and not e.denied], use)


def _scores(
    said: Mapping[str, set[str]], true: Mapping[str, set[str]]
) -> tuple[float, float, float]:
    """For the login, for the hosts, and in all."""
    login = float(all(said[part] == true[part] for part in ("account", "address")))
    given, hosts = said["hosts"] - {""}, true["hosts"]
    share = f1(len(hosts), len(hosts - given), len(given - hosts))
    return login, share, round(login * (1 + share) / 2, 9)
