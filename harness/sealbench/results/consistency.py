"""Checks that a bundle's files agree with its raw replies and verdicts. Runs nothing."""

import re
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import zip_longest
from pathlib import Path

from pydantic import BaseModel

from sealbench.case_files import own_sha256
from sealbench.cases import Cases, Slot, records_sha256
from sealbench.errors import CheckFailed
from sealbench.gates.result import Gate
from sealbench.gates.thresholds import allowed_faults
from sealbench.results.case_result import CaseResult
from sealbench.results.collection import Payload, open_result
from sealbench.results.difference import Difference
from sealbench.results.files import (
    CASES,
    CONTROLS,
    JUDGED,
    PROMPTS,
    PROVENANCE,
    RESPONSES,
    SUMMARY,
    UPSTREAM,
    UPSTREAM_FILES,
    Result,
    conclude,
)
from sealbench.results.history_checks import history_differences
from sealbench.results.migration import (
    FIRST_REVISION_SHA256,
    NEWLY_CLEARED_CAUSES,
    NEWLY_SEEN_CAUSES,
)
from sealbench.results.provenance import FORMAT_VERSION
from sealbench.results.scorecard import Scorecard, scorecard_of
from sealbench.results.sealed import SealedRun, examiner_of, read_sealed
from sealbench.results.summary import summarize
from sealbench.storage import parse_json, plain, upstream_json
from sealbench.suites.dialogue import Answer

# Wording may change between releases, so no sentence is compared.
_SUMMARY_WORDING = {"gates", "verdict", "measure"}


@dataclass(frozen=True)
class Examined:
    sealed: SealedRun
    ungraded: Scorecard  # the raw replies, read afresh
    claimed: Result | None  # those with the bundle's verdicts; None if they do not even pair up
    differences: list[Difference]


def examine_bundle(bundle: Payload) -> Examined:
    sealed = read_sealed(bundle)
    examined = _examine_redacted(sealed) if sealed.provenance.redacted else _examine(bundle, sealed)
    found = [*examined.differences, *history_differences(bundle, sealed)]
    return replace(examined, differences=named(found, sealed))


def named(differences: Iterable[Difference], sealed: SealedRun) -> list[Difference]:
    """With the names of their cases."""
    records = range(len(sealed.cases.records))
    slots = (result.slot for result in sealed.results if result.slot.record in records)
    names: dict[int | None, str | None] = {s.case: sealed.cases.name(s.record) for s in slots}
    return [replace(each, name=names.get(each.case)) for each in differences]


