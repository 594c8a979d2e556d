"""The Python API. The commands and the app start all their work through it. See docs/api.md."""

import os
from collections.abc import Container, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TypeVar, get_args

import sealbench_bundles as bundles
from sealbench import verifier as verifiers
from sealbench.base.errors import Cancelled, CheckFailed, InputError, SandboxError, SealbenchError
from sealbench.base.progress import ignore_events
from sealbench.bundle import reproduce as reproducing
from sealbench.bundle.collection import parts_of
from sealbench.bundle.consistency import read_result
from sealbench.bundle.read import is_bundle, suite_of_bundle
from sealbench.endpoint.messages import system_says, user_says
from sealbench.leaderboard.board import Leaderboard
from sealbench.leaderboard.reading import read_leaderboard
from sealbench.records.events import MultiSuiteResult, OnEvent, RunResult
from sealbench.records.folder import RUNS, default_folder, suites_in
from sealbench.records.plan import ROLE_ORDER, RequestLimits
from sealbench.records.provenance import Provenance
from sealbench.records.replay import Replay
from sealbench.records.summary import Summary
from sealbench.report.view import CaseView, view_cases
from sealbench.run import regenerate as regenerating
from sealbench.run.config import RunConfig
from sealbench.run.control import Context, Decision, RunControl
from sealbench.run.launch import resume_run, start_run
from sealbench.run.model_options import ModelOptions
from sealbench.run.rescoring import score_stored
from sealbench.scoring import grading
from sealbench.scoring.evaluation import Evaluation, toolchain_of
from sealbench.study.file import read_study
from sealbench.study.regrading import regrade_parts
from sealbench.study.result import StudyResult
from sealbench.study.stages import run_study
from sealbench.suites.cases import Cases, Facet
from sealbench.suites.dialogue import Action, Answer, Judgement, Outcome, Turn, perform
from sealbench.suites.facts import Option
from sealbench.suites.grade import Figure, graded
from sealbench.suites.suite import Suite
from sealbench.verifier.sandbox import Job
from sealbench.verifier.verifier import BuildFailure, Program
from sealbench_bundles import BrokenSeal, BundleError
from sealbench_profiles import SetupError

__all__ = [
    "Action",
    "Answer",
    "BrokenSeal",
    "BuildFailure",
    "BundleError",
    "Cancelled",
    "CheckFailed",
    "Decision",
    "Figure",
    "InputError",
    "Job",
    "Judgement",
    "Option",
    "Outcome",
    "Program",
    "RunConfig",
    "RunControl",
    "SandboxError",
    "SealbenchError",
    "SealedResult",
    "SetupError",
    "Suite",
    "Turn",
    "audit",
    "graded",
    "leaderboard",
    "perform",
    "read_bundle",
    "regenerate",
    "replay",
    "reproduce",
    "resume",
    "run",
    "score",
    "study",
    "system_says",
    "user_says",
]

Place = str | os.PathLike[str]
SuiteGiven = Place | Suite | Sequence[Place | Suite]

# The options that each function takes.
_SERVED = {*ModelOptions.model_fields} - {"model_file"}
_CASES = {"suite", "options", "prompts", "upstream", *get_args(Facet)}
_CLUSTER = {"cluster", "replicas"}
_ASKING = {"judge", "expansion", "suite", *RequestLimits.model_fields, *_CLUSTER, "sign"}
_RUN = {*RunConfig.model_fields} - {"method", "exclude", "reason"}
_RESUME = {*_SERVED, *_ASKING, "victim", "request", "until", "fix", "force", "give_up"} - {
    "key_variable"
}
_STUDY = {*_CLUSTER, *RequestLimits.model_fields, "until", "fix", "force", "give_up", "out", "sign"}
_SCORE = {*_ASKING, "options", "upstream", "model", "method", "out", "prompts", "exclude", "reason"}
_REGENERATE = {*_SERVED, *ROLE_ORDER, "suite", "model", "out"}
_REPLAY = {"profile", "gguf", "ollama", "lmstudio", "hf", "backend", *ROLE_ORDER, "suite"}


@dataclass(frozen=True)
class SealedResult:
    """A bundle whose seal holds, and which agrees with itself."""

    id: str
    _result: Evaluation

    @property
    def summary(self) -> Summary:
        return self._result.summary

    @property
    def provenance(self) -> Provenance:
        return self._result.provenance

    def cases(self) -> Iterator[CaseView]:
        return view_cases(self._result)


def run(
    suite: SuiteGiven | None = None,
    *,
    config: RunConfig | None = None,
    on_event: OnEvent = ignore_events,
    control: RunControl | None = None,
    **options: object,
) -> RunResult | MultiSuiteResult:
    """Take a model through the gates. A stop is the status "blocked", not an exception."""
    work = _Work("run", _RUN, config, {"suite": suite, **options}, on_event, control)
    plans = work.config.plans(work.verifier, work.on_event)
    work.config.check_cluster_has_work(plans)
    name = plans[0].source.suite if len(plans) == 1 else "suites"
    with work.context(work.config.out or default_folder(plans[0].label, name)) as context:
        return work.signed(start_run(plans, context))


def resume(
    folder: Place,
    *,
    config: RunConfig | None = None,
    on_event: OnEvent = ignore_events,
    control: RunControl | None = None,
    **options: object,
) -> RunResult | MultiSuiteResult:
    """Go on with a run. No finished case is asked again, unless the conditions change."""
    work = _Work("resume", _RESUME, config, options, on_event, control)
    amend = partial(work.config.amended, one_of_several=bool(suites_in(Path(folder))))
    with work.context(Path(folder)) as context:
        return work.signed(resume_run(context, {*map(str, work.config.suite)}, amend))


