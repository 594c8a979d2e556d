"""The Python API: run a suite, and read a bundle. See docs/api.md."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from sealbench.choices import CasesChoice, RunChoices
from sealbench.errors import CheckFailed, InputError, SandboxError, SealbenchError
from sealbench.events import OnEvent, ignore_events
from sealbench.model_choice import ModelChoice, request_settings
from sealbench.report.view import CaseView, view_cases
from sealbench.results import reproduce as reproducing
from sealbench.results.consistency import read_result
from sealbench.results.files import Result
from sealbench.results.outcome import Outcome
from sealbench.results.provenance import Provenance
from sealbench.results.summary import Summary
from sealbench.runs.driver import start_run
from sealbench.runs.series import SeriesOutcome, folder_for, resume_runs
from sealbench.runs.steering import Steering
from sealbench.verifier import open_verifier
from sealbench_bundles import BrokenSeal, BundleError
from sealbench_profiles import SetupError

__all__ = [
    "BrokenSeal",
    "BundleError",
    "CheckFailed",
    "InputError",
    "SandboxError",
    "SealbenchError",
    "SealedResult",
    "SetupError",
    "read_bundle",
    "reproduce",
    "resume",
    "run",
]

Place = str | PathLike[str]


@dataclass(frozen=True)
class SealedResult:
    id: str
    _result: Result

    @property
    def summary(self) -> Summary:
        return self._result.summary

    @property
    def provenance(self) -> Provenance:
        return self._result.provenance

    def cases(self) -> Iterator[CaseView]:
        return view_cases(self._result)


def run(
    suite: str = "canary",
    *,
    profile: Place | None = None,
    gguf: Place | None = None,
    endpoint: str | None = None,
    model: str | None = None,
    judge: str | None = None,
    prompts: Place | None = None,
    upstream: Place | None = None,
    options: Mapping[str, str] | None = None,
    limit: int | None = None,
    epochs: int | None = None,
    fix: bool = False,
    give_up: bool = False,
    out: Place | None = None,
    on_event: OnEvent = ignore_events,
    **request: object,
) -> Outcome:
    """Take a model through the gates. A stop is the status "blocked", not an exception.

    Further arguments are request settings, such as `temperature` and `reasoning_effort`.
    """
    settings = request_settings(request)
    pairs = [f"{name}={value}" for name, value in (options or {}).items()]
    cases = CasesChoice(suite, _path(prompts), _path(upstream), pairs, limit=limit, epochs=epochs)
    served = ModelChoice(None if profile is None else str(profile), _path(gguf), endpoint)
    verifier = open_verifier()
    plan = RunChoices(served, cases, model, roles={"judge": judge}, settings=settings).plan(
        verifier, on_event
    )
    steering = Steering(fix=fix, give_up=give_up)
    return start_run(plan, _path(out) or folder_for([plan]), verifier, steering, on_event)


def resume(
    folder: Place,
    *,
    fix: bool = False,
    give_up: bool = False,
    on_event: OnEvent = ignore_events,
    **request: object,
) -> Outcome | SeriesOutcome:
    """Go on with a run. Other request settings begin a new attempt."""
    settings, steering = request_settings(request), Steering(fix=fix, give_up=give_up)
    return resume_runs(
        Path(folder), open_verifier(), steering, on_event, lambda plan: plan.asked_with(settings)
    )


def read_bundle(path: Place) -> SealedResult:
    """Checks the seal, and that the bundle agrees with itself. It runs nothing."""
    result, bundle_id = read_result(Path(path))
    return SealedResult(bundle_id, result)


def reproduce(
    path: Place, *, expect: str | None = None, on_event: OnEvent = ignore_events
) -> reproducing.Reproduction:
    return reproducing.reproduce(Path(path), open_verifier(), expect, on_event)


def _path(place: Place | None) -> Path | None:
    return None if place is None else Path(place)