def _examine(bundle: Payload, sealed: SealedRun) -> Examined:
    fresh = _reexamined(bundle, sealed)
    differences = [*case_file_differences(sealed, fresh.cases), *_unpaired(sealed, fresh)]
    if differences and differences[-1].file != PROMPTS:
        return Examined(sealed, fresh, None, differences)
    pairs = list(zip(sealed.results, fresh.results, strict=True))
    results = [
        result.model_copy(update={"grade": stored.grade, "generic": stored.generic})
        if result.answered
        else result
        for stored, result in pairs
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
    derived = [*_readings(sealed, scorecard), *_derived(bundle, sealed, claimed)]
    own_grader = not (sealed.graded_as_now or sealed.cases.suite.follows_upstream)
    if own_grader or any(_read_anew(sealed, *pair) for pair in pairs):
        note = "; the release that sealed it read replies otherwise, so `score` it again"
        derived = [replace(d, detail=d.detail + note, conclusive=False) for d in derived]
    return Examined(sealed, fresh, claimed, [*differences, *derived, *_statements(sealed, claimed)])


def _read_anew(sealed: SealedRun, stored: CaseResult, result: CaseResult) -> bool:
    """Whether this release sees a fault in the reply, or clears one, where format 1 did not."""
    then, now = (each.fault and each.fault.cause for each in (stored, result))
    is_news = now in NEWLY_SEEN_CAUSES or then in NEWLY_CLEARED_CAUSES
    return sealed.provenance.format_version == 1 and then != now and is_news


def read_result(path: Path) -> tuple[Result, str]:
    """A bundle's result and ID, with its verdicts taken on trust and all else derived anew."""
    with open_result(path) as bundle:
        examined = examine_bundle(bundle)
    contradictions = [difference for difference in examined.differences if difference.conclusive]
    if examined.claimed is None or contradictions:
        raise CheckFailed(
            f"{path} contradicts itself ({(contradictions or examined.differences)[0]}). "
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
        sealed.cases,
        results,
        rows,
        facts.request,
        facts.harness.method,
        facts.roles,
        server=facts.server,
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
    summary = summarize(scorecard, stored.gates, facts.selection, unchecked=stored)
    has_cases = facts.request and not facts.cases.withheld
    differences = [*case_file_differences(sealed, sealed.cases)] if has_cases else []
    differences += _differing_fields(SUMMARY, stored, summary, sealed)
    return Examined(sealed, ungraded, Result(scorecard, facts, summary, {}), differences)


def _differing_fields(
    file: str,
    stored: BaseModel,
    derived: BaseModel,
    sealed: SealedRun,
    skipped: Container[str] = (),
) -> Iterator[Difference]:
    earlier = sealed.provenance.format_version < FORMAT_VERSION
    ours, theirs = plain(derived), plain(stored.model_dump(exclude_unset=earlier))
    for field in theirs:
        if field in skipped or field in _SUMMARY_WORDING:
            continue
        if not (_within(theirs[field], ours[field]) if earlier else theirs[field] == ours[field]):
            yield Difference(file, None, f"its {field} does not follow from {CASES}")


def _within(stored: object, derived: object) -> bool:
    """Equal, but for the fields that an earlier format lacked."""
    if isinstance(stored, dict) and isinstance(derived, dict):
        return all(key in derived and _within(value, derived[key]) for key, value in stored.items())
    if isinstance(stored, list) and isinstance(derived, list):
        return len(stored) == len(derived) and all(map(_within, stored, derived))
    return stored == derived


def _reexamined(bundle: Payload, sealed: SealedRun) -> Scorecard:
    examiner, slots = examiner_of(bundle, sealed, sealed.provenance.harness.method)
    claims = {result.slot: result for result in sealed.results}

    def examined(slot: Slot) -> CaseResult:
        result, claim = examiner.examine(slot), claims.get(slot)
        if claim is None or claim.fault is None or claim.answered or examiner.rows:
            return result
        # The bundle claims nothing for a reply that was never graded.
        if claim.fault.cause == "sandbox" or _read_anew(sealed, claim, result):
            return CaseResult(slot=slot, fault=claim.fault, tries=claim.tries, turns=claim.turns)
        return result

    return scorecard_of(examiner, [*map(examined, slots)], sealed.provenance.roles)


def case_file_differences(sealed: SealedRun, scored: Cases) -> Iterator[Difference]:
    source, suite = sealed.cases.source, sealed.cases.suite
    hashes = {records_sha256(sealed.cases.records), scored.source.sha256}
    if hashes != {source.sha256} or source.records != len(sealed.cases.records):
        yield Difference(PROMPTS, None, f"these are not the cases that {PROVENANCE} names")
    if source.origin == "pinned" and (
        suite.revision or own_sha256(suite) not in (None, source.sha256)
    ):
        yield Difference(PROMPTS, None, f"these are not upstream's cases of {suite.name}")
    was_built_in = (source.revision, source.sha256) == (1, FIRST_REVISION_SHA256.get(suite.name))
    if source.origin == "built-in" and not was_built_in and source.sha256 != own_sha256(suite):
        other_revision = (source.revision or 0) > (suite.revision or 0)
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
        if (claim.grade is None) != (result.kind == "pending") and not _read_anew(
            sealed, claim, result
        ):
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
    if (
        stated - true
        and sealed.provenance.format_version == FORMAT_VERSION
        and sealed.graded_as_now
    ):
        yield Difference(SUMMARY, None, f"its verdict has figures that do not follow from {CASES}")


def _derived(bundle: Payload, sealed: SealedRun, claimed: Result) -> Iterator[Difference]:
    expected, scorecard = claimed.upstream, claimed.scorecard
    cases, facts = [result.slot.case for result in scorecard.results], sealed.provenance
    # Format 1 left the pending cases out of these files.
    partial = (RESPONSES, JUDGED) if facts.format_version == 1 and not scorecard.complete else ()
    for name in (UPSTREAM + file for file in UPSTREAM_FILES if file not in partial):
        if bundle.sha256(name) != claimed.provenance.verifier.artifacts.get(name):
            found = bundle.read(name) if name in bundle.paths else b""
            rows: list[int | None] = [*_differing_rows(found, expected.get(name), cases)]
            for case in rows or [None]:
                yield Difference(name, case, f"it does not follow from {CASES}")
    figures = () if sealed.graded_as_now else ("figures",)  # each grader has its own
    yield from _differing_fields(SUMMARY, sealed.summary, claimed.summary, sealed, figures)
    hashes = ("verifier",) if partial else ()
    yield from _differing_fields(PROVENANCE, facts.shareable(), claimed.provenance, sealed, hashes)


def _differing_rows(found: bytes, expected_rows: object, cases: list[int]) -> list[int]:
    try:
        found_rows = parse_json(found)
    except ValueError:
        return []
    if not isinstance(found_rows, list) or not isinstance(expected_rows, list):
        return []
    pairs = zip(cases, zip_longest(found_rows, expected_rows), strict=False)
    return [case for case, (a, b) in pairs if upstream_json(a) != upstream_json(b)]
