"""Checks that a bundle's files agree with its raw replies and verdicts. Runs nothing."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import zip_longest
from pathlib import Path

from pydantic import BaseModel

from sealbench.case_files import own_sha256
from sealbench.cases import Cases, records_sha256
from sealbench.errors import CheckFailed
from sealbench.faults import fault
from sealbench.gates.result import Gate
from sealbench.gates.thresholds import allowed_faults
from sealbench.results.case_result import CaseResult
from sealbench.results.collection import Payload, open_result
from sealbench.results.files import (
    CASES,
    CONTROLS,
    PROMPTS,
    PROVENANCE,
    SUMMARY,
    UPSTREAM,
    UPSTREAM_FILES,
    Result,
    conclude,
)
from sealbench.results.scorecard import Scorecard, scorecard_of
from sealbench.results.sealed import SealedRun, examiner_of, read_sealed
from sealbench.results.summary import summarize
from sealbench.storage import parse_json, plain, upstream_json
from sealbench.suites.dialogue import Answer

# Wording may change between releases, so no sentence is compared.
_SUMMARY_WORDING = {"gates", "verdict", "measure"}


@dataclass(frozen=True)
class Difference:
    file: str
    case: int | None
    detail: str
    conclusive: bool = True  # False: another toolchain, or chance, may explain it

    def __str__(self) -> str:
        return f"{self.file}{'' if self.case is None else f', case {self.case}'}: {self.detail}"


@dataclass(frozen=True)
class Examined:
    sealed: SealedRun
    ungraded: Scorecard  # the raw replies, read afresh
    claimed: Result | None  # those with the bundle's verdicts; None if they do not even pair up
    differences: list[Difference]


def examine_bundle(bundle: Payload) -> Examined:
    sealed = read_sealed(bundle)
    if sealed.provenance.redacted:
        return _examine_redacted(sealed)
    fresh = _reexamined(bundle, sealed)
    differences = [*case_file_differences(sealed, fresh.cases), *_unpaired(sealed, fresh)]
    if differences and differences[-1].file != PROMPTS:
        return Examined(sealed, fresh, None, differences)
    results = [
        result.model_copy(update={"grade": stored.grade, "generic": stored.generic})
        for stored, result in zip(sealed.results, fresh.results, strict=True)
    ]
    scorecard = replace(fresh, results=results)
    if scorecard.complete:
        scorecard = scorecard.explained({b.record: b for b in sealed.baselines})
    try:
        claimed = conclude(scorecard, sealed.provenance, sealed.summary.gates)
    except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError):
        # A suite reads back the facts that it put into each grade, and these are a stranger's.
        return Examined(
            sealed, fresh, None, [Difference(CASES, None, "no grader gives its grades")]
        )
    differences += [*_readings(sealed, scorecard), *_derived(bundle, sealed, claimed)]
    differences += _statements(sealed, claimed)
    return Examined(sealed, fresh, claimed, differences)


def read_result(path: Path) -> tuple[Result, str]:
    """A bundle's result and ID, with its verdicts taken on trust and all else derived anew."""
    with open_result(path) as bundle:
        examined = examine_bundle(bundle)
    contradictions = [difference for difference in examined.differences if difference.conclusive]
    if examined.claimed is None or (contradictions and examined.sealed.graded_as_now):
        raise CheckFailed(
            f"{path} contradicts itself ({contradictions[0]}). "
            "`sealbench reproduce` lists every difference."
        )
    return examined.claimed, bundle.id


def _examine_redacted(sealed: SealedRun) -> Examined:
    """Without the replies, all that can be checked is that the figures follow from the grades."""
    stored, facts = sealed.summary, sealed.provenance
    results = [
        r.model_copy(update={"answer": r.reply and Answer(content=r.reply.content)})
        for r in sealed.results
    ]
    rows = [{"model": facts.model.label} if r.grade else None for r in results]
    ungraded = Scorecard(
        sealed.cases, results, rows, facts.request, facts.harness.method, facts.roles
    )
    records = range(len(sealed.cases.records))
    if not results or any(result.slot.record not in records for result in results):
        return Examined(sealed, ungraded, None, [Difference(CASES, None, "it lacks its cases")])
    if facts.request and [r.slot for r in results] != sealed.cases.slots(facts.selection):
        odd = Difference(CASES, None, "its cases are not those of its selection")
        return Examined(sealed, ungraded, None, [odd])
    if differences := list(_unpaired(sealed, ungraded)):
        return Examined(sealed, ungraded, None, differences)
    scorecard = ungraded
    if scorecard.complete:
        scorecard = scorecard.explained(
            {baseline.record: baseline for baseline in sealed.baselines}
        )
    summary = summarize(scorecard, stored.gates, unchecked=stored)
    differences = [*case_file_differences(sealed, sealed.cases)] if facts.request else []
    differences += _differing_fields(SUMMARY, stored, summary)
    return Examined(sealed, ungraded, Result(scorecard, facts, summary, {}), differences)


def _differing_fields(file: str, stored: BaseModel, derived: BaseModel) -> Iterator[Difference]:
    ours, theirs = plain(derived), plain(stored)
    for field in ours:
        if field not in _SUMMARY_WORDING and theirs[field] != ours[field]:
            yield Difference(file, None, f"its {field} does not follow from {CASES}")


