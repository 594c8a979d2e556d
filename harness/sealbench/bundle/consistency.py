"""Checks that a bundle's files agree with its raw replies and verdicts. Runs nothing."""

import re
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import zip_longest
from pathlib import Path

from pydantic import BaseModel

from sealbench.base.errors import CheckFailed
from sealbench.base.storage import dig, parse_json, plain, strict_json, upstream_json
from sealbench.bundle.collection import Payload, open_result
from sealbench.bundle.history import Difference, history_differences
from sealbench.bundle.read import (
    SealedRun,
    bundle_responses,
    read_json,
    read_sealed,
    transcripts_of,
)
from sealbench.records import migration
from sealbench.records.folder import JUDGED, RESPONSES, UPSTREAM_FILES
from sealbench.records.gates import Gate
from sealbench.records.provenance import FORMAT_VERSION, Deviation
from sealbench.records.sample import Sample
from sealbench.scoring.deviations import methodology_of
from sealbench.scoring.evaluation import (
    CASES,
    CONTROLS,
    LABELS,
    PROMPTS,
    PROVENANCE,
    SUMMARY,
    UPSTREAM,
    Evaluation,
    evaluate,
)
from sealbench.scoring.scored_run import ScoredRun, scored_run_of
from sealbench.scoring.summarize import summarize
from sealbench.scoring.thresholds import allowed_faults
from sealbench.suites.case_files import own_sha256
from sealbench.suites.cases import Cases, SampleId, records_sha256
from sealbench.suites.dialogue import Answer

# Wording may change between releases, so no sentence is compared.
_SUMMARY_WORDING = {"gates", "verdict", "measure"}


@dataclass(frozen=True)
class Consistency:
    """A bundle's claims, and where they contradict each other."""

    sealed: SealedRun
    ungraded: ScoredRun  # the raw replies, read afresh
    claimed: Evaluation | None  # those with the bundle's verdicts; None if they do not even pair up
    differences: list[Difference]


_Checked = tuple[Evaluation | None, list[Difference]]


def check_consistency(bundle: Payload) -> Consistency:
    sealed = read_sealed(bundle)
    readable = sealed.can_be_scored
    ungraded = (_read_again if readable else _as_claimed)(bundle, sealed)
    claimed, found = (
        _check_replies(bundle, sealed, ungraded) if readable else _check_figures(sealed, ungraded)
    )
    if readable and sealed.provenance.harness.suite and not sealed.graded_as_now:
        found = [d if d.file == PROMPTS else replace(d, conclusive=False) for d in found]
    found += history_differences(bundle, sealed)
    return Consistency(sealed, ungraded, claimed, named(found, sealed))


def named(differences: Iterable[Difference], sealed: SealedRun) -> list[Difference]:
    """Give each difference the name of its case."""
    records = range(len(sealed.cases.records))
    ids = (sample.id for sample in sealed.samples if sample.id.record in records)
    names: dict[int | None, str | None] = {s.case: sealed.cases.name(s.record) for s in ids}
    return [replace(each, name=names.get(each.case)) for each in differences]


def _check_replies(bundle: Payload, sealed: SealedRun, fresh: ScoredRun) -> _Checked:
    differences = [*case_file_differences(sealed, fresh.cases), *_unpaired(sealed, fresh)]
    if differences and differences[-1].file != PROMPTS:
        return None, differences
    pairs = list(zip(sealed.samples, fresh.samples, strict=True))
    samples = [
        sample.but(grade=stored.grade, generic=stored.generic) if sample.answered else sample
        for stored, sample in pairs
    ]
    run = replace(fresh, samples=samples)
    run = run.explained({b.record: b for b in sealed.baselines}) if run.complete else run
    try:
        claimed = evaluate(run, sealed.provenance, sealed.summary.gates)
    except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError):
        # A suite reads back the facts that it put into each grade, and these are a stranger's.
        return None, [Difference(CASES, None, "no grader gives its grades")]
    derived = [*_readings(sealed, run), *_derived(bundle, sealed, claimed)]
    own_grader = not (sealed.graded_as_now or sealed.cases.suite.follows_upstream)
    if own_grader or any(_read_anew(sealed, *pair) for pair in pairs):
        note = "; the release that sealed it read replies otherwise, so `score` it again"
        derived = [replace(d, detail=d.detail + note, conclusive=False) for d in derived]
    return claimed, [*differences, *derived, *_statements(sealed, claimed)]


def _read_anew(sealed: SealedRun, stored: Sample, sample: Sample) -> bool:
    """Whether this release sees a fault in the reply, or clears one, where format 1 did not."""
    then, now = (each.fault and each.fault.cause for each in (stored, sample))
    is_news = now in migration.NEWLY_SEEN_CAUSES or then in migration.NEWLY_CLEARED_CAUSES
    return sealed.provenance.format_version == 1 and then != now and is_news


