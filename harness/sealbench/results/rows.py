"""Upstream's responses file as cases."""

import json
from collections import Counter
from dataclasses import replace

from sealbench.cases import Cases, Slot, make_cases
from sealbench.storage import Record
from sealbench.suites.suite import Suite
from sealbench.suites.upstream import NO_REPLY

ROW_ONLY_FIELDS = ("prompt_id", "pass_id", "model", NO_REPLY)


def cases_of_rows(
    suite: Suite, rows: list[Record], file: str | None
) -> tuple[Cases, dict[Slot, Record]]:
    """Rows that ask the same question become passes of one case, whichever model answered."""
    numbers: dict[str, int] = {}
    passes: Counter[int] = Counter()
    records: list[Record] = []
    slots = {}
    dropped = {*ROW_ONLY_FIELDS, *suite.row_fields}
    for row in rows:
        record = {name: value for name, value in row.items() if name not in dropped}
        question = json.dumps([row.get("prompt_id"), suite.identity(record)])
        case = numbers.setdefault(question, len(numbers))
        if case == len(records):
            records.append(record)
        slots[Slot(case, passes[case], case)] = row
        passes[case] += 1
    cases = make_cases(suite, records, origin="responses", file=file)
    return replace(cases, materials=suite.materials), slots