def _reexamined(bundle: Payload, sealed: SealedRun) -> Scorecard:
    examiner, slots = examiner_of(bundle, sealed, sealed.provenance.harness.method)
    # The sandbox failed to grade these, so the bundle claims nothing for them.
    ungraded = {
        r.slot: CaseResult(
            slot=r.slot, fault=fault("sandbox", r.fault.evidence), tries=r.tries, turns=r.turns
        )
        for r in sealed.results
        if r.fault and r.fault.cause == "sandbox" and not examiner.rows
    }
    results = [ungraded.get(slot) or examiner.examine(slot) for slot in slots]
    return scorecard_of(examiner, results, sealed.provenance.roles)


def case_file_differences(sealed: SealedRun, scored: Cases) -> Iterator[Difference]:
    source, suite = sealed.cases.source, sealed.cases.suite
    hashes = {records_sha256(sealed.cases.records), scored.source.sha256}
    if hashes != {source.sha256} or source.records != len(sealed.cases.records):
        yield Difference(PROMPTS, None, f"these are not the cases that {PROVENANCE} names")
    if source.origin == "pinned" and (
        suite.revision or own_sha256(suite) not in (None, source.sha256)
    ):
        yield Difference(PROMPTS, None, f"these are not upstream's cases of {suite.name}")
    if source.origin == "built-in" and source.sha256 != own_sha256(suite):
        other_revision = (source.revision or 0) > 0 and source.revision != suite.revision
        detail = f"these are not the built-in cases of {suite.name}, revision {suite.revision}"
        yield Difference(PROMPTS, None, detail, conclusive=not other_revision)


def _unpaired(sealed: SealedRun, fresh: Scorecard) -> Iterator[Difference]:
    stored, expected = ([r.slot for r in results] for results in (sealed.results, fresh.results))
    if stored != expected:
        wanted = set(expected)
        odd = sorted(set(stored) ^ wanted, key=lambda slot: slot.case)
        for slot in odd:
            yield Difference(
                CASES, slot.case, "missing" if slot in wanted else "not in the selection"
            )
        if not odd:
            yield Difference(CASES, None, "its cases are repeated or out of order")
        return
    for claim, result in zip(sealed.results, fresh.results, strict=True):
        if (claim.grade is None) != (result.kind == "pending"):
            state = "has no verdict" if claim.grade is None else "has a verdict"
            yield Difference(CASES, result.slot.case, f"it {state}, but its reply is {result.kind}")
    complete = all(claim.grade for claim in sealed.results)
    records = sorted({slot.record for slot in expected}) if complete else []
    if complete and [baseline.record for baseline in sealed.baselines] != records:
        yield Difference(CONTROLS, None, "it does not have one line for each case")


def _readings(sealed: SealedRun, claimed: Scorecard) -> Iterator[Difference]:
    def reading(result: CaseResult) -> tuple[object, ...]:
        failure = result.fault and result.fault.failure
        return result.kind, failure, result.budget_closed, result.repaired, result.why

    for stored, result in zip(sealed.results, claimed.results, strict=True):
        if reading(stored) != reading(result):
            detail = f"its account of the reply is wrong; the reply is {result.kind}, {result.why}"
            yield Difference(CASES, result.slot.case, detail)
    faults = sum(result.path_fault for result in claimed.results)
    forced = any(gate.name is Gate.FULL and gate.forced for gate in sealed.summary.gates)
    if claimed.request and faults > allowed_faults(Gate.FULL, len(claimed.results)) and not forced:
        yield Difference(
            SUMMARY, None, f"with {faults} path faults, the full gate cannot have passed"
        )


def _statements(sealed: SealedRun, claimed: Result) -> Iterator[Difference]:
    stored, scorecard = sealed.summary, claimed.scorecard
    label = scorecard.request.label if scorecard.request else ", ".join(scorecard.by_model)
    if sealed.provenance.model.label != label:
        yield Difference(PROVENANCE, None, "its model label is not that of the replies")
    gates = [gate.name for gate in stored.gates if gate.open]
    if gates != (list(Gate) if scorecard.request else [Gate.PREFLIGHT]):
        yield Difference(SUMMARY, None, "a run is sealed only once each gate is passed or forced")
    stated, true = (set(re.findall(r"\d+", s.verdict or "")) for s in (stored, claimed.summary))
    if stated - true:
        yield Difference(SUMMARY, None, f"its verdict has figures that do not follow from {CASES}")


def _derived(bundle: Payload, sealed: SealedRun, claimed: Result) -> Iterator[Difference]:
    expected, scorecard = claimed.upstream, claimed.scorecard
    cases = [r.slot.case for r, row in zip(scorecard.results, scorecard.rows, strict=True) if row]
    for name in (UPSTREAM + file for file in UPSTREAM_FILES):
        if bundle.sha256(name) != claimed.provenance.verifier.artifacts.get(name):
            found = bundle.read(name) if name in bundle.paths else b""
            rows: list[int | None] = [*_differing_rows(found, expected.get(name), cases)]
            for case in rows or [None]:
                yield Difference(name, case, f"it does not follow from {CASES}")
    yield from _differing_fields(SUMMARY, sealed.summary, claimed.summary)
    yield from _differing_fields(PROVENANCE, sealed.provenance, claimed.provenance)


def _differing_rows(found: bytes, expected_rows: object, cases: list[int]) -> list[int]:
    try:
        found_rows = parse_json(found)
    except ValueError:
        return []
    if not isinstance(found_rows, list) or not isinstance(expected_rows, list):
        return []
    pairs = zip(cases, zip_longest(found_rows, expected_rows), strict=False)
    return [case for case, (a, b) in pairs if upstream_json(a) != upstream_json(b)]
