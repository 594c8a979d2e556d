"""Scores stored replies, from upstream's responses file or a bundle. Only a judge is asked."""

from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path

from sealbench.case_files import open_suite, read_records
from sealbench.cases import Selection, Slot
from sealbench.endpoint.client import now
from sealbench.errors import CheckFailed, InputError, SandboxError
from sealbench.events import OnEvent, ignore_events
from sealbench.faults import Role, fault
from sealbench.gates import thresholds, verifier_checks
from sealbench.gates.advice import advice
from sealbench.gates.result import Gate, GateResult, preflight_result, stopped
from sealbench.results.collection import open_result
from sealbench.results.consistency import case_file_differences
from sealbench.results.examiner import Examiner
from sealbench.results.files import JUDGED, LOG, STATS, UNSCORED, conclude, write_upstream_files
from sealbench.results.history_checks import history_differences
from sealbench.results.local_facts import harness_facts, verifier_facts
from sealbench.results.methods import Method
from sealbench.results.narrowing import only_asked
from sealbench.results.outcome import Outcome, write_bundle
from sealbench.results.provenance import (
    Hardware,
    ModelFacts,
    Provenance,
    RoleFacts,
    ServerFacts,
    is_same_model,
)
from sealbench.results.rows import cases_of_rows
from sealbench.results.scorecard import Scorecard, scorecard_of
from sealbench.results.sealed import examiner_of, is_bundle, read_sealed
from sealbench.results.summary import summarize
from sealbench.runs.cast import Cast
from sealbench.runs.folder import check_unused, locked
from sealbench.runs.history import log_line, log_of, unscored_of
from sealbench.runs.journal import Judged
from sealbench.runs.judging import JUDGES, judge_stored, too_few_verdicts
from sealbench.runs.plan import Pacing, Player
from sealbench.storage import Record
from sealbench.suites.source import Source
from sealbench.text import quote, without_home
from sealbench.verifier.verifier import Verifier
from sealbench_profiles import observe_machine


@dataclass(frozen=True)
class Scoring:
    suite: str = "canary"  # of a responses file
    options: Mapping[str, str] = field(default_factory=dict)
    source: Source = field(default_factory=Source)
    method: Method = "pristine"
    model: str | None = None  # only this model's rows
    judges: Mapping[Role, Player] = field(default_factory=dict)
    pacing: Pacing = field(default_factory=Pacing)


@dataclass(frozen=True)
class Stored:
    examiner: Examiner
    slots: list[Slot]
    facts: Record  # the fields of the provenance that scoring again does not change
    roles: Mapping[Role, RoleFacts] = field(default_factory=dict)
    gates: list[GateResult] = field(default_factory=list)
    carried: dict[str, bytes] = field(default_factory=dict)
    prompt_version: int | None = None
    scores: Mapping[Slot, float | None] = field(default_factory=dict)  # as they were before


def score_stored(
    path: Path,
    folder: Path,
    verifier: Verifier,
    how: Scoring | None = None,
    on_event: OnEvent = ignore_events,
) -> Outcome:
    how = how or Scoring()
    stored = _from_bundle(path, how) if is_bundle(path) else _from_responses(path, how)
    check_unused(folder)
    examiner = stored.examiner
    scorecard = scorecard_of(examiner, [*map(examiner.examine, stored.slots)], stored.roles)
    judges = {role: one for role, one in how.judges.items() if role in examiner.cases.suite.roles}
    _check_scorable(path, scorecard, bool(judges), bool(how.judges))
    cases, tools = scorecard.cases, scorecard.tooled(verifier)

    gate = preflight_result([verifier_checks.self_test(cases, stored.slots, tools, on_event)])
    history: dict[str, bytes] = {}
    if gate.passed and judges:
        cast = Cast(judges, folder, how.pacing, on_event)
        cast.prepare()
        with locked(folder), ExitStack() as stack:
            cast.open(stack)
            gate, scorecard = judge_stored(cast, examiner, scorecard, gate, how.pacing, on_event)
            history = {LOG: log_of(cast), UNSCORED: b"".join(unscored_of(cast))}
        scorecard = _noting_self_judges(scorecard, stored)
        if gate.passed:
            gate = too_few_verdicts(scorecard, stored.gates) or gate
    if gate.passed:
        try:
            scorecard = _scored(scorecard, verifier, on_event)
        except SandboxError as error:
            gate = stopped(Gate.FULL, fault("sandbox", without_home(str(error))))
    if not gate.passed:
        fix = gate.fix or advice(gate.cause or "", None, gate.role)
        gate = gate.model_copy(update={"fix": fix})
        on_event(gate)
        return Outcome(
            folder,
            summarize(scorecard, [gate], stored.facts.get("selection", Selection()), "blocked"),
        )

    known = [
        (r.grade.score, was)
        for r in scorecard.results
        if r.grade and r.answered
        if (was := stored.scores.get(r.slot)) is not None
    ]
    # As text, since NaN is a score that a program can print, and it equals nothing.
    overturned = sum(repr(float(now)) != repr(float(was)) for now, was in known) if known else None
    scorecard = only_asked(scorecard)
    provenance = Provenance(
        **stored.facts,
        finished=now(),
        cases=scorecard.cases.source,
        roles=dict(scorecard.roles),
        harness=harness_facts(cases.suite, how.method, stored.prompt_version),
        verifier=verifier_facts(cases, stored.slots, tools),
    )
    gates = stored.gates or [gate]
    if gates[-1].name is Gate.FULL and gates[-1].passed:
        # The replies may now be read otherwise, and show more path faults than the gate allows.
        again = thresholds.judge(Gate.FULL, scorecard.cases, scorecard.results)
        if not again.passed:
            gates = [*gates[:-1], again.model_copy(update={"forced": True})]
            forced = log_line(Judged(gate=gates[-1]), provenance.sessions[-1].attempt)
            history[LOG] = history.get(LOG, b"") + forced.encode()
    result = conclude(scorecard, provenance, gates)
    line = f"scored {len(stored.slots)} stored replies by the {how.method} method"
    history[LOG] = history.get(LOG, b"") + f"{provenance.finished} {line}\n".encode()
    kept = {
        n: stored.carried.get(n, b"") + history.get(n, b"") for n in {*stored.carried, *history}
    }
    with locked(folder):
        check_unused(folder)
        write_upstream_files(scorecard, folder, (JUDGED, STATS))
        return replace(write_bundle(folder, result, kept), overturned=overturned)


