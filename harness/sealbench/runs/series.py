"""Several suites in one run: each has its own folder and gates, and all share one bundle."""

import json
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from sealbench.errors import InputError
from sealbench.events import OnEvent, SuiteBegan, ignore_events
from sealbench.results.outcome import Outcome, bundle_path, write_collection
from sealbench.results.provenance import Session
from sealbench.results.summary import Status
from sealbench.runs.driver import checked_cast, resume_run, start_run
from sealbench.runs.folder import (
    JOURNAL,
    SERIES,
    check_unused,
    default_folder,
    load_plan,
    locked,
    save_plan,
)
from sealbench.runs.journal import Journal
from sealbench.runs.plan import Plan
from sealbench.runs.steering import Steering
from sealbench.storage import Record, plain, strict_json, write_atomically
from sealbench.suites import find_suite
from sealbench.verifier.verifier import Verifier
from sealbench_bundles import open_bundle


@dataclass(frozen=True)
class SeriesOutcome:
    run_dir: Path
    outcomes: Mapping[str, Outcome]  # of the suites that were reached
    bundle: Path | None = None
    bundle_id: str | None = None

    @property
    def status(self) -> Status:
        statuses = (outcome.summary.status for outcome in self.outcomes.values())
        return next((status for status in statuses if status != "complete"), "complete")

    def as_json(self) -> Record:
        places = {"run_dir": self.run_dir, "bundle": self.bundle, "bundle_id": self.bundle_id}
        suites = {name: outcome.as_json() for name, outcome in self.outcomes.items()}
        return {"status": self.status, **plain(places), "suites": suites}


def is_series(folder: Path) -> bool:
    return (folder / SERIES).is_file()


def folder_for(plans: Sequence[Plan]) -> Path:
    return default_folder(plans[0].label, plans[0].source.suite if len(plans) == 1 else "suites")


def start_runs(
    plans: Sequence[Plan],
    folder: Path | None,
    verifier: Verifier,
    steering: Steering | None = None,
    on_event: OnEvent = ignore_events,
) -> Outcome | SeriesOutcome:
    folder = folder or folder_for(plans)
    if len(plans) == 1:
        return start_run(plans[0], folder, verifier, steering, on_event)
    _freeze(plans, folder, on_event)
    return resume_runs(folder, verifier, steering, on_event)


def _freeze(plans: Sequence[Plan], folder: Path, on_event: OnEvent) -> None:
    """Bad input raises before any plan is written."""
    places = {plan.source.suite: folder / plan.source.suite for plan in plans}
    for place in (folder, *places.values()):
        check_unused(place)
    for plan in plans:
        checked_cast(plan, places[plan.source.suite], on_event)
    with locked(folder):
        check_unused(folder)
        for plan in plans:
            places[plan.source.suite].mkdir(exist_ok=True)
            save_plan(places[plan.source.suite], plan)
        write_atomically(folder / SERIES, strict_json(list(places)))


def _suites_of(folder: Path) -> list[str]:
    try:
        return [find_suite(name).name for name in json.loads((folder / SERIES).read_bytes())]
    except (TypeError, ValueError) as error:
        raise InputError(f"{folder / SERIES} is damaged. It lists the run's suites.") from error


def resume_runs(
    folder: Path,
    verifier: Verifier,
    steering: Steering | None = None,
    on_event: OnEvent = ignore_events,
    amend: Callable[[Plan], Plan] = lambda plan: plan,
) -> Outcome | SeriesOutcome:
    """Of one suite or of several. It ends at the first suite that stops."""
    if not is_series(folder):
        return resume_run(folder, verifier, steering, on_event, amend)
    suites, outcomes = _suites_of(folder), {}
    began_as: list[Session] = []
    with locked(folder):
        for number, name in enumerate(suites, start=1):
            on_event(SuiteBegan(name, number, len(suites), load_plan(folder / name)))
            outcomes[name] = outcome = resume_run(
                folder / name, verifier, steering, on_event, amend, began_as
            )
            if outcome.summary.status != "complete" and not outcome.bundle:
                _amend_unasked([folder / later for later in suites[number:]], amend)
                break
            began_as = began_as or _answered_in(folder / name)
        bundles = {name: each.bundle for name, each in outcomes.items() if each.bundle}
        if len(bundles) < len(suites):
            return SeriesOutcome(folder, outcomes)
        return _sealed_together(folder, outcomes)


def _answered_in(place: Path) -> list[Session]:
    if not (place / JOURNAL).exists():
        return []
    with closing(Journal(place / JOURNAL)) as journal:
        return [*journal.answered_in, journal.scored_session()] if journal.answered_in else []


def _amend_unasked(places: Sequence[Path], amend: Callable[[Plan], Plan]) -> None:
    """A suite that has replies keeps a change only once its own preflight has seen it."""
    for place in places:
        with locked(place):
            if (plan := amend(stored := load_plan(place))) != stored and not _answered_in(place):
                save_plan(place, plan)


def _sealed_together(folder: Path, outcomes: Mapping[str, Outcome]) -> SeriesOutcome:
    path = bundle_path(folder, SeriesOutcome(folder, outcomes).status == "complete")
    if path == bundle_path(folder) and path.exists():  # it may have been shared
        with open_bundle(path) as bundle:
            return SeriesOutcome(folder, outcomes, path, bundle.id)
    bundles = {name: each.bundle for name, each in outcomes.items() if each.bundle}
    return SeriesOutcome(folder, outcomes, path, write_collection(path, bundles))
