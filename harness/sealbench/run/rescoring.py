"""Scores stored replies, from upstream's responses file or a bundle. Only a judge is asked."""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path

from sealbench.base.errors import CheckFailed, InputError
from sealbench.base.faults import JUDGES, Role
from sealbench.base.progress import as_events
from sealbench.base.storage import Record, strict_json
from sealbench.base.text import count_of, without_home
from sealbench.bundle.collection import Payload, open_result
from sealbench.bundle.consistency import case_file_differences
from sealbench.bundle.history import history_differences
from sealbench.bundle.read import is_bundle, read_sealed, transcripts_of
from sealbench.bundle.write import write_bundle
from sealbench.endpoint.acceptance import tokens_at_most
from sealbench.endpoint.client import now
from sealbench.records.events import RunResult
from sealbench.records.folder import JUDGED, STATS, check_unused, locked
from sealbench.records.gates import Gate, GateResult, first_to_mend, stopped
from sealbench.records.journal import Gated, log_line, log_of, unscored_of
from sealbench.records.plan import ModelSpec
from sealbench.records.provenance import (
    Hardware,
    Method,
    ModelFacts,
    RoleFacts,
    ServerFacts,
    is_same_model,
)
from sealbench.records.sample import Sample, StoredTurn
from sealbench.run.config import RunConfig
from sealbench.run.control import Context
from sealbench.run.pool import ModelPool
from sealbench.run.revising import AskedCases, Changes, revised
from sealbench.run.runner import Runner
from sealbench.scoring.conversation import Transcripts
from sealbench.scoring.evaluation import LOG, UNSCORED, evaluate, write_upstream_files
from sealbench.scoring.scored_run import ScoredRun, only_asked
from sealbench.scoring.thresholds import allowed_faults, gate_result
from sealbench.suites.case_files import cases_of_rows, open_suite, read_records, rows_of_model
from sealbench.suites.cases import SampleId, Selection
from sealbench.suites.source import Source
from sealbench_profiles import observe_machine


@dataclass(frozen=True)
class Stored:
    """Replies that were made elsewhere, with what is known of their making."""

    transcripts: Transcripts
    scores: Mapping[SampleId, float | None]  # of every sample, as they were before
    conditions: Record  # the fields of the provenance that scoring again does not change
    roles: Mapping[Role, RoleFacts] = field(default_factory=dict)
    gates: list[GateResult] = field(default_factory=list)
    history: Mapping[str, bytes] = field(default_factory=dict)
    prompt_version: int | None = None

    @property
    def asked(self) -> AskedCases:
        return AskedCases.of(self.transcripts.cases, [*self.scores])

    def changed(self, changes: Changes, options: Mapping[str, str]) -> "Stored":
        """Give a bundle's replies its corrected cases, and other options for the figures."""
        cases = self.transcripts.cases
        cases = cases.with_grading_options(options) if options else cases
        transcripts = replace(self.transcripts, cases=cases)
        if not changes:
            return replace(self, transcripts=transcripts)
        transcripts, was = revised(transcripts, [*self.scores], changes, self.conditions["parent"])
        scores = {sample_id: self.scores[was[sample_id]] for sample_id in was}
        set_aside = b"".join(self._replies_to(self.scores.keys() - was.values()))
        history = {**self.history, UNSCORED: self.history.get(UNSCORED, b"") + set_aside}
        return replace(self, transcripts=transcripts, scores=scores, history=history)

    def _replies_to(self, excluded: Container[SampleId]) -> Iterator[bytes]:
        """Render the lines of unscored.jsonl that keep the replies to excluded cases."""
        sessions = self.conditions.get("sessions")
        attempt = sessions[-1].attempt if sessions else 1
        for sample in (self.transcripts.sample(each) for each in self.scores if each in excluded):
            for turn in (StoredTurn(role="model", name="", tries=sample.tries), *sample.turns):
                fields = {
                    "role": turn.role,
                    "attempt": attempt,
                    "key": sample.id.turn_key(turn.name),
                }
                yield from (strict_json(fields | {"exchange": each}) for each in turn.tries)


def score_stored(path: Path, config: RunConfig, context: Context) -> RunResult:
    judges, changes = config.judges(), Changes.of(config)
    if is_bundle(path):
        with open_result(path) as bundle:
            stored = stored_in(bundle, path, config.method, config.model)
        stored = stored.changed(changes, config.options)
    elif changes:
        raise InputError(
            f"--prompts and --exclude regrade a bundle. Score {path} without them, to make one."
        )
    else:
        stored = _from_responses(path, config, context)
    if judges and not judges.keys() & (suite := stored.transcripts.cases.suite).roles:
        raise InputError(f"{suite.name} has no judge. Leave out --judge.")
    return score_into(context.host.folder, path, stored, judges, context)