def _check_scorable(path: Path, scorecard: Scorecard, has_judge: bool, was_given: bool) -> None:
    results, suite = scorecard.results, scorecard.cases.suite
    if len({frozenset(results[n].slot.case for n in ns) for ns in scorecard.by_model.values()}) > 1:
        raise InputError(
            f"The models in {path} answered different cases, so they share no floor. "
            "Score them one at a time, with --model LABEL."
        )
    if was_given and not has_judge:
        raise InputError(f"{suite.name} has no judge. Leave out --judge.")
    awaited = (result.awaits for result in results if result.awaits)
    if not has_judge and any(t.role in JUDGES and not t.tries for t in awaited):
        raise InputError(
            f"{suite.name} is scored by a judge, and {path} holds no verdict on these answers. "
            "Name one: --judge PROFILE."
        )


def _noting_self_judges(scorecard: Scorecard, stored: Stored) -> Scorecard:
    tested = stored.facts["model"], stored.facts.get("server", ServerFacts())

    def noted(facts: RoleFacts) -> RoleFacts:
        known = is_same_model((facts.model, facts.server), tested)
        same = facts.model.label in scorecard.by_model if known is None else known
        return facts.model_copy(update={"is_tested_model": facts.is_tested_model or same})

    return replace(scorecard, roles={role: noted(each) for role, each in scorecard.roles.items()})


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


def _unknown_origin(rows: list[Record]) -> Record:
    return {
        "hardware": Hardware(harness=observe_machine()),
        "model": ModelFacts(label=", ".join(dict.fromkeys(row["model"] for row in rows))),
    }


def _from_responses(path: Path, how: Scoring) -> Stored:
    suite = open_suite(how.suite, how.options, how.source)
    rows = _only(how.model, read_records(path, suite, answered=True))
    rows = [{**row, "model": without_home(row["model"])} for row in rows]
    cases, by_slot = cases_of_rows(suite, rows, path.name)
    examiner = Examiner(cases, {}, lambda *_: [], how.method, by_slot)
    scores = {slot: suite.stored_score(row) for slot, row in by_slot.items()}
    return Stored(examiner, list(by_slot), _unknown_origin(rows), scores=scores)


def _from_bundle(path: Path, how: Scoring) -> Stored:
    with open_result(path) as bundle:
        parent = read_sealed(bundle)
        examiner, slots = examiner_of(bundle, parent, how.method)
        history = list(history_differences(bundle, parent))
        carried = {name: bundle.read(name) for name in (LOG, UNSCORED) if name in bundle.paths}
    # The new bundle repeats what its parent says of the run, and of whose cases they are.
    for difference in (*case_file_differences(parent, examiner.cases), *history):
        if difference.conclusive:
            raise CheckFailed(f"{path} contradicts itself ({difference}).")
    facts = parent.provenance
    scores = {r.slot: r.grade.score if r.grade else None for r in parent.results}
    if how.options:
        examiner = replace(examiner, cases=examiner.cases.with_grading_options(how.options))
    if facts.request is None:
        rows = _only(how.model, list(examiner.rows.values()))
        cases, by_slot = cases_of_rows(examiner.cases.suite, rows, facts.cases.file)
        was = {id(row): slot for slot, row in examiner.rows.items()}
        stored = examiner.tries
        examiner = replace(
            examiner,
            cases=cases,
            rows=by_slot,
            tries=lambda slot, role, name: stored(was[id(by_slot[slot])], role, name),
        )
        fields = _unknown_origin(rows) | {"parent": bundle.id}
        scores = {slot: scores.get(was[id(row)]) for slot, row in by_slot.items()}
        return Stored(examiner, list(by_slot), fields, facts.roles, [], carried, scores=scores)
    _only(how.model, [{"model": facts.model.label}])
    kept = ("selection", "request", "model", "server", "thinking", "sessions", "gave_up")
    hardware = Hardware(harness=observe_machine(), server=facts.hardware.server)
    fields = {name: getattr(facts, name) for name in kept}
    fields |= {"hardware": hardware, "parent": bundle.id}
    gates, wording = parent.summary.gates, facts.harness.prompt_version
    return Stored(examiner, slots, fields, facts.roles, gates, carried, wording, scores)
