"""Graded cases, and the files that follow from them."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from sealbench.cases import Cases
from sealbench.events import OnEvent
from sealbench.gates.result import GateResult
from sealbench.parallel import map_on_cores
from sealbench.request import RequestFacts
from sealbench.results.case_result import CaseResult
from sealbench.results.provenance import Landing, Provenance, Thinking
from sealbench.results.summary import (
    Status,
    Summary,
    count,
    deviations_of,
    methodology_of,
    usage_of,
)
from sealbench.storage import Record, strict_json, upstream_json, write_atomically
from sealbench.text import without_home
from sealbench.verifier.verifier import Verifier

PROVENANCE, SUMMARY, CASES, LOG = "provenance.json", "summary.json", "cases.jsonl", "run.log"
UPSTREAM_FILES = RESPONSES, JUDGED, STATS = "responses.json", "judge_responses.json", "stats.json"
UPSTREAM = "upstream/"
PROMPTS = f"{UPSTREAM}prompts.json"


@dataclass(frozen=True)
class Scorecard:
    cases: Cases
    results: Sequence[CaseResult]
    rows: Sequence[Record | None]  # each result's row of the responses file; None while pending
    request: RequestFacts | None = None

    @property
    def complete(self) -> bool:
        return all(result.grade for result in self.results)

    def graded(self, verifier: Verifier, on_event: OnEvent) -> Self:
        def grade(number: int) -> CaseResult:
            return self.grade_one(number, verifier)

        results = map_on_cores(grade, range(len(self.results)), "Scoring", on_event)
        return replace(self, results=results)

    def grade_one(self, number: int, verifier: Verifier) -> CaseResult:
        result, row = self.results[number], self.rows[number]
        if row is None:
            return result
        record = self.cases.records[result.slot.record]
        return result.graded(self.cases.suite, record, row["response"], verifier)

    def upstream_files(self) -> dict[str, bytes]:
        files = {
            RESPONSES: upstream_json([row for row in self.rows if row]),
            JUDGED: upstream_json(self._judged_rows()),
        }
        # A mean over only the cases that got through would pass for a score.
        if self.complete:
            files[STATS] = upstream_json(self.cases.suite.stats(self._judged_rows()))
        return files

    def write_upstream_files(self, folder: Path, names: Sequence[str] = UPSTREAM_FILES) -> None:
        files = self.upstream_files()
        for name in names:
            if name in files:
                write_atomically(folder / name, files[name])
            else:
                (folder / name).unlink(missing_ok=True)  # an earlier attempt's

    def summary(self, status: Status, gates: Sequence[GateResult]) -> Summary:
        scored = status == "complete" and self.complete
        return Summary(
            status=status,
            forced=any(gate.forced for gate in gates),
            methodology=methodology_of(deviations_of(self.results, self.request)),
            cases=self.cases.source,
            gates=list(gates),
            counts=count(self.results),
            usage=usage_of(self.results),
            stats=self.cases.suite.stats(self._judged_rows()) if scored else None,
        )

    def sealed_summary(self, gates: Sequence[GateResult]) -> Summary:
        return self.summary("complete" if self.complete else "blocked", gates)

    def bundle_files(self, observed: Provenance, gates: Sequence[GateResult]) -> dict[str, bytes]:
        """`observed` lacks the parts that follow from the results, which are filled in here."""
        files = {UPSTREAM + name: data for name, data in self.upstream_files().items()}
        files[PROMPTS] = upstream_json(self.cases.records)
        artifacts = {name: hashlib.sha256(data).hexdigest() for name, data in files.items()}
        deviations = deviations_of(self.results, self.request)
        labelled = {"deviations": deviations, "methodology": methodology_of(deviations)}
        provenance = observed.model_copy(
            update={
                "thinking": self._thinking(observed),
                "harness": observed.harness.model_copy(update=labelled),
                "verifier": observed.verifier.model_copy(update={"artifacts": artifacts}),
            }
        )
        return files | {
            PROVENANCE: strict_json(provenance, indent=2),
            SUMMARY: strict_json(self.sealed_summary(gates), indent=2),
            CASES: b"".join(map(strict_json, self.results)),
        }

    def _judged_rows(self) -> list[Record]:
        return [
            self.cases.suite.judged_row(row, result.grade)
            for result, row in zip(self.results, self.rows, strict=True)
            if row and result.grade
        ]

    def _thinking(self, observed: Provenance) -> Thinking:
        replies = [reply for result in self.results if (reply := result.reply)]
        separate = sum(reply.thought for reply in replies)
        leaking = sum(bool(r.fault and r.fault.cause == "thinking_leak") for r in self.results)
        # A responses file keeps no reasoning, so there only a leak can be seen.
        return Thinking(
            landed=landing(bool(separate), bool(leaking)) if replies or leaking else None,
            fields=sorted({reply.reasoning_field for reply in replies if reply.reasoning_field}),
            replies_with_reasoning=separate,
            replies_leaking=leaking,
            probes=observed.thinking.probes,
        )


def landing(separate: bool, leaked: bool) -> Landing:
    return "content" if leaked else "reasoning_field" if separate else "nowhere"


def score_replies(cases: Cases, results: Sequence[CaseResult], request: RequestFacts) -> Scorecard:
    """The scorecard of replies that we asked for ourselves."""
    label = without_home(request.label)
    rows: list[Record | None] = []
    for result in results:
        slot, reply = result.slot, result.reply
        record = cases.records[slot.record]
        rows.append(
            cases.suite.response_row(record, slot.case, slot.epoch, reply.content, label)
            if reply
            else None
        )
    return Scorecard(cases, results, rows, request)
