"""Scores stored replies, from upstream's responses file or from a bundle. No model is asked."""

from dataclasses import dataclass
from pathlib import Path

from sealbench.cases import read_records
from sealbench.endpoint.client import now
from sealbench.errors import InputError, SandboxError
from sealbench.events import OnEvent, ignore_events
from sealbench.faults import fault
from sealbench.gates import verifier_checks
from sealbench.gates.advice import advice
from sealbench.gates.result import Gate, GateResult, preflight_result, stopped
from sealbench.results.files import JUDGED, LOG, STATS, UNSCORED, conclude, write_upstream_files
from sealbench.results.local_facts import harness_facts, verifier_facts
from sealbench.results.methods import Method
from sealbench.results.outcome import Outcome, write_bundle
from sealbench.results.provenance import Hardware, ModelFacts, Provenance
from sealbench.results.rows import examine_rows
from sealbench.results.scorecard import Scorecard
from sealbench.results.sealed import is_bundle, read_sealed, reexamine
from sealbench.results.summary import summarize
from sealbench.runs.folder import check_unused, locked
from sealbench.storage import Record
from sealbench.suites import find_suite
from sealbench.text import quote, without_home
from sealbench.verifier.verifier import Verifier
from sealbench_bundles import open_bundle
from sealbench_profiles import observe_machine


@dataclass(frozen=True)
class Stored:
    scorecard: Scorecard
    facts: Record  # the fields of the provenance that scoring again does not change
    gates: list[GateResult]
    carried: dict[str, bytes]


def score_stored(
    path: Path,
    folder: Path,
    verifier: Verifier,
    suite_name: str = "canary",
    method: Method = "pristine",
    model: str | None = None,
    on_event: OnEvent = ignore_events,
) -> Outcome:
    if is_bundle(path):
        stored = _from_bundle(path, method, model)
    else:
        stored = _from_responses(path, suite_name, method, model)
    check_unused(folder)
    scorecard = stored.scorecard
    asked = {
        frozenset(scorecard.results[n].slot.case for n in ns) for ns in scorecard.by_model.values()
    }
    if len(asked) > 1:
        raise InputError(
            f"The models in {path} answered different cases, so they share no floor. "
            "Score them one at a time, with --model LABEL."
        )
    cases, slots = scorecard.cases, [result.slot for result in scorecard.results]
    tools = scorecard.tooled(verifier)

    gate = preflight_result([verifier_checks.self_test(cases, slots, tools, on_event)])
    if gate.passed:
        try:
            scorecard = _scored(scorecard, verifier, on_event)
        except SandboxError as error:
            gate = stopped(Gate.FULL, fault("sandbox", without_home(str(error))))
    if not gate.passed:
        gate = gate.model_copy(update={"fix": advice("sandbox", None)})
        on_event(gate)
        return Outcome(folder, summarize(scorecard, [gate], "blocked"))

    provenance = Provenance(
        **stored.facts,
        finished=now(),
        cases=cases.source,
        harness=harness_facts(cases.suite, method),
        verifier=verifier_facts(cases, slots, tools),
    )
    result = conclude(scorecard, provenance, stored.gates or [gate])
    line = f"{provenance.finished} scored {len(slots)} stored replies by the {method} method\n"
    carried = {**stored.carried, LOG: stored.carried.get(LOG, b"") + line.encode()}
    with locked(folder):
        check_unused(folder)
        write_upstream_files(scorecard, folder, (JUDGED, STATS))
        return write_bundle(folder, result, carried)


def _scored(scorecard: Scorecard, verifier: Verifier, on_event: OnEvent) -> Scorecard:
    graded = scorecard.graded(verifier, on_event)
    for result in graded.results:
        if result.fault and result.fault.cause == "sandbox":
            raise SandboxError(result.fault.evidence)
    return graded.measured(verifier, on_event)


def _only(model: str | None, rows: list[Record]) -> list[Record]:
    chosen = [row for row in rows if model in (None, row["model"])]
    if not chosen:
        labels = ", ".join(map(quote, dict.fromkeys(row["model"] for row in rows)))
        raise InputError(f"No row is from --model {quote(model or '')}. There are: {labels}.")
    return chosen


def _unknown_origin(scorecard: Scorecard) -> Record:
    return {
        "hardware": Hardware(harness=observe_machine()),
        "model": ModelFacts(label=", ".join(scorecard.by_model)),
    }


def _from_responses(path: Path, suite_name: str, method: Method, model: str | None) -> Stored:
    suite = find_suite(suite_name)
    rows = _only(model, read_records(path, suite, answered=True))
    rows = [{**row, "model": without_home(row["model"])} for row in rows]
    scorecard = examine_rows(suite, rows, path.name, method)
    return Stored(scorecard, _unknown_origin(scorecard), [], {})


def _from_bundle(path: Path, method: Method, model: str | None) -> Stored:
    with open_bundle(path) as bundle:
        parent = read_sealed(bundle)
        scorecard = reexamine(bundle, parent, method)
        carried = {name: bundle.read(name) for name in (LOG, UNSCORED) if name in bundle.paths}
    rows = _only(model, [row for row in scorecard.rows if row]) if model else None
    facts = parent.provenance
    if facts.request is None:
        if rows:
            scorecard = examine_rows(scorecard.cases.suite, rows, facts.cases.file, method)
        return Stored(scorecard, _unknown_origin(scorecard) | {"parent": bundle.id}, [], carried)
    kept = ("selection", "request", "model", "server", "thinking", "sessions")
    hardware = Hardware(harness=observe_machine(), server=facts.hardware.server)
    fields = {name: getattr(facts, name) for name in kept}
    fields |= {"hardware": hardware, "parent": bundle.id}
    return Stored(scorecard, fields, parent.summary.gates, carried)
