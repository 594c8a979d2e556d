"""Reads the records inside a bundle. They are a stranger's, and are checked as such."""

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

from pydantic import RootModel

from sealbench.base.errors import CheckFailed, InputError
from sealbench.base.faults import Role
from sealbench.base.spool import Spool
from sealbench.base.storage import MAX_DEPTH, Model, Record, first_problem, holds_more, parse_json
from sealbench.bundle.collection import Payload, open_result, split_name
from sealbench.endpoint.exchange import Exchange
from sealbench.records.folder import RESPONSES
from sealbench.records.migration import upgraded_provenance, upgraded_sample
from sealbench.records.provenance import FORMAT_VERSION, Method, Provenance, RoleFacts, ServerFacts
from sealbench.records.request import RequestFacts
from sealbench.records.sample import Sample
from sealbench.records.summary import Summary
from sealbench.scoring.actions import StoredOutcomes
from sealbench.scoring.conversation import FIRST_TURN, Transcripts
from sealbench.scoring.evaluation import (
    AS_GIVEN,
    ATTACHMENTS,
    CASES,
    CONTROLS,
    LABELS,
    MATERIALS,
    PROMPTS,
    PROVENANCE,
    SUMMARY,
    UPSTREAM,
)
from sealbench.scoring.grading import Baseline
from sealbench.suites import case_files
from sealbench.suites.case_files import cases_of_rows, parse_records
from sealbench.suites.cases import (
    MAX_RECORDS,
    Cases,
    SampleId,
    Selection,
    Withheld,
    make_cases,
    texts_sha256,
)
from sealbench.suites.outside import CaseLabel, MissingSuite
from sealbench.suites.registry import find_suite, is_available, is_built_in, outside_facts
from sealbench.suites.suite import Suite

MAX_FILE_VALUES = 16_000_000  # in all the lines of one file


@dataclass(frozen=True)
class SealedRun:
    """What a bundle claims. None of it has been checked yet."""

    provenance: Provenance
    summary: Summary
    cases: Cases
    samples: list[Sample]
    baselines: list[Baseline]

    @property
    def can_be_scored(self) -> bool:
        return not (self.provenance.redacted or self.cases.stand_in)

    @property
    def graded_as_now(self) -> bool:
        suite, theirs = self.cases.suite, self.provenance.harness
        ours = (suite.grader_version, suite.controls_version)
        claimed = (theirs.grader_version, theirs.controls_version)
        if theirs.suite:
            here = outside_facts(suite)
            return here is not None and (claimed, theirs.suite.sha256) == (ours, here.sha256)
        # This very release cannot have had a later grader.
        return claimed == ours or (claimed > ours and theirs.version == version("sealbench"))


def read_provenance(bundle: Payload) -> Provenance:
    fields = read_json(bundle, PROVENANCE)
    version = fields.get("format_version") if isinstance(fields, dict) else None
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise InputError(
            f"The bundle has format {version}, and this sealbench reads up to {FORMAT_VERSION}. "
            "Upgrade sealbench."
        )
    return _validated(Provenance, fields, PROVENANCE)


def read_sealed(bundle: Payload) -> SealedRun:
    provenance = read_provenance(bundle)
    version = provenance.format_version
    suite = _suite_of(provenance)
    if bundle.suite not in (None, suite.name):
        raise CheckFailed(f"The bundle files its {suite.name} result under another suite's name.")
    asked = provenance.request is not None  # a responses file need not hold its prompts
    if provenance.cases.withheld and provenance.redacted:
        hashes = _validated(RootModel[list[Withheld]], read_json(bundle, PROMPTS), PROMPTS)
        records = hashes.model_dump()
    elif provenance.cases.withheld:
        raise CheckFailed("The bundle withholds its cases, but does not say that it is redacted.")
    else:
        records = parse_records(bundle.read(PROMPTS), PROMPTS, suite, need_prompt=asked)
    attachments, spool = _attachments(bundle, provenance), Spool()
    cases = Cases(provenance.cases, records, _materials(bundle, suite), attachments)
    if isinstance(suite, MissingSuite):
        labels = [] if provenance.cases.withheld else list(_lines(bundle, LABELS, CaseLabel))
        if len(labels) != len(records) and not provenance.cases.withheld:
            raise CheckFailed(f"The bundle's {LABELS} does not have one line for each case.")
        cases = replace(cases, stand_in=suite, labels=labels)
    samples = _lines(bundle, CASES, Sample)
    return SealedRun(
        upgraded_provenance(provenance, cases),
        read_summary(bundle),
        cases,
        [
            each.with_exchanges(lambda e: e.kept_in(spool))
            for each in (map(upgraded_sample, samples) if version == 1 else samples)
        ],
        list(_lines(bundle, CONTROLS, Baseline)),
    )


