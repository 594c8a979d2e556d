"""Checks a bundle's claims against its own record of the run: its sessions and its log."""

import re
from collections import defaultdict
from collections.abc import Iterator

from sealbench.results.collection import Payload
from sealbench.results.difference import Difference
from sealbench.results.files import CASES, LOG, PROVENANCE, SUMMARY
from sealbench.results.provenance import Provenance, Session
from sealbench.results.sealed import SealedRun

_ASKED = re.compile(rb"\S+ attempt (\d{1,9}) (case \d+(?: pass \d+)?): .*, (\S+) s\s*")
_GATE = re.compile(rb"\S+ attempt \d+ gate (\w+) (passed|forced|stopped)\b")


def history_differences(bundle: Payload, sealed: SealedRun) -> Iterator[Difference]:
    facts = sealed.provenance
    if facts.request is None:  # a responses file has no history
        return
    attempt = facts.sessions[-1].attempt if facts.sessions else None
    if not any(
        _describes(session, facts) for session in facts.sessions if session.attempt == attempt
    ):
        yield Difference(
            PROVENANCE, None, "its model, server or request is in none of its sessions"
        )
    yield from _selection(facts)
    if facts.redacted:
        return
    if LOG not in bundle.paths:
        yield Difference(LOG, None, "it is missing")
        return
    asked: dict[str, list[str]] = defaultdict(list)
    gates = {}
    for line in bundle.lines(LOG):
        if (found := _ASKED.fullmatch(line)) and int(found[1]) == attempt:
            asked[found[2].decode()].append(found[3].decode(errors="replace"))
        elif found := _GATE.match(line):
            gates[found[1].decode()] = found[2].decode()
    for gate in sealed.summary.gates:
        if (logged := gates.get(gate.name, "never reached")) != gate.state:
            yield Difference(SUMMARY, None, f"{LOG} says that the {gate.name} gate was {logged}")
    for result in sealed.results:
        if sorted(asked.pop(result.slot.key, [])) != sorted(str(e.seconds) for e in result.tries):
            yield Difference(CASES, result.slot.case, f"its tries are not those in {LOG}")
    if asked:
        detail = (
            f"it lacks {len(asked)} of the questions in {LOG}, such as {next(iter(asked))[:40]}"
        )
        yield Difference(CASES, None, detail)


def _describes(session: Session, facts: Provenance) -> bool:
    stated = {"managed", "settings", "flags", "build", "observed"}
    same_model = session.model == facts.model.model_copy(
        update={"served_as": session.model.served_as}
    )
    same_server = session.server.model_dump(include=stated) == facts.server.model_dump(
        include=stated
    )
    # A stream changes no token, so it may be turned on within an attempt.
    chosen = [
        request
        and (request.label, request.settings.model_dump(exclude={"stream"}), request.refused)
        for request in (session.request, facts.request)
    ]
    return same_model and same_server and chosen[0] == chosen[1]


def _selection(facts: Provenance) -> Iterator[Difference]:
    whole, selection = facts.cases.chosen_from, facts.selection
    if whole is None:
        return
    most = min(whole.records, selection.limit or whole.records)
    if facts.cases.records > most or (facts.cases.records < most and not selection.only):
        yield Difference(
            PROVENANCE, None, f"its selection chooses {most} cases, not {facts.cases.records}"
        )
