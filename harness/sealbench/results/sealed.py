"""Reads the records inside a bundle. They are a stranger's, and are checked as such."""

from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from sealbench.cases import MAX_RECORDS, Cases, Selection, load_cases, make_cases, parse_records
from sealbench.errors import InputError
from sealbench.faults import fault
from sealbench.results.baseline import Baseline
from sealbench.results.case_result import CaseResult, examine
from sealbench.results.files import (
    CASES,
    CONTROLS,
    PROMPTS,
    PROVENANCE,
    RESPONSES,
    SUMMARY,
    UPSTREAM,
)
from sealbench.results.methods import Method
from sealbench.results.provenance import FORMAT_VERSION, Provenance
from sealbench.results.rows import examine_rows
from sealbench.results.scorecard import Scorecard, score_replies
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
    baselines: list[Baseline]

    @property
    def graded_as_now(self) -> bool:
        suite, theirs = self.cases.suite, self.provenance.harness
        ours = (suite.grader_version, suite.controls_version)
        claimed = (theirs.grader_version, theirs.controls_version)
        # This very release cannot have had a later grader.
        return claimed == ours or (claimed > ours and theirs.version == version("sealbench"))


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
    return SealedRun(
        provenance,
        read_summary(bundle),
        Cases(provenance.cases, records),
        _lines(bundle, CASES, CaseResult),
        _lines(bundle, CONTROLS, Baseline),
    )


def is_bundle(path: Path) -> bool:
    return path.is_dir() or path.suffix.lower() == ".zip"


def reexamine(
    bundle: Bundle, sealed: SealedRun, method: Method, keep_ungraded: bool = False
) -> Scorecard:
    """The bundle's raw replies, examined afresh and not yet graded."""
    provenance, request = sealed.provenance, sealed.provenance.request
    if request is None:
        name, suite = UPSTREAM + RESPONSES, sealed.cases.suite
        rows = parse_records(bundle.read(name), name, suite, need_response=True)
        return examine_rows(suite, rows, provenance.cases.file, method)
    stored = {result.slot: result for result in sealed.results}
    results = []
    for slot in sealed.cases.slots(provenance.selection):
        claim = stored.get(slot) or CaseResult(slot=slot)
        if keep_ungraded and claim.fault and claim.fault.cause == "sandbox":
            # The sandbox failed to grade it, so the bundle claims nothing for it.
            failed = fault("sandbox", claim.fault.evidence)
            results.append(CaseResult(slot=slot, fault=failed, tries=claim.tries))
        else:
            served = provenance.model.served_as
            results.append(examine(sealed.cases, slot, claim.tries, request, served, method))
    return score_replies(sealed.cases, results, request, method)


def cases_of_bundle(path: Path) -> tuple[Cases, Selection]:
    """Someone else's exact cases. Their origin is only their word, so just the bundle is named."""
    with open_bundle(path) as bundle:
        provenance = read_sealed(bundle).provenance
        suite = find_suite(provenance.cases.suite)
        records = parse_records(bundle.read(PROMPTS), f"{path}: {PROMPTS}", suite, need_prompt=True)
    cases = load_cases(suite.name)
    if records != cases.records:
        cases = make_cases(suite, records, origin="bundle", bundle=bundle.id)
    return cases, provenance.selection


def _lines(bundle: Bundle, name: str, model: type[Model]) -> list[Model]:
    lines = bundle.read(name).split(b"\n", MAX_RECORDS + 1)
    places = ((f"{name}, line {number}", line) for number, line in enumerate(lines, start=1))
    return [_validated(model, _parsed(line, place), place) for place, line in places if line]


def read_summary(bundle: Bundle) -> Summary:
    return _validated(Summary, read_json(bundle, SUMMARY), SUMMARY)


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
