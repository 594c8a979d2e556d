"""A bundle that holds the hash of each reply, and of each private case, in place of its text."""

import hashlib
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from sealbench.cases import Cases, Withheld
from sealbench.endpoint.client import Exchange
from sealbench.endpoint.reply import read_reply
from sealbench.errors import InputError
from sealbench.faults import Fault
from sealbench.gates.result import GateResult
from sealbench.results.case_result import CaseResult
from sealbench.results.collection import parts_of
from sealbench.results.consistency import read_result
from sealbench.results.files import PROMPTS, STATS, UPSTREAM, Result
from sealbench.results.narrowing import only_asked
from sealbench.results.outcome import check_outside, write_collection, write_result
from sealbench.results.provenance import FORMAT_VERSION
from sealbench.storage import Record, dig, strict_json
from sealbench.suites.dialogue import Answer
from sealbench_bundles import portable_name

WITHHELD = "redacted"
_TIMINGS = ("prompt_ms", "predicted_ms")


def write_redacted(path: Path, folder: Path) -> tuple[Path, str]:
    """Returns the new bundle and its ID. One bundle always gives the same."""
    name = portable_name(path.resolve().name.replace(".zip", ""))
    target, parts = folder / f"{name}-redacted.zip", parts_of(path)
    check_outside([path], target)
    if target.exists():
        raise InputError(f"{target} exists. Name another --out.")
    results = {suite: redacted(*read_result(part)) for suite, part in (parts or {"": path}).items()}
    folder.mkdir(parents=True, exist_ok=True)
    if not parts:
        return target, write_result(target, results[""], {})
    with TemporaryDirectory(dir=folder) as scratch:
        files = {suite: Path(scratch, f"{number}.zip") for number, suite in enumerate(parts)}
        for suite, file in files.items():
            write_result(file, results[suite], {})
        return target, write_collection(target, files)


def redacted(result: Result, bundle_id: str) -> Result:
    """Built from what may stay, so that a field that nobody thought of is left out."""
    if result.provenance.redacted:
        raise InputError("This bundle is redacted already.")
    scorecard, summary = only_asked(result.scorecard), result.summary
    if len(scorecard.by_model) > 1:
        raise InputError("It holds several models. Pick one: sealbench score BUNDLE --model LABEL.")
    private = scorecard.cases.source.private
    cases = _withheld(scorecard.cases) if private else scorecard.cases
    gates = [_gate(gate, private) for gate in summary.gates]
    facts = {"parent": bundle_id, "format_version": FORMAT_VERSION}
    results = [
        _case(case, row) for case, row in zip(scorecard.results, scorecard.rows, strict=True)
    ]
    rows = [row and {"model": row["model"]} for row in scorecard.rows]
    kept: Record = {PROMPTS: cases.records}
    kept |= {name: data for name, data in result.upstream.items() if name == UPSTREAM + STATS}
    return Result(
        replace(scorecard, cases=cases, results=results, rows=rows),
        result.provenance.model_copy(update={"redacted": True, "cases": cases.source, **facts}),
        summary.model_copy(update={"redacted": True, "cases": cases.source, "gates": gates}),
        kept,
    )


def _hashed(text: str | None) -> str | None:
    return text and f"sha256:{hashlib.sha256(text.encode(errors='surrogatepass')).hexdigest()}"


def _case(case: CaseResult, row: Record | None) -> CaseResult:
    content = _hashed(case.answer.content if case.answer else None)
    withheld = {"detail": "", "facts": {}}
    return case.with_exchanges(_exchange).model_copy(
        update={
            "fault": _fault(case.fault),
            "grade": case.grade and case.grade.model_copy(update=withheld),
            "repaired": _hashed(case.repaired),
            "answer": Answer(content=content) if row else None,
        }
    )


def _exchange(exchange: Exchange) -> Exchange:
    body: Record = {"sha256": hashlib.sha256(strict_json(exchange.body)).hexdigest()}
    if reply := read_reply(exchange.body):
        message = {"content": _hashed(reply.content), "reasoning_content": _hashed(reply.reasoning)}
        usage = {"prompt_tokens": reply.prompt_tokens, "completion_tokens": reply.completion_tokens}
        body |= {"choices": [{"finish_reason": reply.finish_reason, "message": message}]}
        body |= {"usage": usage | {"cost": reply.cost}}
        body |= {"timings": {name: dig(reply.timings, int | float, name) for name in _TIMINGS}}
    withheld = {"error": exchange.error and WITHHELD, "voided": _fault(exchange.voided)}
    return exchange.model_copy(
        update={"body": body, "server_log": _hashed(exchange.server_log), **withheld}
    )


def _fault(found: Fault | None) -> Fault | None:
    return found and found.model_copy(update={"evidence": WITHHELD})


def _gate(gate: GateResult, private: bool) -> GateResult:
    """Preflight asks only our own harmless text. A later gate names a case, or quotes a reply."""
    harmless = gate.checks or (gate.passed and not private)
    return gate if harmless else gate.model_copy(update={"evidence": WITHHELD})


def _withheld(cases: Cases) -> Cases:
    """The digests are those by which `compare` pairs cases, so that still works."""
    records = [
        Withheld(sha256=cases.digest(number), category=cases.category(number)).model_dump()
        for number in range(len(cases.records))
    ]
    source = cases.source.model_copy(update={"withheld": True})
    return replace(cases, source=source, records=records, attachments={})
