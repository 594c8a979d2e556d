"""Turns a run's journals and scorecard into its bundle."""

from sealbench.endpoint.marks import leaked_mark
from sealbench.endpoint.reply import read_reply
from sealbench.results.files import LOG, UNSCORED, conclude, landing
from sealbench.results.local_facts import harness_facts, verifier_facts
from sealbench.results.narrowing import only_asked
from sealbench.results.outcome import Outcome, write_bundle
from sealbench.results.provenance import Landing, Provenance, Thinking
from sealbench.runs.history import log_of, unscored_of
from sealbench.runs.journal import PROBE, Asked, Journal
from sealbench.runs.run import Run


def seal_run(run: Run) -> Outcome:
    journal = run.journal
    scorecard = only_asked(run.scorecard().measured(run.verifier, run.on_event))
    session = journal.scored_session()
    provenance = Provenance(
        finished=journal.entries[-1][1].at,
        gave_up=bool(scorecard.unanswered),
        cases=scorecard.cases.source,
        selection=run.plan.selection,
        request=run.cast.voices()["model"].request,
        hardware=session.hardware,
        model=session.model,
        server=session.server,
        roles=dict(scorecard.roles),
        thinking=Thinking(probes=_probe_landings(journal)),
        harness=harness_facts(run.cases.suite, prompt_version=session.prompt_version),
        verifier=verifier_facts(run.cases, run.slots, run.verifier),
        sessions=journal.sessions,
    )
    result = conclude(scorecard, provenance, run.gates)
    return write_bundle(
        run.folder, result, {LOG: log_of(run.cast), UNSCORED: unscored_of(run.cast)}
    )


def _probe_landings(journal: Journal) -> dict[str, Landing]:
    return {
        entry.key.removeprefix(PROBE): landing(
            reply.thought, bool(leaked_mark(reply.content or ""))
        )
        for attempt, entry in journal.entries
        if isinstance(entry, Asked) and attempt == journal.attempt and entry.key.startswith(PROBE)
        if (reply := read_reply(entry.exchange.body))
    }
