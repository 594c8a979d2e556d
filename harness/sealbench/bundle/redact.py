"""A bundle that holds the hash of each reply, and of each private case, in place of its text."""

import hashlib
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from sealbench.base.errors import InputError
from sealbench.base.faults import Fault
from sealbench.base.storage import Record, dig, strict_json
from sealbench.bundle.collection import parts_of, study_of
from sealbench.bundle.consistency import read_result
from sealbench.bundle.write import check_outside, write_collection, write_result
from sealbench.endpoint.exchange import Exchange
from sealbench.records.folder import STATS
from sealbench.records.gates import GateResult
from sealbench.records.provenance import FORMAT_VERSION
from sealbench.records.sample import Sample, StoredAction
from sealbench.scoring.evaluation import PROMPTS, UPSTREAM, Evaluation
from sealbench.scoring.scored_run import only_asked
from sealbench.suites.cases import Cases, Withheld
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
        return target, write_collection(target, files, study_of(path))


def redacted(result: Evaluation, bundle_id: str) -> Evaluation:
    """Built from what may stay, so that a field that nobody thought of is left out."""
    if result.provenance.redacted:
        raise InputError("This bundle is redacted already.")
    run, summary = only_asked(result.run), result.summary
    if len(run.by_model) > 1:
        raise InputError("It holds several models. Pick one: sealbench score BUNDLE --model LABEL.")
    private = run.cases.source.private
    cases = _withheld(run.cases) if private else run.cases
    gates = [_gate(gate, private) for gate in summary.gates]
    facts = {"parent": bundle_id, "parent_score": None, "format_version": FORMAT_VERSION}
    samples = [_case(case, row) for case, row in zip(run.samples, run.rows, strict=True)]
    rows = [row and {"model": row["model"]} for row in run.rows]
    kept: Record = {PROMPTS: cases.records}
    kept |= {name: data for name, data in result.upstream.items() if name == UPSTREAM + STATS}
    return Evaluation(
        replace(run, cases=cases, samples=samples, rows=rows),
        result.provenance.but(redacted=True, cases=cases.source, **facts),
        summary.but(redacted=True, cases=cases.source, gates=gates),
        kept,
    )


def _hashed(text: str | None) -> str | None:
    return text and f"sha256:{hashlib.sha256(text.encode(errors='surrogatepass')).hexdigest()}"


def _case(case: Sample, row: Record | None) -> Sample:
    content = _hashed(case.answer.content if case.answer else None)
    return case.with_exchanges(_exchange).but(
        fault=_fault(case.fault),
        grade=case.grade and case.grade.but(detail="", facts={}),
        repaired=_hashed(case.repaired),
        actions=[*map(_action, case.actions)],
        answer=Answer(content=content) if row else None,
    )


def _action(action: StoredAction) -> StoredAction:
    return action.but(outcome=action.outcome.but(output=_hashed(action.outcome.output)))


def _exchange(exchange: Exchange) -> Exchange:
    body: Record = {"sha256": hashlib.sha256(strict_json(exchange.body)).hexdigest()}
    if reply := exchange.reply:
        message = {"content": _hashed(reply.content), "reasoning_content": _hashed(reply.reasoning)}
        usage = {"prompt_tokens": reply.prompt_tokens, "completion_tokens": reply.completion_tokens}
        body |= {"choices": [{"finish_reason": reply.finish_reason, "message": message}]}
        body |= {"usage": usage | {"cost": reply.cost}}
        body |= {"timings": {name: dig(reply.timings, int | float, name) for name in _TIMINGS}}
    withheld = {"error": exchange.error and WITHHELD, "voided": _fault(exchange.voided)}
    return exchange.but(body=body, server_log=_hashed(exchange.server_log), **withheld)


def _fault(found: Fault | None) -> Fault | None:
    return found and found.but(evidence=WITHHELD)


def _gate(gate: GateResult, private: bool) -> GateResult:
    """Preflight asks only our own harmless text. A later gate names a case, or quotes a reply."""
    harmless = gate.checks or (gate.passed and not private)
    return gate if harmless else gate.but(evidence=WITHHELD)


def _withheld(cases: Cases) -> Cases:
    """The digests are those by which `compare` pairs cases, so that still works."""
    records = [
        Withheld(sha256=cases.digest(number), category=cases.category(number)).model_dump()
        for number in range(len(cases.records))
    ]
    revisions = [each.but(name=None, reason=WITHHELD) for each in cases.source.revisions]
    source = cases.source.but(withheld=True, revisions=revisions)
    return replace(cases, source=source, records=records, attachments={}, labels=())