def read_result(path: Path) -> tuple[Evaluation, str]:
    """A bundle's result and ID, with its verdicts taken on trust and all else derived anew."""
    with open_result(path) as bundle:
        return result_in(bundle, path), bundle.id


def result_in(bundle: Payload, path: Path) -> Evaluation:
    """The same, of a bundle that is open. `path` names it in an error."""
    checked = check_consistency(bundle)
    contradictions = [difference for difference in checked.differences if difference.conclusive]
    if checked.claimed is None or contradictions:
        raise CheckFailed(
            f"{path} contradicts itself ({(contradictions or checked.differences)[0]}). "
            "`sealbench reproduce` lists every difference."
        )
    return checked.claimed


def _as_claimed(bundle: Payload, sealed: SealedRun) -> ScoredRun:
    facts = sealed.provenance
    given = [] if facts.redacted else read_json(bundle, bundle_responses(bundle))
    samples, rows = [], []
    for number, sample in enumerate(sealed.samples):
        text = dig(given, str, number, "response") or (sample.reply and sample.reply.content)
        samples.append(sample.but(answer=Answer(content=text) if text or sample.reply else None))
        model = None if facts.request else dig(given, str, number, "model")  # there may be several
        rows.append({"model": model or facts.model.label} if sample.grade else None)
    run = ScoredRun(sealed.cases, samples, rows, facts.request, facts.harness.method, facts.roles)
    return replace(run, server=facts.server)


def _check_figures(sealed: SealedRun, run: ScoredRun) -> _Checked:
    """Check that the figures follow from the grades. More needs the replies and the suite."""
    stored, facts, ids = sealed.summary, sealed.provenance, [sample.id for sample in run.samples]
    if not ids or any(each.record not in range(len(run.cases.records)) for each in ids):
        return None, [Difference(CASES, None, "it lacks its cases")]
    can_select = facts.cases.chosen_from or not (facts.selection.only and run.cases.stand_in)
    if facts.request and can_select and ids != run.cases.sample_ids(facts.selection):
        return None, [Difference(CASES, None, "its cases are not those of its selection")]
    if differences := list(_unpaired(sealed, run)):
        return None, differences
    run = run.explained({b.record: b for b in sealed.baselines}) if run.complete else run
    summary = summarize(run, stored.gates, facts.selection, unchecked=stored)
    summary = summary.but(redacted=facts.redacted)
    has_cases = facts.request and not facts.cases.withheld
    differences = [*case_file_differences(sealed, sealed.cases)] if has_cases else []
    differences += _differing_fields(SUMMARY, stored, summary, sealed)
    claimed = Evaluation(run, facts, summary, {})
    if not facts.redacted:
        differences += (
            *_readings(sealed, run),
            *_statements(sealed, claimed),
            *_needing_no_suite(sealed),
        )
    return claimed, differences


def _needing_no_suite(sealed: SealedRun) -> Iterator[Difference]:
    harness, asked = sealed.provenance.harness, sealed.provenance.request
    label = methodology_of([*harness.deviations, Deviation(kind="method", label=harness.method)])
    if {label} != {harness.methodology, sealed.summary.methodology}:
        yield Difference(SUMMARY, None, "its label does not follow from its method")
    for sample in sealed.samples if asked else ():
        if sample.answered and not (sample.replies and all(t[-1].reply for t in sample.exchanges)):
            yield Difference(CASES, sample.id.case, "it has a verdict, but no reply")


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


def _read_again(bundle: Payload, sealed: SealedRun) -> ScoredRun:
    transcripts, ids = transcripts_of(bundle, sealed, sealed.provenance.harness.method)
    claims = {sample.id: sample for sample in sealed.samples}

    def read(sample_id: SampleId) -> Sample:
        sample, claim = transcripts.sample(sample_id), claims.get(sample_id)
        if claim is None or claim.fault is None or claim.answered or transcripts.rows:
            return sample
        # The bundle claims nothing for a reply that was never graded.
        if claim.fault.cause == "sandbox" or _read_anew(sealed, claim, sample):
            played = Sample(id=sample_id, tries=claim.tries, turns=claim.turns)
            return played.but(fault=claim.fault, actions=claim.actions)
        return sample

    return scored_run_of(transcripts, [*map(read, ids)], sealed.provenance.roles)