def score_into(
    folder: Path,
    path: Path,
    stored: Stored,
    judges: Mapping[Role, ModelSpec],
    context: Context,
    keep_server: bool = False,
) -> RunResult:
    """Score the replies that were read from `path`, and seal them in `folder`."""
    check_unused(folder)
    samples = [*map(stored.transcripts.sample, stored.scores)]
    suite = stored.transcripts.cases.suite
    own = {role: spec for role, spec in judges.items() if role in suite.roles}
    _check_scorable(path, stored.transcripts, samples, bool(own))
    pool = ModelPool(own, suite, folder, context)
    pool.prepare()
    with locked(folder), ExitStack() as stack:
        check_unused(folder)
        pool.open(stack)
        return ScoringRunner(stored, samples, pool).execute(keep_server)


class ScoringRunner(Runner):
    """A judge's verdicts replace any stored ones. Those in its journal are not asked again."""

    order = (Gate.PREFLIGHT, Gate.FULL)

    def __init__(self, stored: Stored, samples: list[Sample], pool: ModelPool) -> None:
        sources = {**stored.transcripts.sources, **pool.by_role}
        transcripts = replace(stored.transcripts, sources=sources)
        selection = stored.conditions.get("selection", Selection())
        super().__init__(transcripts, samples, selection, pool)
        self._stored = stored

    def answer_tokens(self) -> int:
        answers = map(self.cases.suite.answer_in, self.scored_run().answered_rows)
        return tokens_at_most(max((len(answer.content or "") for answer in answers), default=0))

    def scored_run(self, ids: Sequence[SampleId] = ()) -> ScoredRun:
        run, conditions = super().scored_run(ids), self._stored.conditions
        tested = conditions["model"], conditions.get("server", ServerFacts())

        def noted(facts: RoleFacts) -> RoleFacts:
            known = is_same_model((facts.model, facts.server), tested)
            same = facts.model.label in run.by_model if known is None else known
            return facts.but(is_tested_model=same)

        return replace(
            run, roles={**self._stored.roles, **{r: noted(f) for r, f in run.roles.items()}}
        )

    def case_gate(self, gate: Gate, force: bool) -> GateResult:
        """The replies' own faults stop nothing here. Only the judge or the sandbox can."""
        failed = self.ask_and_grade(gate, self.ids, force=True) or first_to_mend(
            found
            for sample in self.samples.values()
            if sample.kind == "pending" and (found := sample.fault)
            if found.cause == "sandbox" or found.role in self.pool.by_role
        )
        if failed:
            return stopped(gate, failed)
        evidence = f"scored {count_of(len(self.samples), 'stored answer')}"
        return self._too_few_verdicts() or GateResult(name=gate, passed=True, evidence=evidence)

    def seal(self, run: ScoredRun) -> RunResult:
        stored = self._stored
        known = [
            (s.grade.score, stored.scores[s.id]) for s in run.samples if s.grade and s.answered
        ]
        # As text, since NaN is a score that a program can print, and it equals nothing.
        changed = [
            repr(float(score)) != repr(float(was)) for score, was in known if was is not None
        ]
        run = only_asked(run)
        provenance = self.provenance(
            run, stored.prompt_version, finished=now(), **stored.conditions
        )
        gates, log = stored.gates or self.gates[:1], log_of(self.pool.journals).decode()
        if gates[-1].name is Gate.FULL and gates[-1].passed:
            # The replies may now be read otherwise, and show more path faults than the gate allows.
            again = gate_result(Gate.FULL, run.cases, run.samples)
            if not again.passed:
                gates = [*gates[:-1], again.but(forced=True)]
                log += log_line(Gated(gate=gates[-1]), provenance.sessions[-1].attempt)
        what = f"scored {len(run.samples)} stored replies by the {run.method} method"
        log += f"{provenance.finished} {what}\n"
        added = {LOG: log.encode(), UNSCORED: b"".join(unscored_of(self.pool.journals))}
        history = {
            name: data for name in added if (data := stored.history.get(name, b"") + added[name])
        }
        write_upstream_files(run, self.folder, (JUDGED, STATS))
        result = write_bundle(self.folder, evaluate(run, provenance, gates), history)
        trail = provenance.model_dump(include={"parent", "parent_score"})
        return replace(result, overturned=sum(changed) if changed else None, **trail)

    def _too_few_verdicts(self) -> GateResult | None:
        """Stop where a new judge decided nothing, or where the run's full gate would now fail."""
        samples = self.scored_run().samples if self.pool.models else []
        asked = [s for s in samples if any(turn.role in JUDGES for turn in s.turns)]
        faults = [s.fault for s in asked if s.unjudged and s.fault and s.fault.role in JUDGES]
        held = any(gate.name is Gate.FULL and gate.passed for gate in self._stored.gates)
        too_many = sum(s.path_fault for s in samples) > allowed_faults(Gate.FULL, len(samples))
        if not faults or not ((held and too_many) or len(faults) == len(asked)):
            return None
        stop = stopped(Gate.FULL, faults[0], f"no verdict on {len(faults)} of {len(asked)}; ")
        return stop.but(fix=f"Score it again with another --{faults[0].role}.")


