"""Reads the records inside a bundle. They are a stranger's, and are checked as such."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from pydantic import RootModel

from sealbench.case_files import as_own, check_records, own_sha256, parse_records
from sealbench.cases import MAX_RECORDS, Cases, Selection, Slot, Withheld, make_cases, texts_sha256
from sealbench.endpoint.client import Exchange
from sealbench.errors import CheckFailed, InputError
from sealbench.faults import Role
from sealbench.results.baseline import Baseline
from sealbench.results.case_result import CaseResult
from sealbench.results.collection import Payload, open_result, split_name
from sealbench.results.examiner import FIRST_TURN, Examiner, Voice
from sealbench.results.files import (
    AS_GIVEN,
    ATTACHMENTS,
    CASES,
    CONTROLS,
    MATERIALS,
    PROMPTS,
    PROVENANCE,
    RESPONSES,
    SUMMARY,
    UPSTREAM,
)
from sealbench.results.methods import Method
from sealbench.results.migration import upgraded_provenance
from sealbench.results.provenance import FORMAT_VERSION, Provenance
from sealbench.results.rows import cases_of_rows
from sealbench.results.summary import Summary
from sealbench.spool import Spool
from sealbench.storage import MAX_DEPTH, Model, first_problem, holds_more, parse_json
from sealbench.suites import find_suite
from sealbench.suites.suite import Suite

MAX_FILE_VALUES = 16_000_000  # in all the lines of one file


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


def read_sealed(bundle: Payload) -> SealedRun:
    fields = read_json(bundle, PROVENANCE)
    version = fields.get("format_version") if isinstance(fields, dict) else None
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise InputError(
            f"The bundle has format {version}, and this sealbench reads up to {FORMAT_VERSION}. "
            "Upgrade sealbench."
        )
    provenance = _validated(Provenance, fields, PROVENANCE)
    suite = find_suite(provenance.cases.suite).with_options(provenance.cases.options)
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
    return SealedRun(
        upgraded_provenance(provenance, cases),
        read_summary(bundle),
        cases,
        [
            each.with_exchanges(lambda e: e.kept_in(spool))
            for each in _lines(bundle, CASES, CaseResult)
        ],
        list(_lines(bundle, CONTROLS, Baseline)),
    )


def is_bundle(path: Path, or_any_folder: bool = True) -> bool:
    path = split_name(path)[0]
    if path.is_dir():
        return or_any_folder or (path / "bagit.txt").exists()
    return path.suffix.lower() == ".zip"


def examiner_of(bundle: Payload, sealed: SealedRun, method: Method) -> tuple[Examiner, list[Slot]]:
    """For the bundle's raw replies, and the questions that it should hold."""
    provenance, request = sealed.provenance, sealed.provenance.request
    if provenance.redacted:
        raise InputError(
            f"This bundle holds only hashes of the replies. Ask for {provenance.parent}."
        )
    reworded = provenance.harness.prompt_version != sealed.cases.suite.prompt_version

    def key(slot: Slot, name: str) -> tuple[Slot, str]:
        # A name ends in a digest of its messages, which another wording cannot give.
        return slot, name.rpartition(" ")[0] if reworded else name

    stored: dict[tuple[Slot, str], Sequence[Exchange]] = {}
    for result in sealed.results:
        stored[result.slot, FIRST_TURN] = result.tries
        stored |= {key(result.slot, turn.name): turn.tries for turn in result.turns}

    def tries(slot: Slot, role: Role, name: str) -> Sequence[Exchange]:
        return stored.get(key(slot, name), ())

    voices = {
        role: Voice(facts.request, facts.model.served_as, facts.server)
        for role, facts in provenance.roles.items()
    }
    if request is None:
        name, suite = (
            AS_GIVEN if AS_GIVEN in bundle.paths else UPSTREAM + RESPONSES,
            sealed.cases.suite,
        )
        rows = parse_records(bundle.read(name), name, suite, need_response=True)
        cases, by_slot = cases_of_rows(suite, rows, provenance.cases.file)
        voices.pop("model", None)
        return Examiner(cases, voices, tries, method, by_slot), list(by_slot)
    voices["model"] = Voice(request, provenance.model.served_as, provenance.server)
    examiner = Examiner(sealed.cases, voices, tries, method, gave_up=provenance.gave_up)
    return examiner, sealed.cases.slots(provenance.selection)


def suite_of_bundle(path: Path) -> str:
    with open_result(path) as bundle:
        return read_summary(bundle).cases.suite


def cases_of_bundle(path: Path) -> tuple[Cases, Selection]:
    """Someone else's exact cases. Their origin is only their word, so just the bundle is named."""
    with open_result(path) as bundle:
        sealed = read_sealed(bundle)
    suite, records, source = sealed.cases.suite, sealed.cases.records, sealed.cases.source
    if source.withheld:
        raise InputError(
            f"{path} holds only hashes of its cases. Ask for {sealed.provenance.parent}."
        )
    check_records(records, f"{path}: {PROMPTS}", suite, need_prompt=True)
    cases = make_cases(suite, records, origin="bundle", bundle=bundle.id)
    if cases.source.sha256 == own_sha256(suite):
        cases = as_own(suite, records)
    theirs = sealed.provenance.selection
    selection = Selection(epochs=theirs.epochs) if source.chosen_from else theirs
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
