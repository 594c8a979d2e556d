"""Takes one model of a study through its suites, on one load. It shares nothing with the others."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from sealbench.base.errors import Cancelled, SealbenchError
from sealbench.records.events import PartResult, RunResult
from sealbench.records.folder import PLAN
from sealbench.records.plan import Plan
from sealbench.run.control import Context
from sealbench.run.launch import answered_in, run_suite
from sealbench_bundles import BundleError
from sealbench_profiles import SetupError


@dataclass(frozen=True)
class ModelJob:
    """One model's share of one stage of a study."""

    name: str
    folder: Path  # holds a run's folder for each suite
    plans: Mapping[str, Plan]  # by suite


def run_model(job: ModelJob, context: Context) -> list[PartResult]:
    """Run each suite, past any that stops. Only an interruption leaves the later ones out."""
    context, results = replace(context, host=context.host.for_folder(job.folder)), []
    try:
        for number, suite in enumerate(job.plans, start=1):
            results.append(result := _run_part(job, suite, number, context))
            if result.status == "interrupted":
                break
            context.on_event(result)
    except (KeyboardInterrupt, Cancelled):
        results.append(PartResult(job.name, suite, "interrupted"))
    finally:
        context.host.stop()
    return results


def _run_part(job: ModelJob, suite: str, number: int, context: Context) -> PartResult:
    others = (plan.parent for plan in job.folder.glob(f"*/{PLAN}") if plan.parent.name != suite)
    try:
        began_as = next(filter(None, map(answered_in, sorted(others))), [])
        result = run_suite(
            job.folder / suite,
            number,
            len(job.plans),
            context,
            lambda _: job.plans[suite],
            began_as,
        )
    except (SealbenchError, SetupError, BundleError, OSError) as error:
        return PartResult(job.name, suite, "blocked", error=str(error))
    return part_result(job.name, result)


def part_result(model: str, result: RunResult) -> PartResult:
    summary = result.summary
    stop = summary.gates[-1] if summary.status == "blocked" and summary.gates else None
    return PartResult(
        model, summary.cases.suite, summary.status, result.bundle, summary.earned, stop
    )
