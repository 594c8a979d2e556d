"""Reads the records inside a bundle. They are a stranger's, and are checked as such."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sealbench.cases import MAX_RECORDS, Cases, parse_records
from sealbench.errors import InputError
from sealbench.results.case_result import CaseResult
from sealbench.results.outcome import Outcome
from sealbench.results.provenance import FORMAT_VERSION, Provenance
from sealbench.results.scorecard import CASES, PROMPTS, PROVENANCE, SUMMARY
from sealbench.results.summary import Summary
from sealbench.storage import MAX_DEPTH, Model, first_problem, parse_json
from sealbench.suites import find_suite
from sealbench_bundles import Bundle, open_bundle


@dataclass(frozen=True)
class SealedRun:
    provenance: Provenance
    summary: Summary
    cases: Cases
    results: list[CaseResult]


def read_sealed(bundle: Bundle) -> SealedRun:
    fields = read_json(bundle, PROVENANCE)
    version = fields.get("format_version") if isinstance(fields, dict) else None
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise InputError(
            f"The bundle has format {version}, and this sealbench reads up to {FORMAT_VERSION}. "
            "Upgrade sealbench."
        )
    provenance = _validated(Provenance, fields, PROVENANCE)
    suite = find_suite(provenance.cases.suite)
    asked = provenance.request is not None  # a responses file need not hold its prompts
    records = parse_records(bundle.read(PROMPTS), PROMPTS, suite, need_prompt=asked)
    lines = bundle.read(CASES).split(b"\n", MAX_RECORDS + 1)
    results = [
        _validated(CaseResult, _parsed(line, f"{CASES}, line {number}"), f"{CASES}, line {number}")
        for number, line in enumerate(lines, start=1)
        if line
    ]
    return SealedRun(
        provenance,
        _validated(Summary, read_json(bundle, SUMMARY), SUMMARY),
        Cases(provenance.cases, records),
        results,
    )


def read_outcome(folder: Path, path: Path) -> Outcome:
    with open_bundle(path) as bundle:
        summary = _validated(Summary, read_json(bundle, SUMMARY), SUMMARY)
        return Outcome(folder, summary, path, bundle.id)


def read_json(bundle: Bundle, name: str) -> Any:
    return _parsed(bundle.read(name), name)


def _parsed(data: bytes, name: str) -> Any:
    try:
        return parse_json(data, 2 * MAX_DEPTH)  # a reply lies inside our own records
    except ValueError as error:
        raise InputError(f"The bundle's {name} is not JSON: {error}.") from error


def _validated(model: type[Model], fields: object, name: str) -> Model:
    try:
        return model.model_validate(fields)
    except ValueError as error:
        raise InputError(f"The bundle's {name} is malformed: {first_problem(error)}.") from error
