"""Checks that a bundle's files agree with its raw replies and verdicts. Runs nothing."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import zip_longest

from sealbench.cases import parse_records, records_sha256
from sealbench.gates.result import Gate
from sealbench.gates.thresholds import allowed_faults
from sealbench.results.case_result import CaseResult, examine
from sealbench.results.imported import examine_rows
from sealbench.results.scorecard import (
    CASES,
    PROMPTS,
    PROVENANCE,
    RESPONSES,
    SUMMARY,
    UPSTREAM,
    UPSTREAM_FILES,
    Scorecard,
    score_replies,
)
from sealbench.results.sealed import SealedRun, read_json
from sealbench.storage import parse_json, plain, upstream_json
from sealbench_bundles import Bundle

DERIVED = {
    SUMMARY: ("status", "forced", "methodology", "cases", "counts", "usage", "stats"),
    PROVENANCE: ("thinking", "harness", "verifier"),
}


@dataclass(frozen=True)
class Difference:
    file: str
    case: int | None
    detail: str
    conclusive: bool = True  # False: another toolchain, or chance, may explain it


def reexamine(bundle: Bundle, sealed: SealedRun) -> Scorecard:
    """The bundle's raw replies, examined afresh and not yet graded."""
    suite, provenance = sealed.cases.suite, sealed.provenance
    if provenance.request is None:
        name = UPSTREAM + RESPONSES
        rows = parse_records(bundle.read(name), name, suite, need_response=True)
        return examine_rows(suite, rows, provenance.cases.file)
    tries = {result.slot: result.tries for result in sealed.results}
    served = provenance.model.served_as
    results = [
        examine(sealed.cases, slot, tries.get(slot, []), provenance.request, served)
        for slot in sealed.cases.slots(provenance.selection)
    ]
    # A reply that the sandbox failed to grade stays unscored: the bundle claims nothing for it.
    ungraded = {r.slot: r for r in sealed.results if r.fault and r.fault.cause == "sandbox"}
    results = [ungraded.get(result.slot, result) for result in results]
    return score_replies(sealed.cases, results, provenance.request)


def inconsistencies(bundle: Bundle, sealed: SealedRun, fresh: Scorecard) -> Iterator[Difference]:
    yield from _case_file(sealed, fresh)
    if [result.slot for result in sealed.results] != [result.slot for result in fresh.results]:
        yield from _missing_cases(sealed, fresh)
        return
    claimed = []
    for stored, result in zip(sealed.results, fresh.results, strict=True):
        if _reading(stored) != _reading(result) or (stored.grade is None) != (
            result.kind == "pending"
        ):
            detail = f"it says {stored.kind}, but the stored reply is {result.kind}"
            yield Difference(CASES, result.slot.case, detail)
        claimed.append(result.model_copy(update={"grade": stored.grade}))
    yield from _derived_files(bundle, sealed, replace(fresh, results=claimed))
    yield from _full_gate(sealed, claimed)


def _reading(result: CaseResult) -> tuple[object, ...]:
    return result.kind, result.fault and result.fault.failure, result.budget_closed


def _case_file(sealed: SealedRun, fresh: Scorecard) -> Iterator[Difference]:
    source, suite = sealed.cases.source, sealed.cases.suite
    if {records_sha256(sealed.cases.records), fresh.cases.source.sha256} != {source.sha256}:
        yield Difference(PROMPTS, None, "these are not the cases that provenance.json names")
    builtin = source.origin == "built-in" and source.revision == suite.revision
    if builtin and source.sha256 != records_sha256(suite.builtin_records()):
        yield Difference(PROMPTS, None, f"these are not the built-in cases of {suite.name}")


def _missing_cases(sealed: SealedRun, fresh: Scorecard) -> Iterator[Difference]:
    stored, expected = ({r.slot for r in results} for results in (sealed.results, fresh.results))
    for slot in sorted(stored ^ expected, key=lambda slot: slot.case):
        yield Difference(
            CASES, slot.case, "missing" if slot in expected else "not in the selection"
        )
    if stored == expected:
        yield Difference(CASES, None, "its cases are repeated or out of order")


def _derived_files(bundle: Bundle, sealed: SealedRun, claimed: Scorecard) -> Iterator[Difference]:
    expected = claimed.bundle_files(sealed.provenance, sealed.summary.gates)
    cases = [r.slot.case for r, row in zip(claimed.results, claimed.rows, strict=True) if row]
    for name in (UPSTREAM + file for file in UPSTREAM_FILES):
        found = bundle.read(name) if name in bundle.paths else None
        if found != expected.get(name):
            rows: list[int | None] = [*_differing_rows(found, expected.get(name), cases)]
            for case in rows or [None]:
                yield Difference(name, case, f"it does not follow from {CASES}")
    for name, fields in DERIVED.items():
        stored, derived = read_json(bundle, name), plain(parse_json(expected[name], 64))
        for field in fields:
            if stored.get(field) != derived[field]:
                yield Difference(name, None, f"its {field} does not follow from {CASES}")


def _differing_rows(found: bytes | None, expected: bytes | None, cases: list[int]) -> list[int]:
    try:
        found_rows, expected_rows = parse_json(found or b""), parse_json(expected or b"")
    except ValueError:
        return []
    if not isinstance(found_rows, list) or not isinstance(expected_rows, list):
        return []
    pairs = zip(cases, zip_longest(found_rows, expected_rows), strict=False)
    return [case for case, (a, b) in pairs if upstream_json(a) != upstream_json(b)]


def _full_gate(sealed: SealedRun, results: list[CaseResult]) -> Iterator[Difference]:
    if sealed.provenance.request is None:
        return
    faults = sum(result.path_fault for result in results)
    forced = any(gate.name is Gate.FULL and gate.forced for gate in sealed.summary.gates)
    if faults > allowed_faults(Gate.FULL, len(results)) and not forced:
        yield Difference(
            SUMMARY, None, f"with {faults} path faults, the full gate cannot have passed"
        )
