"""Loads cases: a suite's own, or those of a file that someone else wrote."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from sealbench.cases import MAX_RECORDS, Cases, Selection, make_cases, records_sha256
from sealbench.errors import InputError
from sealbench.storage import Record, parse_json
from sealbench.suites import find_suite
from sealbench.suites.result_files import refuse_other_result_file
from sealbench.suites.source import PINNED_COMMIT, Source
from sealbench.suites.suite import Suite
from sealbench.suites.upstream import NO_REPLY, text_field

MAX_FILE_BYTES = 256 * 1024**2
_VERDICT_FIELDS = ("score", "judge_response", "expansion_response", "initial_response")


def open_suite(name: str, options: Mapping[str, str], source: Source) -> Suite:
    """With the wording and rules that it takes from upstream."""
    suite = find_suite(name).with_options(options)
    texts = {path: source.read(path, sha256).decode() for path, sha256 in suite.pins.items()}
    return replace(suite, materials=texts)


def load_cases(suite: Suite, source: Source, prompts: Path | None = None) -> Cases:
    """The suite's own cases, or those of a prompt file in upstream's format."""
    if prompts is not None:
        records = suite.read_folder(prompts) if prompts.is_dir() else read_records(prompts, suite)
        check_records(records, str(prompts), suite, need_prompt=True)
        records = without_replies(records, suite)
        return make_cases(suite, records, origin="file", file=prompts.resolve().name)
    records = suite.load_records(source)
    if suite.revision is None:
        check_records(records, f"The dataset of {suite.name}", suite, need_prompt=True)
    return as_own(suite, records)


def without_replies(records: list[Record], suite: Suite) -> list[Record]:
    """A responses file may serve as a prompt file. What its model said is no part of a case."""
    said = {*suite.row_fields, *_VERDICT_FIELDS, "model", "pass_id"} - {"prompt"}
    return [
        {name: value for name, value in record.items() if name not in said}
        if "model" in record or "response" in record
        else record
        for record in records
    ]


def own_sha256(suite: Suite) -> str | None:
    """Of the suite's own cases, where that is known without a download."""
    if suite.revision is not None:
        return records_sha256(suite.load_records(Source()))
    return suite.dataset.records_sha256 if suite.dataset else None


def as_own(suite: Suite, records: list[Record]) -> Cases:
    if suite.revision is None:
        commit = PINNED_COMMIT if suite.dataset else None  # else they are published elsewhere
        return make_cases(suite, records, origin="pinned", commit=commit)
    return make_cases(suite, records, origin="built-in", revision=suite.revision)


def attached(cases: Cases, selection: Selection, source: Source, prompts: Path | None) -> Cases:
    """With the reports and images that asking the selected cases needs."""
    records = [cases.records[slot.record] for slot in cases.slots(selection) if not slot.epoch]
    near = prompts and (prompts if prompts.is_dir() else prompts.parent)
    return cases.with_attachments(cases.suite.gather(records, source, near))


def read_records(path: Path, suite: Suite, answered: bool = False) -> list[Record]:
    """Read a prompt file or, if `answered`, a responses file."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    if len(data) > MAX_FILE_BYTES:
        raise InputError(f"{path} is over {MAX_FILE_BYTES >> 20} MiB. Split it.")
    return parse_records(data, str(path), suite, need_prompt=not answered, need_response=answered)


def parse_records(
    data: bytes, name: str, suite: Suite, need_prompt: bool = False, need_response: bool = False
) -> list[Record]:
    try:
        records = parse_json(data)
    except ValueError as error:
        raise InputError(
            f"{name} must be one JSON list in UTF-8, with no comments or code fence: {error}."
        ) from error
    if need_response:
        refuse_other_result_file(records, name)
    check_records(records, name, suite, need_prompt, need_response)
    return list(records)


def check_records(
    records: object, name: str, suite: Suite, need_prompt: bool = False, need_response: bool = False
) -> None:
    if not isinstance(records, list) or not 0 < len(records) <= MAX_RECORDS:
        raise InputError(f"{name} must be a JSON list of 1 to {MAX_RECORDS} records.")
    for number, record in enumerate(records):
        try:
            if not isinstance(record, dict):
                raise ValueError("it must be a JSON object")
            if need_prompt:
                suite.prompt(record)
            suite.check_record(record)
            if need_response:
                text_field(record, "model")
            if need_response and NO_REPLY not in record:
                suite.answer_in(record)
        except ValueError as error:
            raise InputError(
                f"{name}, record {number} (counting from 0): {error}. "
                f"It was read for the suite {suite.name}; --suite names another."
            ) from error
