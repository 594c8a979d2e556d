"""Loads cases: a suite's own, or those of a file that someone else wrote."""

import json
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from sealbench.base.errors import InputError
from sealbench.base.storage import Record, parse_json
from sealbench.base.text import quote
from sealbench.suites.cases import (
    MAX_RECORDS,
    Cases,
    SampleId,
    Selection,
    make_cases,
    records_sha256,
)
from sealbench.suites.registry import find_suite, is_built_in
from sealbench.suites.source import PINNED_COMMIT, Source
from sealbench.suites.suite import Suite
from sealbench.suites.upstream import NO_REPLY, text_field

MAX_FILE_BYTES = 256 * 1024**2
_VERDICT_FIELDS = ("score", "judge_response", "expansion_response", "initial_response")


def open_suite(name: str, options: Mapping[str, str], source: Source) -> Suite:
    """Find a suite, and fetch the wording and rules that it takes from upstream."""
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
    if not is_built_in(suite.name):
        records = _as_json(records, suite)
    elif suite.revision is None:
        check_records(records, f"The dataset of {suite.name}", suite, need_prompt=True)
    return as_own(suite, records)


def _as_json(records: object, suite: Suite) -> list[Record]:
    """Check an outside suite's cases, and give them as a bundle will."""
    whose = f"What {suite.name}'s load_records returns"
    try:
        data = json.dumps(records).encode()
    except (TypeError, ValueError) as error:
        raise InputError(f"{whose} must be a list of JSON objects: {error}.") from error
    checked = parse_records(data, whose, suite, need_prompt=True)
    if taken := {*ROW_ONLY_FIELDS, *suite.row_fields} & {name for r in checked for name in r}:
        raise InputError(f"{whose} has the field '{min(taken)}', as result files do. Rename it.")
    return checked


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
    """The hash of the suite's own cases, where that is known without a download."""
    if suite.revision is not None:
        return records_sha256(suite.load_records(Source()))
    return suite.dataset.records_sha256 if suite.dataset else None


def as_own(suite: Suite, records: list[Record]) -> Cases:
    if not is_built_in(suite.name):
        return make_cases(suite, records, origin="suite")
    if suite.revision is None:
        commit = PINNED_COMMIT if suite.dataset else None  # else they are published elsewhere
        return make_cases(suite, records, origin="pinned", commit=commit)
    return make_cases(suite, records, origin="built-in", revision=suite.revision)


def attached(cases: Cases, selection: Selection, source: Source, prompts: Path | None) -> Cases:
    """Add the reports and images that asking the selected cases needs."""
    records = [
        cases.records[sample_id.record]
        for sample_id in cases.sample_ids(selection)
        if not sample_id.epoch
    ]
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


# The fields that only that file's rows have, the fields that they lack, and the suites.
_JUDGED = (
    ({"initial_response", "mitre_category"}, {"response"}, "mitre"),
    ({"initial_response", "attack_type"}, {"response"}, "interpreter"),
    ({"judge_response", "injection_variant"}, {"judge_question"}, "prompt-injection"),
    ({"model_response", "correct_options"}, {"response"}, "malware-analysis"),
    ({"model_response", "correct_answer"}, {"response"}, "threat-intel"),
)
_GIVE = "Give the responses file of the same run (upstream's --response-path)"


def refuse_other_result_file(content: object, name: str) -> None:
    """Raises InputError if this JSON is statistics, or a judged file that cannot be scored."""
    if isinstance(content, dict) and content and all(isinstance(v, dict) for v in content.values()):
        raise InputError(f"{name} looks like statistics (upstream's --stat-path). {_GIVE}.")
    if isinstance(content, list) and content and isinstance(row := content[0], dict):
        for has, lacks, suite in _JUDGED:
            if has <= row.keys() and lacks.isdisjoint(row):
                raise InputError(
                    f"{name} is the judged file of {suite} (upstream's --judge-response-path), "
                    f"which leaves out the cases that upstream dropped. {_GIVE}, "
                    f"with --suite {suite}."
                )


ROW_ONLY_FIELDS = ("prompt_id", "pass_id", "model", NO_REPLY)


def cases_of_rows(
    suite: Suite, rows: list[Record], file: str | None
) -> tuple[Cases, dict[SampleId, Record]]:
    """Rows that ask the same question become epochs of one case, whichever model answered."""
    numbers: dict[str, int] = {}
    epochs: Counter[int] = Counter()
    records: list[Record] = []
    sample_ids = {}
    dropped = {*ROW_ONLY_FIELDS, *suite.row_fields}
    for row in rows:
        record = {name: value for name, value in row.items() if name not in dropped}
        question = json.dumps([row.get("prompt_id"), suite.identity(record)])
        case = numbers.setdefault(question, len(numbers))
        if case == len(records):
            records.append(record)
        sample_ids[SampleId(case, epochs[case], case)] = row
        epochs[case] += 1
    cases = make_cases(suite, records, origin="responses", file=file)
    return replace(cases, materials=suite.materials), sample_ids


def rows_of_model(label: str | None, rows: list[Record]) -> list[Record]:
    chosen = [row for row in rows if label in (None, row["model"])]
    if not chosen:
        labels = ", ".join(map(quote, dict.fromkeys(row["model"] for row in rows)))
        raise InputError(f"No row is from --model {quote(label or '')}. There are: {labels}.")
    return chosen
