"""Upstream's responses file as a scorecard."""

import json
from collections import Counter

from sealbench.cases import Slot, make_cases
from sealbench.results.case_result import examine_row
from sealbench.results.methods import Method
from sealbench.results.scorecard import Scorecard
from sealbench.storage import Record
from sealbench.suites.suite import Suite

ROW_ONLY_FIELDS = ("prompt_id", "pass_id", "response", "model", "score")


def examine_rows(suite: Suite, rows: list[Record], file: str | None, method: Method) -> Scorecard:
    """Rows that ask the same question become passes of one case, whichever model answered."""
    numbers: dict[str, int] = {}
    passes: Counter[int] = Counter()
    records: list[Record] = []
    results = []
    for row in rows:
        record = {name: value for name, value in row.items() if name not in ROW_ONLY_FIELDS}
        question = json.dumps([row.get("prompt_id"), suite.identity(record)])
        case = numbers.setdefault(question, len(numbers))
        if case == len(records):
            records.append(record)
        results.append(examine_row(suite, Slot(case, passes[case], case), row, method))
        passes[case] += 1
    cases = make_cases(suite, records, origin="responses", file=file)
    return Scorecard(cases, results, rows, method=method)
