"""Starts and resumes runs. Of several suites, each has its own folder, and all share a bundle."""

from collections import deque
from collections.abc import Callable, Container, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path

from sealbench.base.errors import InputError
from sealbench.base.storage import strict_json, write_atomically
from sealbench.bundle.collection import open_result
from sealbench.bundle.read import read_summary
from sealbench.bundle.write import write_collection
from sealbench.records.events import MultiSuiteResult, RunResult, SuiteBegan
from sealbench.records.folder import (
    JOURNAL,
    SUITE_LIST,
    bundle_path,
    check_holds_plan,
    check_unused,
    load_plan,
    locked,
    save_plan,
    suites_in,
)
from sealbench.records.journal import Journal
from sealbench.records.plan import Plan
from sealbench.records.provenance import Session
from sealbench.run.control import Context
from sealbench.run.model_runner import ModelRunner
from sealbench.run.pool import ModelPool
from sealbench.suites.registry import file_of, load_suite
from sealbench_bundles import open_bundle

Amend = Callable[[Plan], Plan]


def start_run(plans: Sequence[Plan], context: Context) -> RunResult | MultiSuiteResult:
    """Freeze the plans in the run's folder, and run them. Bad input raises before that."""
    folder = context.host.folder
    places = [folder] if len(plans) == 1 else [folder / plan.source.suite for plan in plans]
    for place in (folder, *places):
        check_unused(place)
    for plan, place in zip(plans, places, strict=True):
        cases = plan.cases
        deque(cases.first_turns(cases.sample_ids(plan.selection)), maxlen=0)
        ModelPool(plan.specs, cases.suite, place, context).prepare()
    with locked(folder):
        check_unused(folder)
        for plan, place in zip(plans, places, strict=True):
            place.mkdir(exist_ok=True)
            save_plan(place, plan)
        if len(plans) > 1:
            write_atomically(folder / SUITE_LIST, strict_json([place.name for place in places]))
    return resume_run(context, [plan.source.suite for plan in plans])


def resume_run(
    context: Context, loaded: Container[str], change: Amend = lambda plan: plan
) -> RunResult | MultiSuiteResult:
    """Go on with a run, up to the first suite that stops. The caller has `loaded` some suites."""
    folder = context.host.folder

    def amend(plan: Plan) -> Plan:
        return change(_with_suite(plan, loaded))

    if not (names := suites_in(folder)):
        return run_suite(folder, 1, 1, context, amend)
    results: dict[str, RunResult] = {}
    began_as: list[Session] = []
    with locked(folder):
        for number, name in enumerate(names, start=1):
            result = run_suite(folder / name, number, len(names), context, amend, began_as)
            results[name] = result
            if result.status != "complete" and not result.bundle:
                for later in names[number:]:
                    _amend_unasked(folder / later, amend)
                break
            began_as = began_as or answered_in(folder / name)
        return _sealed_together(MultiSuiteResult(folder, results), len(names))


def run_suite(
    folder: Path,
    number: int,
    of: int,
    context: Context,
    amend: Amend,
    began_as: Sequence[Session] = (),
) -> RunResult:
    """Run one suite in its folder. The server stays up if it is not the last `of` several."""
    check_holds_plan(folder)  # or locking would make a folder that holds no run
    with locked(folder), ExitStack() as stack:
        stored = load_plan(folder)
        context.on_event(SuiteBegan(stored.source.suite, number, of, stored, context.host.folder))
        if (path := bundle_path(folder)).exists():  # it may have been shared, so it stays
            with open_result(path) as bundle:
                return RunResult(folder, read_summary(bundle), path, bundle.id)
        plan = amend(stored)
        context = replace(context, limits=plan.pacing, more_suites=number < of)
        pool = ModelPool(plan.specs, plan.cases.suite, folder, context)
        pool.open(stack, began_as)
        return ModelRunner(stored, plan, pool).execute(keep_server=number < of)


def _with_suite(plan: Plan, loaded: Container[str]) -> Plan:
    """Load the user's suite file again, and refuse it if it now asks other questions."""
    if plan.suite_file and plan.source.suite not in loaded:
        load_suite(plan.suite_file)
    if plan.prompts_sha256 and plan.prompts_sha256 != plan.cases.prompts_sha256(plan.selection):
        raise InputError(
            f"The suite {plan.source.suite} no longer asks what this run's replies answer. "
            "Restore its wording, or start a new run."
        )
    return plan.but(suite_file=file_of(plan.source.suite))


def answered_in(place: Path) -> list[Session]:
    """List the sessions of a run's folder. Empty until a case has been answered."""
    if not (place / JOURNAL).exists():
        return []
    with closing(Journal(place / JOURNAL)) as journal:
        return [*journal.answered_in, journal.scored_session()] if journal.answered_in else []


def _amend_unasked(place: Path, amend: Amend) -> None:
    """A suite that has replies keeps a change only once its own preflight has seen it."""
    with locked(place):
        plan = amend(stored := load_plan(place))
        if plan != stored and not answered_in(place):
            save_plan(place, plan)


def _sealed_together(result: MultiSuiteResult, suites: int) -> MultiSuiteResult:
    bundles = {name: each.bundle for name, each in result.outcomes.items() if each.bundle}
    if len(bundles) < suites:
        return result
    path = bundle_path(result.run_dir, result.status == "complete")
    if result.status == "complete" and path.exists():  # it may have been shared
        with open_bundle(path) as bundle:
            return replace(result, bundle=path, bundle_id=bundle.id)
    return replace(result, bundle=path, bundle_id=write_collection(path, bundles))