def _check_scorable(
    path: Path, transcripts: Transcripts, samples: Sequence[Sample], has_judge: bool
) -> None:
    cases_of = defaultdict(set)
    for sample_id, row in transcripts.rows.items():
        cases_of[row["model"]].add(sample_id.case)
    if len({*map(frozenset, cases_of.values())}) > 1:
        raise InputError(
            f"The models in {path} answered different cases, so they share no floor. "
            "Score them one at a time, with --model LABEL."
        )
    awaited = (sample.awaits for sample in samples if sample.awaits)
    if not has_judge and any(turn.role in JUDGES and not turn.tries for turn in awaited):
        raise InputError(
            f"{transcripts.cases.suite.name} is scored by a judge, and {path} holds no verdict "
            "on these answers. Name one: --judge PROFILE."
        )


def _unknown_origin(rows: Iterable[Record]) -> Record:
    label = ", ".join(dict.fromkeys(row["model"] for row in rows))
    return {"hardware": Hardware(harness=observe_machine()), "model": ModelFacts(label=label)}


def _from_responses(path: Path, config: RunConfig, context: Context) -> Stored:
    source = Source(config.upstream, as_events(context.on_event))
    suite = open_suite(config.one_suite(), config.options, source)
    rows = rows_of_model(config.model, read_records(path, suite, answered=True))
    rows = [{**row, "model": without_home(row["model"])} for row in rows]
    cases, by_id = cases_of_rows(suite, rows, path.name)
    scores = {sample_id: suite.stored_score(row) for sample_id, row in by_id.items()}
    return Stored(Transcripts(cases, {}, config.method, by_id), scores, _unknown_origin(rows))


def stored_in(bundle: Payload, path: Path, method: Method, model: str | None = None) -> Stored:
    """Read the replies of one result, or only its rows of `model`."""
    parent = read_sealed(bundle)
    transcripts, ids = transcripts_of(bundle, parent, method)
    differences = [*case_file_differences(parent, transcripts.cases)]
    differences += history_differences(bundle, parent)
    if model and transcripts.rows:
        transcripts, ids = transcripts_of(bundle, parent, method, model)
    history = {name: bundle.read(name) for name in (LOG, UNSCORED) if name in bundle.paths}
    # The new bundle repeats what its parent says of the run, and of whose cases they are.
    if wrong := next((each for each in differences if each.conclusive), None):
        raise CheckFailed(f"{path} contradicts itself ({wrong}).")
    earned = parent.summary.earned_by_model.get(model or "", parent.summary.earned)
    trail = {"parent": bundle.id, "parent_score": earned and earned.score}
    facts, before = parent.provenance, {s.id: s.grade.score for s in parent.samples if s.grade}
    scores = {sample_id: before.get(was) for sample_id, was in ids.items()}
    if transcripts.rows:
        conditions = _unknown_origin(transcripts.rows.values()) | trail
        return Stored(transcripts, scores, conditions, facts.roles, [], history)
    rows_of_model(model, [{"model": facts.model.label}])
    kept = ("selection", "request", "model", "server", "thinking", "sessions", "gave_up")
    hardware = Hardware(harness=observe_machine(), server=facts.hardware.server)
    conditions = {name: getattr(facts, name) for name in kept}
    conditions |= {"hardware": hardware, **trail}
    gates, wording = parent.summary.gates, facts.harness.prompt_version
    return Stored(transcripts, scores, conditions, facts.roles, gates, history, wording)
