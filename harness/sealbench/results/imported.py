"""Scores a responses file that upstream wrote. No model is asked."""

import json
from collections import Counter
from pathlib import Path

from sealbench.cases import Slot, make_cases, read_records
from sealbench.endpoint.client import now
from sealbench.events import OnEvent, ignore_events
from sealbench.gates import verifier_checks
from sealbench.gates.advice import advice
from sealbench.gates.result import Gate, preflight_result, stopped
from sealbench.results.case_result import examine_row
from sealbench.results.local_facts import harness_facts, verifier_facts
from sealbench.results.outcome import Outcome, write_bundle
from sealbench.results.provenance import Hardware, ModelFacts, Provenance
from sealbench.results.scorecard import JUDGED, LOG, STATS, Scorecard
from sealbench.runs.folder import check_unused, locked
from sealbench.storage import Record
from sealbench.suites import find_suite
from sealbench.suites.suite import Suite
from sealbench.text import without_home
from sealbench.verifier.verifier import Verifier
from sealbench_profiles import observe_machine

ROW_ONLY_FIELDS = ("prompt_id", "pass_id", "response", "model", "score")


def examine_rows(suite: Suite, rows: list[Record], file: str | None) -> Scorecard:
    """Rows that ask the same question become passes of one case."""
    numbers: dict[str, int] = {}
    passes: Counter[int] = Counter()
    records: list[Record] = []
    results = []
    for row in rows:
        record = {name: value for name, value in row.items() if name not in ROW_ONLY_FIELDS}
        case = numbers.setdefault(json.dumps([row.get("prompt_id"), record]), len(numbers))
        if case == len(records):
            records.append(record)
        results.append(examine_row(suite, Slot(case, passes[case], case), row))
        passes[case] += 1
    return Scorecard(make_cases(suite, records, origin="responses", file=file), results, rows)


def score_responses(
    path: Path,
    folder: Path,
    verifier: Verifier,
    suite_name: str = "canary",
    on_event: OnEvent = ignore_events,
) -> Outcome:
    suite = find_suite(suite_name)
    rows = read_records(path, suite, answered=True)
    check_unused(folder)
    rows = [{**row, "model": without_home(row["model"])} for row in rows]
    scorecard = examine_rows(suite, rows, path.name)
    cases, slots = scorecard.cases, [result.slot for result in scorecard.results]

    gate = preflight_result([verifier_checks.self_test(cases, slots, verifier, on_event)])
    if gate.passed:
        scorecard = scorecard.graded(verifier, on_event)
        if failed := next((r.fault for r in scorecard.results if not r.grade), None):
            gate = stopped(Gate.FULL, failed)
    if not gate.passed:
        gate = gate.model_copy(update={"fix": advice("sandbox", None)})
        on_event(gate)
        return Outcome(folder, scorecard.summary("blocked", [gate]))

    provenance = Provenance(
        finished=now(),
        cases=cases.source,
        hardware=Hardware(harness=observe_machine()),
        model=ModelFacts(label=", ".join(dict.fromkeys(row["model"] for row in rows))),
        harness=harness_facts(suite),
        verifier=verifier_facts(cases, slots, verifier, on_event),
    )
    files = scorecard.bundle_files(provenance, [gate])
    files[LOG] = f"{provenance.finished} scored {len(rows)} rows of unknown provenance\n".encode()
    with locked(folder):
        check_unused(folder)
        scorecard.write_upstream_files(folder, (JUDGED, STATS))
        return write_bundle(folder, files, provenance, scorecard.sealed_summary([gate]))
