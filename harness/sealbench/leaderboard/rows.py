"""The figures of one result, as a leaderboard's row."""

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import TypeVar

from sealbench.bundle.comparability import CaseKey, Side
from sealbench.bundle.compare import cautions_about
from sealbench.records.leaderboard import Row
from sealbench.report.view import latency_of
from sealbench.scoring.earned import earned_of

MOST_BELIEVABLE = 10**9  # seconds, or MiB
Number = TypeVar("Number", int, float)


def row_of(suite: str, side: Side, categories: Mapping[str, Sequence[CaseKey]]) -> Row:
    """The scores are over the cases in `categories`, and the rest over all that it was asked."""
    run, summary = side.result.run, side.result.summary
    assert run.baselines
    counted = {side.cases[key] for keys in categories.values() for key in keys}
    samples = [sample for sample in run.samples if sample.id.case in counted]
    earned = summary.earned
    if len(counted) < len(side.credit):
        earned = earned_of(samples, run.baselines, run.cases.suite.fractional)
    # Where a suite has a figure of its own, the leaderboard shows the same.
    own = {figure.name: figure.value for figure in summary.figures if figure.value is not None}
    latency = latency_of(
        [(_believable(s.seconds), s.credit * (s.id.case in counted)) for s in run.samples], earned
    )
    asked, usage, placement = (
        len(run.samples),
        summary.usage,
        side.result.provenance.server.placement,
    )
    return Row(
        suite=suite,
        model=side.name,
        status=summary.status,
        earned=earned,
        floor=summary.floor,
        categories={
            name: fmean(side.credit[key] for key in keys) for name, keys in categories.items()
        },
        false_alarms=own.get("false alarms"),
        completion=own.get("completed", summary.counts["clean"] / asked),
        median_seconds=_believable(own.get("median time per case", latency and latency.median)),
        p90_seconds=_believable(own.get("p90 time per case", latency and latency.p90)),
        tokens_per_case=usage.completion_tokens and usage.completion_tokens / asked,
        cost_per_case=usage.cost and usage.cost / asked,
        cost=usage.cost,
        memory_mib=_believable(placement and placement.gpu_mib + placement.system_mib),
        epochs=len({sample.id.epoch for sample in run.samples}),
        cautions=list(cautions_about(side)),
        bundle_id=side.bundle_id or None,
        deadline_curve=latency.curve if latency else [],
    )


def _believable(amount: Number | None) -> Number | None:
    """Times and memory are the sealer's word, and could be any number."""
    return amount if amount is not None and 0 <= amount < MOST_BELIEVABLE else None
