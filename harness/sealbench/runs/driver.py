"""Starts or resumes a run, and drives it to a stop or a bundle."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from sealbench.errors import InputError, SandboxError
from sealbench.events import OnEvent, ignore_events
from sealbench.faults import fault
from sealbench.gates.advice import advice
from sealbench.gates.result import Gate, GateResult, stopped
from sealbench.results.outcome import Outcome, bundle_path
from sealbench.results.sealed import read_summary
from sealbench.results.summary import Status, summarize
from sealbench.runs.conditions import refuse_other_model
from sealbench.runs.folder import JOURNAL, PLAN, check_unused, load_plan, locked, save_plan
from sealbench.runs.journal import Began, Journal
from sealbench.runs.plan import Plan
from sealbench.runs.run import Run
from sealbench.runs.sealing import seal_run
from sealbench.runs.steering import Decision, Steering
from sealbench.runs.targets import ManagedTarget, Target, make_target
from sealbench.storage import strict_json
from sealbench.text import without_home
from sealbench.verifier.verifier import Verifier
from sealbench_bundles import open_bundle


def start_run(
    plan: Plan,
    folder: Path,
    verifier: Verifier,
    steering: Steering | None = None,
    on_event: OnEvent = ignore_events,
) -> Outcome:
    """Bad input raises before the folder is touched."""
    check_unused(folder)
    plan.cases.slots(plan.selection)
    target = make_target(plan, folder, on_event)
    target.prepare()
    with locked(folder):
        check_unused(folder)
        save_plan(folder, plan)
        with _open_run(folder, plan, target, verifier, on_event) as run:
            return _drive(run, steering or Steering(), ask=True)


def resume_run(
    folder: Path,
    verifier: Verifier,
    steering: Steering | None = None,
    on_event: OnEvent = ignore_events,
    amend: Callable[[Plan], Plan] = lambda plan: plan,
) -> Outcome:
    """`amend` may say where the same model is now, how to serve it, and how to pace the asking."""
    load_plan(folder)  # or locking would make a folder that holds no run
    with locked(folder):
        if bundle_path(folder).exists():  # it may have been shared, so it is never replaced
            with open_bundle(bundle_path(folder)) as bundle:
                return Outcome(folder, read_summary(bundle), bundle_path(folder), bundle.id)
        stored = load_plan(folder)
        plan = amend(stored)
        target = make_target(plan, folder, on_event)
        with _open_run(folder, plan, target, verifier, on_event) as run:
            ask = plan.model != stored.model or not run.only_scoring_is_left
            if ask:
                target.prepare()
                _check_same_file(run)
            return _drive(run, steering or Steering(), ask)


def _check_same_file(run: Run) -> None:
    """Said before the wrong model takes minutes to load."""
    if not (isinstance(run.target, ManagedTarget) and run.journal.has_answers):
        return
    if run.target.model.sha256 != run.journal.sessions[-1].model.sha256:
        refuse_other_model(["sha256"])


@contextmanager
def _open_run(
    folder: Path, plan: Plan, target: Target, verifier: Verifier, on_event: OnEvent
) -> Iterator[Run]:
    method = hashlib.sha256(strict_json([plan.source, plan.selection, plan.request])).hexdigest()
    with closing(Journal(folder / JOURNAL)) as journal:
        if not journal.entries:
            journal.append(Began(method_sha256=method))
        first = journal.entries[0][1]
        if not isinstance(first, Began) or first.method_sha256 != method:
            raise InputError(
                f"The cases or the request in {folder / PLAN} are not those that the journal "
                "answers. Restore that file, or start a new run."
            )
        with closing(Run(folder, plan, journal, target, verifier, on_event)) as run:
            yield run


def _drive(run: Run, steering: Steering, ask: bool) -> Outcome:
    try:
        last = _pass_gates(run, steering, ask)
        run.close()  # free the card before the sealing
        if last.open and last.name is Gate.FULL:
            return seal_run(run)
        status: Status = "complete" if last.open else "blocked"
    except SandboxError as error:  # while trying the controls, with every reply already stored
        failed = stopped(Gate.FULL, fault("sandbox", without_home(str(error))))
        run.record(failed.model_copy(update={"fix": advice("sandbox", None)}))
        status = "blocked"
    except KeyboardInterrupt:
        status = "interrupted"
    return Outcome(run.folder, summarize(run.scorecard(), run.gates, status))


def _pass_gates(run: Run, steering: Steering, ask: bool) -> GateResult:
    run.is_paused = steering.is_paused
    waiting, force = list(Gate), steering.force
    while True:
        gate = waiting[0]
        if gate is Gate.PREFLIGHT and not ask:
            result = run.journal.gates[gate]
        else:
            result = run.check(gate, force)
        remedy = None if result.open else run.remedy(result)
        # With no server, there is nothing to go on to.
        if force and not result.passed and not (steering.fix and remedy) and run.can_ask:
            result = result.model_copy(update={"forced": True})
        run.record(result)

        decision = steering.decide(result, remedy is not None, run.can_ask)
        force = steering.force or decision is Decision.FORCE
        if decision is Decision.STOP:
            return result
        if decision is Decision.GO_ON:
            waiting.pop(0)
        elif decision is not Decision.FORCE:
            if remedy and decision is Decision.FIX:
                run.apply(remedy)
            if not ask:
                run.target.prepare()
            waiting, ask = list(Gate), True