def case_file_differences(sealed: SealedRun, scored: Cases) -> Iterator[Difference]:
    source, suite = sealed.cases.source, sealed.cases.suite
    hashes = {records_sha256(sealed.cases.records), scored.source.sha256}
    if hashes != {source.sha256} or source.records != len(sealed.cases.records):
        yield Difference(PROMPTS, None, f"these are not the cases that {PROVENANCE} names")
    if source.origin == "pinned" and (
        suite.revision or own_sha256(suite) not in (None, source.sha256)
    ):
        yield Difference(PROMPTS, None, f"these are not upstream's cases of {suite.name}")
    was_built_in = (source.revision, source.sha256) == (
        1,
        migration.FIRST_REVISION_SHA256.get(suite.name),
    )
    if source.origin == "built-in" and not was_built_in and source.sha256 != own_sha256(suite):
        other_revision = (source.revision or 0) > (suite.revision or 0)
        detail = f"these are not the built-in cases of {suite.name}, revision {suite.revision}"
        yield Difference(PROMPTS, None, detail, conclusive=not other_revision)


def _unpaired(sealed: SealedRun, fresh: ScoredRun) -> Iterator[Difference]:
    stored, expected = ([s.id for s in samples] for samples in (sealed.samples, fresh.samples))
    if stored != expected:
        wanted = set(expected)
        odd = sorted(set(stored) ^ wanted, key=lambda sample_id: sample_id.case)
        for sample_id in odd:
            detail = "missing" if sample_id in wanted else "not in the selection"
            yield Difference(CASES, sample_id.case, detail)
        if not odd:
            yield Difference(CASES, None, "its cases are repeated or out of order")
        return
    for claim, sample in zip(sealed.samples, fresh.samples, strict=True):
        if (claim.grade is None) != (sample.kind == "pending") and not _read_anew(
            sealed, claim, sample
        ):
            state = "has no verdict" if claim.grade is None else "has a verdict"
            yield Difference(CASES, sample.id.case, f"it {state}, but its reply is {sample.kind}")
    complete = all(claim.grade for claim in sealed.samples)
    records = sorted({sample_id.record for sample_id in expected}) if complete else []
    if complete and [baseline.record for baseline in sealed.baselines] != records:
        yield Difference(CONTROLS, None, "it does not have one line for each case")


def _readings(sealed: SealedRun, claimed: ScoredRun) -> Iterator[Difference]:
    def reading(sample: Sample) -> tuple[object, ...]:
        failure = sample.fault and sample.fault.failure
        return sample.kind, failure, sample.budget_closed, sample.repaired, sample.why

    for stored, sample in zip(sealed.samples, claimed.samples, strict=True):
        if reading(stored) != reading(sample):
            detail = f"its account of the reply is wrong; the reply is {sample.kind}, {sample.why}"
            yield Difference(CASES, sample.id.case, detail)
    faults = sum(sample.path_fault for sample in claimed.samples)
    forced = any(gate.name is Gate.FULL and gate.forced for gate in sealed.summary.gates)
    if claimed.request and faults > allowed_faults(Gate.FULL, len(claimed.samples)) and not forced:
        yield Difference(
            SUMMARY, None, f"with {faults} path faults, the full gate cannot have passed"
        )


def _statements(sealed: SealedRun, claimed: Evaluation) -> Iterator[Difference]:
    stored, run = sealed.summary, claimed.run
    if sealed.provenance.model.label != run.label:
        yield Difference(PROVENANCE, None, "its model label is not that of the replies")
    gates = [gate.name for gate in stored.gates if gate.open]
    if gates != (list(Gate) if run.request else [Gate.PREFLIGHT]):
        yield Difference(SUMMARY, None, "a run is sealed only once each gate is passed or forced")
    stated, true = (set(re.findall(r"\d+", s.verdict or "")) for s in (stored, claimed.summary))
    is_current = sealed.provenance.format_version == FORMAT_VERSION and sealed.graded_as_now
    if stated - true and is_current:
        yield Difference(SUMMARY, None, f"its verdict has figures that do not follow from {CASES}")


def _derived(bundle: Payload, sealed: SealedRun, claimed: Evaluation) -> Iterator[Difference]:
    expected, run = claimed.upstream, claimed.run
    cases, facts = [sample.id.case for sample in run.samples], sealed.provenance
    # Format 1 left the pending cases out of these files.
    partial = (RESPONSES, JUDGED) if facts.format_version == 1 and not run.complete else ()
    for name in (UPSTREAM + file for file in UPSTREAM_FILES if file not in partial):
        if bundle.sha256(name) != claimed.provenance.verifier.artifacts.get(name):
            found = bundle.read(name) if name in bundle.paths else b""
            rows: list[int | None] = [*_differing_rows(found, expected.get(name), cases)]
            for case in rows or [None]:
                yield Difference(name, case, f"it does not follow from {CASES}")
    labels = map(strict_json, run.cases.all_labels()) if facts.harness.suite else None
    if labels and b"".join(labels) != bundle.read(LABELS):
        yield Difference(LABELS, None, f"it does not follow from {PROMPTS}")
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
