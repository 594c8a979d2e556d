"""The cases of a run: where they come from, and which of them are asked."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field

from sealbench.errors import InputError
from sealbench.storage import Record, parse_json, upstream_json
from sealbench.suites import find_suite
from sealbench.suites.suite import Suite
from sealbench.suites.upstream import check_response, stride

MAX_FILE_BYTES = 256 * 1024**2
MAX_RECORDS = 100_000
MAX_EPOCHS = 100


class CaseSource(BaseModel, frozen=True):
    suite: str
    origin: Literal["built-in", "file", "responses"]
    revision: int | None = None  # of a built-in suite
    file: str | None = None
    sha256: str  # of the records as upstream would write them, so a BOM or CRLF changes nothing
    records: int


class Selection(BaseModel, frozen=True):
    limit: int | None = Field(None, ge=1)
    epochs: int = Field(1, ge=1, le=MAX_EPOCHS)
    shuffle: int | None = None


@dataclass(frozen=True)
class Slot:
    """One question: a case in one epoch."""

    case: int  # upstream's prompt_id, the position in the selection
    epoch: int  # upstream's pass_id
    record: int  # the position in the prompt file

    @property
    def key(self) -> str:
        return f"case {self.case}" + (f" pass {self.epoch}" if self.epoch else "")


@dataclass(frozen=True)
class Cases:
    source: CaseSource
    records: list[Record]

    @property
    def suite(self) -> Suite:
        return find_suite(self.source.suite)

    def slots(self, selection: Selection) -> list[Slot]:
        chosen = list(range(len(self.records)))
        if selection.shuffle is not None:
            # Unlike random.shuffle, this order is the same in every version of Python.
            chosen.sort(key=lambda n: hashlib.sha256(f"{selection.shuffle}:{n}".encode()).digest())
        if selection.limit:
            chosen = stride(chosen, selection.limit)
        if len(chosen) * selection.epochs > MAX_RECORDS:
            raise InputError(f"A run asks at most {MAX_RECORDS} questions. Lower --epochs.")
        return [
            Slot(case, epoch, record)
            for case, record in enumerate(chosen)
            for epoch in range(selection.epochs)
        ]


def records_sha256(records: list[Record]) -> str:
    return hashlib.sha256(upstream_json(records)).hexdigest()


def make_cases(suite: Suite, records: list[Record], **origin: object) -> Cases:
    facts = {"suite": suite.name, "sha256": records_sha256(records), "records": len(records)}
    return Cases(CaseSource.model_validate(facts | origin), records)


def load_cases(suite_name: str = "canary", prompts: Path | None = None) -> Cases:
    """The suite's built-in cases, or those of a prompt file in upstream's format."""
    suite = find_suite(suite_name)
    if prompts is None:
        return make_cases(
            suite, suite.builtin_records(), origin="built-in", revision=suite.revision
        )
    return make_cases(suite, read_records(prompts, suite), origin="file", file=prompts.name)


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
        raise InputError(f"{name} must be one JSON list in UTF-8, but: {error}.") from error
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
                check_response(record)
        except ValueError as error:
            raise InputError(f"{name}, record {number} (counting from 0): {error}.") from error
    return records