def study(
    file: Place,
    *,
    config: RunConfig | None = None,
    on_event: OnEvent = ignore_events,
    control: RunControl | None = None,
    **options: object,
) -> StudyResult:
    """Take the models of a study file through its suites, or go on with that in `out`."""
    described = read_study(Path(file))
    work = _Work("study", _STUDY, config, options, on_event, control)
    with work.context(work.config.out or RUNS / bundles.portable_name(Path(file).stem)) as context:
        return work.signed(run_study(described, work.config, context))


def score(
    responses: Place,
    *,
    config: RunConfig | None = None,
    on_event: OnEvent = ignore_events,
    control: RunControl | None = None,
    **options: object,
) -> RunResult | MultiSuiteResult | StudyResult:
    """Score upstream's responses file, or a bundle's replies, into a new bundle in `out`."""
    work = _Work("score", _SCORE, config, options, on_event, control)
    if work.config.out is None:
        raise InputError("score needs `out`, the folder for the new bundle.")
    path = Path(responses)
    with work.context(work.config.out) as context:
        if is_bundle(path) and parts_of(path):
            return work.signed(regrade_parts(path, work.config, context))
        return work.signed(score_stored(path, work.config, context))


def regenerate(
    path: Place,
    *,
    config: RunConfig | None = None,
    on_event: OnEvent = ignore_events,
    control: RunControl | None = None,
    **options: object,
) -> regenerating.Regeneration:
    """Ask a bundle's model again, in a new run, and compare the replies."""
    work = _Work("regenerate", _REGENERATE, config, options, on_event, control)
    folder = work.config.out or default_folder("again", suite_of_bundle(Path(path)))
    with work.context(folder) as context:
        return regenerating.regenerate(Path(path), work.config, context)


def reproduce(
    path: Place,
    *,
    expect: str | None = None,
    suite: SuiteGiven | None = None,
    on_event: OnEvent = ignore_events,
    control: RunControl | None = None,
) -> reproducing.Reproduction:
    """Score a bundle's replies again, offline. `suite` supplies one of your own."""
    work = _Work("reproduce", {"suite"}, None, {"suite": suite}, on_event, control)
    return reproducing.reproduce(Path(path), work.verifier, expect, work.on_event)


def replay(
    path: Place,
    *,
    sample: int | None = None,
    expect: str | None = None,
    config: RunConfig | None = None,
    on_event: OnEvent = ignore_events,
    control: RunControl | None = None,
    **options: object,
) -> Replay:
    """Check that a bundle's replies came from its models. `sample` draws so many cases."""
    from sealbench.replay.bundle import replay  # it loads NumPy

    work = _Work("replay", _REPLAY, config, options, on_event, control)
    return replay(Path(path), expect, sample, work.config, work.on_event)


def audit(
    suite: SuiteGiven | None = None,
    *,
    config: RunConfig | None = None,
    on_event: OnEvent = ignore_events,
    **options: object,
) -> tuple[grading.Audit, Cases]:
    """Find the floor and the ceiling of a suite's cases, with no model."""
    work = _Work("audit", _CASES, config, {"suite": suite, **options}, on_event, None)
    cases, selection = work.config.cases(work.verifier, on_event, to_ask=False)
    toolchain_of(cases, sample_ids := cases.sample_ids(selection), work.verifier, on_event)
    baselines = grading.measure_baselines(cases, sample_ids, work.verifier, on_event)
    return grading.audit(list(baselines.values())), cases


def read_bundle(path: Place) -> SealedResult:
    """Check a bundle's seal, and that it agrees with itself. It runs nothing."""
    result, bundle_id = read_result(Path(path))
    return SealedResult(bundle_id, result)


def leaderboard(
    *paths: Place, shared: bool = False, on_event: OnEvent = ignore_events
) -> Leaderboard:
    """Rank the models in these bundles, suite by suite. It checks the seals, and runs nothing."""
    return read_leaderboard([*map(Path, paths)], shared, on_event)


Ended = TypeVar("Ended", bound=RunResult | MultiSuiteResult | StudyResult)


class _Work:
    """One call's options, checked, and what it needs from this machine."""

    def __init__(
        self,
        command: str,
        allowed: Container[str],
        config: RunConfig | None,
        options: Mapping[str, object],
        on_event: OnEvent,
        control: RunControl | None,
    ) -> None:
        config = (config or RunConfig()).changed(**options)
        config.check_only(command, allowed)
        self.config, self._control = config.load_suites(), control or RunControl()
        self.on_event = self._control.guarding(on_event)
        self._key = config.sign and config.sign.expanduser()
        if self._key:  # now, so that hours of a run never end at a key that cannot sign
            bundles.try_key(self._key)
        self.verifier = verifiers.open_verifier()

    @contextmanager
    def context(self, folder: Path) -> Iterator[Context]:
        host = self.config.host(folder, self.on_event)
        try:
            policy, limits = self.config.policy(), self.config.limits()
            yield Context(self.verifier, policy, self._control, self.on_event, host, limits)
        finally:
            host.close()

    def signed(self, result: Ended) -> Ended:
        if not (result.bundle and self._key):
            return result
        signature = bundles.signature_path(result.bundle)
        try:
            with bundles.open_bundle(result.bundle, result.bundle_id) as opened:
                bundles.sign(opened, self._key, signature)
        except bundles.SigningError as error:
            raise InputError(
                f"{result.bundle} is sealed, but not signed. {error} Then use `sealbench sign`."
            ) from error
        return replace(result, signature=signature)
