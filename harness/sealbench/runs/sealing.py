"""Turns a run's journal and scorecard into its bundle."""

from sealbench.endpoint.marks import leaked_mark
from sealbench.endpoint.reply import read_reply
from sealbench.request import RequestFacts
from sealbench.results.files import LOG, UNSCORED, conclude, landing
from sealbench.results.local_facts import harness_facts, verifier_facts
from sealbench.results.outcome import Outcome, write_bundle
from sealbench.results.provenance import Landing, Provenance, Session, Thinking
from sealbench.runs.journal import PROBE, Asked, Began, Entry, Journal, Judged, Observed
from sealbench.runs.run import Run
from sealbench.storage import strict_json
from sealbench.text import printable, without_home


def seal_run(run: Run) -> Outcome:
    journal, scorecard = run.journal, run.scorecard().measured(run.verifier, run.on_event)
    session = _scored_session(journal)
    provenance = Provenance(
        finished=journal.entries[-1][1].at,
        cases=run.cases.source,
        selection=run.plan.selection,
        request=RequestFacts(**without_home(run.plan.request.model_dump())),
        hardware=session.hardware,
        model=session.model.model_copy(update={"served_as": journal.served_model}),
        server=session.server,
        thinking=Thinking(probes=_probe_landings(journal)),
        harness=harness_facts(run.cases.suite),
        verifier=verifier_facts(run.cases, run.slots, run.verifier),
        sessions=journal.sessions,
    )
    files = {LOG: "".join(_log_line(*entry) for entry in journal.entries).encode()}
    files[UNSCORED] = b"".join(
        strict_json({"attempt": attempt, "key": entry.key, "exchange": entry.exchange})
        for attempt, entry in journal.entries
        if isinstance(entry, Asked) and (attempt != journal.attempt or entry.key.startswith(PROBE))
    )
    return write_bundle(run.folder, conclude(scorecard, provenance, run.gates), files)


def _scored_session(journal: Journal) -> Session:
    """The one in which the last case was answered. A later one may have found the server down."""
    current = answering = journal.sessions[-1]
    for attempt, entry in journal.entries:
        if isinstance(entry, Observed):
            current = entry.session
        elif (
            isinstance(entry, Asked)
            and attempt == journal.attempt
            and not entry.key.startswith(PROBE)
        ):
            answering = current if entry.exchange.status else answering
    return answering


def _probe_landings(journal: Journal) -> dict[str, Landing]:
    return {
        entry.key.removeprefix(PROBE): landing(
            reply.thought, bool(leaked_mark(reply.content or ""))
        )
        for attempt, entry in journal.entries
        if isinstance(entry, Asked) and attempt == journal.attempt and entry.key.startswith(PROBE)
        if (reply := read_reply(entry.exchange.body))
    }


def _log_line(attempt: int, entry: Entry) -> str:
    if isinstance(entry, Began):
        text = "run began"
    elif isinstance(entry, Observed):
        seen = entry.session.server.observed
        facts = seen.model_dump(include={"software", "build", "context", "output_cap", "slots"})
        text = "server: " + ", ".join(
            f"{name} {value or 'unknown'}" for name, value in facts.items()
        )
    elif isinstance(entry, Asked):
        exchange = entry.exchange
        text = f"{entry.key}: {exchange.error or f'HTTP {exchange.status}'}, {exchange.seconds} s"
    elif isinstance(entry, Judged):
        gate = entry.gate
        failure = f", {gate.failure}" if gate.failure else ""
        text = f"gate {gate.name} {gate.state}{failure}: {gate.evidence}"
    else:
        text = entry.text
    one_line = printable(text, keep="")
    return f"{entry.at} attempt {attempt} {one_line}\n"
