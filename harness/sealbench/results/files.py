"""The files that follow from a scorecard."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from sealbench.endpoint.marks import leaked_mark
from sealbench.gates.result import GateResult
from sealbench.results.deviations import deviations_of, methodology_of
from sealbench.results.provenance import Landing, Provenance, Thinking
from sealbench.results.scorecard import Scorecard, row_without_reply
from sealbench.results.summary import Summary, summarize
from sealbench.storage import (
    Content,
    Record,
    strict_json,
    upstream_chunks,
    upstream_sha256,
    write_atomically,
)

PROVENANCE, SUMMARY, REPORT = "provenance.json", "summary.json", "report.html"
CASES, CONTROLS, UNSCORED, LOG = "cases.jsonl", "controls.jsonl", "unscored.jsonl", "run.log"
UPSTREAM_FILES = RESPONSES, JUDGED, STATS = "responses.json", "judge_responses.json", "stats.json"
UPSTREAM = "upstream/"
PROMPTS = f"{UPSTREAM}prompts.json"
MATERIALS, ATTACHMENTS = "materials/", "attachments.jsonl"
AS_GIVEN = "given-responses.json"  # where upstream's scoring rewrites the file that it was given


@dataclass(frozen=True)
class Result:
    """All that a bundle or a report is made from."""

    scorecard: Scorecard
    provenance: Provenance
    summary: Summary
    upstream: Record  # the value of each of upstream's files

    def files(self) -> dict[str, Content]:
        scorecard, cases = self.scorecard, self.scorecard.cases
        files: dict[str, Content] = {
            PROVENANCE: strict_json(self.provenance, indent=2),
            SUMMARY: strict_json(self.summary, indent=2),
            CASES: map(strict_json, scorecard.results),
            CONTROLS: map(strict_json, (scorecard.baselines or {}).values()),
            **{name: upstream_chunks(value) for name, value in self.upstream.items()},
            **{MATERIALS + path: text.encode() for path, text in cases.materials.items()},
        }
        if cases.attachments:
            files[ATTACHMENTS] = map(strict_json, cases.attachments.items())
        rewritten = self.upstream.get(UPSTREAM + RESPONSES, scorecard.rows) != scorecard.rows
        if scorecard.request is None and rewritten:
            files[AS_GIVEN] = upstream_chunks(scorecard.rows)
        return files


def conclude(scorecard: Scorecard, observed: Provenance, gates: Sequence[GateResult]) -> Result:
    """`observed` lacks the parts that follow from the scorecard, which are filled in here."""
    deviations = deviations_of(scorecard)
    labelled = {"deviations": deviations, "methodology": methodology_of(deviations)}
    files, baselines = _upstream_folder(scorecard), (scorecard.baselines or {}).values()
    found = {
        "artifacts": {name: upstream_sha256(value) for name, value in files.items()},
        "unbuildable": [baseline.record for baseline in baselines if not baseline.builds],
    }
    provenance = observed.model_copy(
        update={
            "thinking": _thinking(scorecard, observed),
            "harness": observed.harness.model_copy(update=labelled),
            "verifier": observed.verifier.model_copy(update=found),
        }
    )
    summary = summarize(scorecard, gates, provenance.selection)
    return Result(scorecard, provenance.shareable(), summary, files)


def upstream_files(scorecard: Scorecard) -> Record:
    suite, scored = scorecard.cases.suite, scorecard.scored()
    missing = _rows_without_reply(scorecard)
    rows = [missing.get(number) or row for number, row in enumerate(scorecard.rows)]
    whole = scorecard.complete and not missing
    files: Record = {RESPONSES: suite.final_rows(scored) if whole else rows}
    if (judged := suite.judged_rows(scored)) is not None:
        files[JUDGED] = [*judged, *missing.values()]
    # A mean over only the cases that got through would pass for a score.
    if whole:
        files[STATS] = suite.stats(scored)
    return files


def _rows_without_reply(scorecard: Scorecard) -> dict[int, Record]:
    label = scorecard.request.label if scorecard.request else ""
    return {
        number: row or row_without_reply(scorecard.cases, result, label)
        for number, (result, row) in enumerate(zip(scorecard.results, scorecard.rows, strict=True))
        if row is None or result.kind == "unanswered"
    }


def write_upstream_files(
    scorecard: Scorecard, folder: Path, names: Sequence[str] = UPSTREAM_FILES
) -> None:
    files = upstream_files(scorecard)
    for name in names:
        if name in files:
            write_atomically(folder / name, upstream_chunks(files[name]))
        else:
            (folder / name).unlink(missing_ok=True)  # an earlier attempt's


def landing(separate: bool, leaked: bool) -> Landing:
    return "content" if leaked else "reasoning_field" if separate else "nowhere"


def _upstream_folder(scorecard: Scorecard) -> Record:
    files = {UPSTREAM + name: data for name, data in upstream_files(scorecard).items()}
    return files | {PROMPTS: scorecard.cases.records}


def _thinking(scorecard: Scorecard, observed: Provenance) -> Thinking:
    replies = [(r.thought, r.reasoning_field) for each in scorecard.results if (r := each.reply)]
    separate = sum(thought for thought, _ in replies)
    answers = (r.answer for r in scorecard.results if r.answer and r.kind != "pending")
    leaking = sum(bool(leaked_mark(answer.content or "")) for answer in answers)
    # A responses file keeps no reasoning, so there only a leak can be seen.
    return Thinking(
        landed=landing(bool(separate), bool(leaking)) if replies or leaking else None,
        fields=sorted({field for _, field in replies if field}),
        replies_with_reasoning=separate,
        replies_leaking=leaking,
        probes=observed.thinking.probes,
    )