def _suite_of(provenance: Provenance) -> Suite:
    """Find the suite among those that the user has loaded or installed, or stand in for it."""
    source, outside = provenance.cases, provenance.harness.suite
    ours = is_built_in(source.suite)
    if (ours or not source.private) if outside else (not ours and is_available(source.suite)):
        raise CheckFailed("The bundle passes off an outside suite, or its cases, as sealbench's.")
    if outside and not is_available(source.suite):
        return MissingSuite.recorded(source.suite, outside)
    return find_suite(source.suite).with_options(source.options)


@dataclass(frozen=True)
class SealedReplies:
    """One role's replies in a bundle. It is a ReplySource."""

    request: RequestFacts
    served_as: str | None
    server: ServerFacts
    stored: Mapping[tuple[SampleId, str], Sequence[Exchange]]
    reworded: bool  # a turn's name ends in a digest of its messages, which then no longer fits

    def tries(self, sample_id: SampleId, turn: str) -> Sequence[Exchange]:
        return self.stored.get((sample_id, turn.rpartition(" ")[0] if self.reworded else turn), ())


def transcripts_of(
    bundle: Payload, sealed: SealedRun, method: Method, model: str | None = None
) -> tuple[Transcripts, dict[SampleId, SampleId]]:
    """Open a bundle's raw replies, of one model's rows if it is named.

    Also returns the samples that there should be, each with the ID that it has in the bundle.
    """
    facts, cases = sealed.provenance, sealed.cases
    if facts.redacted:
        raise InputError(f"This bundle holds only hashes of the replies. Ask for {facts.parent}.")
    cases.require_suite()
    rows: dict[SampleId, Record] = {}
    if facts.request:
        ids = {each: each for each in cases.sample_ids(facts.selection)}
    else:
        name = bundle_responses(bundle)
        given = parse_records(bundle.read(name), name, cases.suite, need_response=True)
        cases, rows = cases_of_rows(cases.suite, given, facts.cases.file)
        was = {id(row): sample_id for sample_id, row in rows.items()}
        if model is not None:
            cases, rows = cases_of_rows(
                cases.suite, case_files.rows_of_model(model, given), facts.cases.file
            )
        ids = {sample_id: was[id(row)] for sample_id, row in rows.items()}
        cases = replace(cases, source=cases.source.but(revisions=facts.cases.revisions))

    reworded = facts.harness.prompt_version != cases.suite.prompt_version
    claims = {sample.id: sample for sample in sealed.samples}
    stored: dict[tuple[SampleId, str], Sequence[Exchange]] = {}
    for sample_id in (each for each in ids if ids[each] in claims):
        stored[sample_id, FIRST_TURN] = claims[ids[sample_id]].tries
        for turn in claims[ids[sample_id]].turns:
            stored[sample_id, turn.name.rpartition(" ")[0] if reworded else turn.name] = turn.tries
    roles: dict[Role, Provenance | RoleFacts] = {**facts.roles, "model": facts}
    sources = {
        role: SealedReplies(each.request, each.model.served_as, each.server, stored, reworded)
        for role, each in roles.items()
        if each.request
    }
    acted = {
        (each, action.name.rpartition(" ")[0] if reworded else action.name): action.outcome
        for each in ids
        if ids[each] in claims
        for action in claims[ids[each]].actions
    }
    gave_up, outcomes = facts.gave_up and not rows, StoredOutcomes(acted, reworded)
    return Transcripts(cases, sources, method, rows, gave_up, outcomes), ids


