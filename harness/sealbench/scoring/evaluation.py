"""Completes a scored run with its provenance, its summary and the files of its bundle."""

import contextlib
import os
import platform
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from sealbench.base.errors import SandboxError
from sealbench.base.progress import OnStatus, as_events, ignore_events
from sealbench.base.storage import (
    Content,
    Record,
    strict_json,
    upstream_chunks,
    upstream_sha256,
    write_atomically,
)
from sealbench.endpoint.marks import leaked_mark
from sealbench.records.folder import JUDGED, RESPONSES, STATS, UPSTREAM_FILES
from sealbench.records.gates import GateResult
from sealbench.records.provenance import (
    HarnessFacts,
    Landing,
    Method,
    Provenance,
    Thinking,
    VerifierFacts,
)
from sealbench.records.summary import Summary
from sealbench.scoring.deviations import deviations_of, methodology_of
from sealbench.scoring.scored_run import ScoredRun, row_of
from sealbench.scoring.summarize import summarize
from sealbench.suites.cases import Cases, SampleId
from sealbench.suites.registry import outside_facts
from sealbench.suites.suite import Suite
from sealbench.verifier.verifier import Tool, Verifier

PROVENANCE, SUMMARY, REPORT = "provenance.json", "summary.json", "report.html"
CASES, CONTROLS, UNSCORED, LOG = "cases.jsonl", "controls.jsonl", "unscored.jsonl", "run.log"
UPSTREAM = "upstream/"
PROMPTS = f"{UPSTREAM}prompts.json"
MATERIALS, ATTACHMENTS, LABELS = "materials/", "attachments.jsonl", "labels.jsonl"
AS_GIVEN = "given-responses.json"  # where upstream's scoring rewrites the file that it was given


@dataclass(frozen=True)
class Evaluation:
    """All that a bundle or a report is made from."""

    run: ScoredRun
    provenance: Provenance
    summary: Summary
    upstream: Record  # the value of each of upstream's files

    def files(self) -> dict[str, Content]:
        run, cases = self.run, self.run.cases
        files: dict[str, Content] = {
            PROVENANCE: strict_json(self.provenance, indent=2),
            SUMMARY: strict_json(self.summary, indent=2),
            CASES: map(strict_json, run.samples),
            CONTROLS: map(strict_json, (run.baselines or {}).values()),
            **{name: upstream_chunks(value) for name, value in self.upstream.items()},
            **{MATERIALS + path: text.encode() for path, text in cases.materials.items()},
        }
        if cases.attachments:
            files[ATTACHMENTS] = map(strict_json, cases.attachments.items())
        if self.provenance.harness.suite and not cases.source.withheld:
            files[LABELS] = map(strict_json, cases.all_labels())
        rewritten = self.upstream.get(UPSTREAM + RESPONSES, run.rows) != run.rows
        if run.request is None and rewritten:
            files[AS_GIVEN] = upstream_chunks(run.rows)
        return files


def evaluate(run: ScoredRun, observed: Provenance, gates: Sequence[GateResult]) -> Evaluation:
    """Derive all that follows from the samples, also the parts that `observed` still lacks."""
    deviations = deviations_of(run)
    labelled = {"deviations": deviations, "methodology": methodology_of(deviations)}
    files = {UPSTREAM + name: data for name, data in upstream_files(run).items()}
    files[PROMPTS], baselines = run.cases.records, (run.baselines or {}).values()
    found = {
        "artifacts": {name: upstream_sha256(value) for name, value in files.items()},
        "unbuildable": [baseline.record for baseline in baselines if not baseline.builds],
    }
    provenance = observed.but(
        thinking=_thinking(run, observed),
        harness=observed.harness.but(**labelled),
        verifier=observed.verifier.but(**found),
    )
    summary = summarize(run, gates, provenance.selection)
    return Evaluation(run, provenance.shareable(), summary, files)


def upstream_files(run: ScoredRun) -> Record:
    suite, scored = run.cases.suite, run.scored()
    missing = {
        number: row or row_of(run.cases, sample, run.label, always=True)
        for number, (sample, row) in enumerate(zip(run.samples, run.rows, strict=True))
        if row is None or sample.kind == "unanswered"
    }
    rows = [missing.get(number) or row for number, row in enumerate(run.rows)]
    whole = run.complete and not missing
    files: Record = {RESPONSES: suite.final_rows(scored) if whole else rows}
    if (judged := suite.judged_rows(scored)) is not None:
        files[JUDGED] = [*judged, *missing.values()]
    # A mean over only the cases that got through would pass for a score.
    if whole:
        files[STATS] = suite.stats(scored)
    return files


def write_upstream_files(
    run: ScoredRun, folder: Path, names: Sequence[str] = UPSTREAM_FILES
) -> None:
    files = upstream_files(run)
    for name in names:
        if name in files:
            write_atomically(folder / name, upstream_chunks(files[name]))
        else:
            (folder / name).unlink(missing_ok=True)  # an earlier attempt's


def landing(separate: bool, leaked: bool) -> Landing:
    return "content" if leaked else "reasoning_field" if separate else "nowhere"


def _thinking(run: ScoredRun, observed: Provenance) -> Thinking:
    replies = [(s.thought, s.reasoning_field) for each in run.samples if (s := each.reply)]
    separate = sum(thought for thought, _ in replies)
    answers = (s.answer for s in run.samples if s.answer and s.kind != "pending")
    leaking = sum(bool(leaked_mark(answer.content or "")) for answer in answers)
    # A responses file keeps no reasoning, so there only a leak can be seen.
    return Thinking(
        landed=landing(bool(separate), bool(leaking)) if replies or leaking else None,
        fields=sorted({field for _, field in replies if field}),
        replies_with_reasoning=separate,
        replies_leaking=leaking,
        probes=observed.thinking.probes,
    )


def harness_facts(
    suite: Suite, method: Method = "pristine", prompt_version: int | None = None
) -> HarnessFacts:
    return HarnessFacts(
        version=version("sealbench"),
        python=platform.python_version(),
        image=os.environ.get("SEALBENCH_IMAGE") or None,
        grader_version=suite.grader_version,
        controls_version=suite.controls_version,
        prompt_version=prompt_version or suite.prompt_version,
        suite=outside_facts(suite),
        method=method,
    )


def toolchain_of(
    cases: Cases, ids: Iterable[SampleId], verifier: Verifier, on_event: OnStatus = ignore_events
) -> dict[str, Tool]:
    """Sets up and proves what grading runs. Raises SandboxError."""
    records = [cases.records[number] for number in {sample_id.record for sample_id in ids}]
    return dict(cases.suite.toolchain(records, verifier, as_events(on_event)))


def verifier_facts(cases: Cases, ids: Iterable[SampleId], verifier: Verifier) -> VerifierFacts:
    toolchain = {}
    with contextlib.suppress(SandboxError):  # forced past preflight; its cases are pending
        toolchain = toolchain_of(cases, ids, verifier)
    return VerifierFacts(
        sandbox=verifier.sandbox.describe(),
        image=verifier.sandbox.image,
        limits=verifier.limits,
        toolchain=toolchain,
    )
