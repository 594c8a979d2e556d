"""Starts or resumes a run, and drives it to a stop or a bundle."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from sealbench.errors import InputError, SandboxError
from sealbench.events import OnEvent, ignore_events
from sealbench.faults import fault
from sealbench.gates.advice import advice
from sealbench.gates.result import Gate, GateResult, stopped
from sealbench.results.collection import open_result
from sealbench.results.outcome import Outcome, bundle_path
from sealbench.results.provenance import Session
from sealbench.results.sealed import read_summary
from sealbench.results.summary import Status, summarize
from sealbench.runs.cast import Cast
from sealbench.runs.conditions import refuse_other_model
from sealbench.runs.folder import PLAN, check_unused, load_plan, locked, save_plan
from sealbench.runs.journal import Began
from sealbench.runs.plan import Plan
from sealbench.runs.run import Run
from sealbench.runs.sealing import seal_run
from sealbench.runs.steering import Decision, Steering
from sealbench.runs.targets import ManagedTarget
from sealbench.storage import strict_json
from sealbench.text import without_home
from sealbench.verifier.verifier import Verifier


def start_run(
    plan: Plan,
    folder: Path,
    verifier: Verifier,
    steering: Steering | None = None,
    on_event: OnEvent = ignore_events,
) -> Outcome:
    """Bad input raises before the folder is touched."""
    check_unused(folder)
    cast = checked_cast(plan, folder, on_event)
    with locked(folder):
        check_unused(folder)
        save_plan(folder, plan)
        with _open_run(folder, plan, cast, verifier, on_event) as run:
            return _drive(run, steering or Steering(), ask=True)


def checked_cast(plan: Plan, folder: Path, on_event: OnEvent) -> Cast:
    """Raises for whatever can be known to be wrong before anything is written."""
    cases = plan.cases
    for slot in cases.slots(plan.selection):
        next(cases.suite.ask(cases.records[slot.record]))  # raises if an attachment is missing
    cast = Cast(plan.players, folder, plan.pacing, on_event)
    cast.prepare()
    return cast


def resume_run(
    folder: Path,
    verifier: Verifier,
    steering: Steering | None = None,
    on_event: OnEvent = ignore_events,
    amend: Callable[[Plan], Plan] = lambda plan: plan,
    began_as: Sequence[Session] = (),
) -> Outcome:
    """`amend` may say where the same model is now, how to serve it, and how to pace the asking.

    `began_as` is the model that answered an earlier suite of the run.
    """
    load_plan(folder)  # or locking would make a folder that holds no run
    with locked(folder):
        if bundle_path(folder).exists():  # it may have been shared, so it is never replaced
            with open_result(bundle_path(folder)) as bundle:
                return Outcome(folder, read_summary(bundle), bundle_path(folder), bundle.id)
        stored = load_plan(folder)
        plan = amend(stored)
        cast = Cast(plan.players, folder, plan.pacing, on_event)
        cast["model"].began_as = began_as
        with _open_run(folder, plan, cast, verifier, on_event) as run:
            run.give_up = steering is not None and steering.give_up
            ask = plan.players != stored.players or not run.only_scoring_is_left
            if ask:
                cast.prepare()
                _check_same_file(run)
            return _drive(run, steering or Steering(), ask)


def _check_same_file(run: Run) -> None:
    """Said before the wrong model takes minutes to load."""
    station = run.cast["model"]
    target, known = station.target, run.journal.answered_in or station.began_as
    if not (isinstance(target, ManagedTarget) and known):
        return
    if target.model.sha256 != known[-1].model.sha256:
        refuse_other_model(["sha256"])


@contextmanager
def _open_run(
    folder: Path, plan: Plan, cast: Cast, verifier: Verifier, on_event: OnEvent
) -> Iterator[Run]:
    # Without the defaults, so that a later release may add fields.
    fixed = [
        part.model_dump(exclude_defaults=True, exclude={"settings"})  # those begin a new attempt
        for part in (plan.source, plan.selection, plan.request)
    ]
    method = hashlib.sha256(strict_json(fixed)).hexdigest()
    with ExitStack() as stack:
        cast.open(stack)
        journal = cast["model"].journal
        if not journal.entries:
            journal.append(Began(method_sha256=method))
        first = journal.entries[0][1]
        if not isinstance(first, Began) or first.method_sha256 != method:
            raise InputError(
                f"The cases or the request in {folder / PLAN} are not those that the journal "
                "answers. Restore that file, or start a new run."
            )
        yield Run(folder, plan, cast, verifier, on_event)


def _drive(run: Run, steering: Steering, ask: bool) -> Outcome:
    try:
        last = _pass_gates(run, steering, ask)
        run.cast.close()  # free the card before the sealing
        if last.open and last.name is Gate.FULL:
            return seal_run(run)
        status: Status = "complete" if last.open else "blocked"
    except SandboxError as error:  # while trying the controls, with every reply already stored
        failed = stopped(Gate.FULL, fault("sandbox", without_home(str(error))))
        run.record(failed.model_copy(update={"fix": advice("sandbox", None)}))
        status = "blocked"
    except KeyboardInterrupt:
        status = "interrupted"
    return Outcome(run.folder, summarize(run.scorecard(), run.gates, run.plan.selection, status))


def _pass_gates(run: Run, steering: Steering, ask: bool) -> GateResult:
    run.is_paused, run.give_up = steering.is_paused, steering.give_up
    waiting, force = list(Gate), steering.force
    while True:
        gate = waiting[0]
        if gate is Gate.PREFLIGHT and not ask:
            result, remedy = run.journal.gates[gate], None
        else:
            result, remedy = run.check(gate, force)
        # With no server, there is nothing to go on to.
        if force and not result.passed and not (steering.fix and remedy) and run.cast.can_ask:
            result = result.model_copy(update={"forced": True})
        run.record(result)

        has_pending = gate is not Gate.PREFLIGHT and not run.give_up and run.has_failed_requests
        decision = steering.decide(result, remedy is not None, run.cast.can_ask, has_pending)
        force = steering.force or decision is Decision.FORCE
        if decision is Decision.STOP:
            return result
        if decision is Decision.GO_ON:
            waiting.pop(0)
        elif decision is Decision.GIVE_UP:
            run.give_up = True
        elif decision is not Decision.FORCE:
            if remedy and decision is Decision.FIX:
                run.apply(result, remedy)
            if not ask:
                run.cast.prepare()
            waiting, ask = list(Gate), True