def bundle_responses(bundle: Payload) -> str:
    return AS_GIVEN if AS_GIVEN in bundle.paths else UPSTREAM + RESPONSES


def is_bundle(path: Path, or_any_folder: bool = True) -> bool:
    path = split_name(path)[0]
    if path.is_dir():
        return or_any_folder or (path / "bagit.txt").exists()
    return path.suffix.lower() == ".zip"


def suite_of_bundle(path: Path) -> str:
    with open_result(path) as bundle:
        return read_summary(bundle).cases.suite


def cases_of_bundle(path: Path) -> tuple[Cases, Selection]:
    """Take someone else's exact cases. Their origin is only a claim, so the bundle is named."""
    with open_result(path) as bundle:
        sealed = read_sealed(bundle)
    sealed.cases.require_suite()
    suite, records, source = sealed.cases.suite, sealed.cases.records, sealed.cases.source
    if source.withheld:
        raise InputError(
            f"{path} holds only hashes of its cases. Ask for {sealed.provenance.parent}."
        )
    case_files.check_records(records, f"{path}: {PROMPTS}", suite, need_prompt=True)
    if source.excluded:  # only those that count are asked
        records = [records[n] for n in dict.fromkeys(each.id.record for each in sealed.samples)]
    cases = make_cases(suite, records, origin="bundle", bundle=bundle.id)
    if cases.source.sha256 == case_files.own_sha256(suite):
        cases = case_files.as_own(suite, records)
    theirs = sealed.provenance.selection
    selection = Selection(epochs=theirs.epochs) if source.chosen_from or source.excluded else theirs
    return cases.with_attachments(sealed.cases.attachments), selection


def _materials(bundle: Payload, suite: Suite) -> dict[str, str]:
    """Wording and rules steer the harness, so only the pinned ones are ever used."""
    files = {path: bundle.read(MATERIALS + path) for path in suite.pins}
    for path, data in files.items():
        if hashlib.sha256(data).hexdigest() != suite.pins[path]:
            raise CheckFailed(f"The bundle's {MATERIALS}{path} is not upstream's pinned file.")
    return {path: data.decode() for path, data in files.items()}


def _attachments(bundle: Payload, provenance: Provenance) -> dict[str, str]:
    if provenance.cases.withheld:
        return {}
    pairs = _lines(bundle, ATTACHMENTS, RootModel[tuple[str, str]])
    texts = dict(pair.root for pair in pairs) if ATTACHMENTS in bundle.paths else {}
    if texts_sha256(texts) != provenance.cases.attachments_sha256:
        raise CheckFailed(f"The bundle's {ATTACHMENTS} is not the one that {PROVENANCE} names.")
    return texts


def _lines(bundle: Payload, name: str, model: type[Model]) -> Iterator[Model]:
    def texts() -> Iterator[str]:
        for number, line in enumerate(bundle.lines(name), start=1):
            if number > MAX_RECORDS:
                raise InputError(f"The bundle's {name} has more than {MAX_RECORDS} lines.")
            yield line.decode(json.detect_encoding(line), "replace")

    if holds_more(texts, MAX_FILE_VALUES):
        raise InputError(f"The bundle's {name} holds more than {MAX_FILE_VALUES:,} values.")
    for number, line in enumerate(bundle.lines(name), start=1):
        place = f"{name}, line {number}"
        if line.strip():
            yield _validated(model, _parsed(line, place), place)


def read_summary(bundle: Payload) -> Summary:
    return _validated(Summary, read_json(bundle, SUMMARY), SUMMARY)


def read_json(bundle: Payload, name: str) -> Any:
    return _parsed(bundle.read(name), name)


def _parsed(data: bytes, name: str) -> Any:
    try:
        return parse_json(data, 2 * MAX_DEPTH)  # a reply lies inside our own records
    except ValueError as error:
        raise InputError(f"The bundle's {name} cannot be read as JSON: {error}.") from error


def _validated(model: type[Model], fields: object, name: str) -> Model:
    try:
        return model.model_validate(fields)
    except ValueError as error:
        raise InputError(f"The bundle's {name} is malformed: {first_problem(error)}.") from error
