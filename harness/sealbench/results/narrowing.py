"""Leaves out of a result the user's cases that were not asked."""

from collections.abc import Mapping
from dataclasses import replace

from sealbench.case_files import without_replies
from sealbench.cases import Cases, Whole, records_sha256
from sealbench.results.scorecard import Scorecard, row_of


class _Watched(dict[str, str]):
    """Attachments that note which of them are read."""

    def __init__(self, texts: Mapping[str, str]) -> None:
        super().__init__(texts)
        self.read: dict[str, str] = {}

    def __getitem__(self, name: str) -> str:
        return self.read.setdefault(name, super().__getitem__(name))


def only_asked(scorecard: Scorecard) -> Scorecard:
    """The same result over just its own cases, in the order in which they were chosen."""
    cases, source, request = scorecard.cases, scorecard.cases.source, scorecard.request
    if request is None or not source.private or cases.suite.pinned_cases_only:
        return scorecard
    asked = list(dict.fromkeys(result.slot.record for result in scorecard.results))
    records = without_replies([cases.records[number] for number in asked], cases.suite)
    if records == cases.records:
        return scorecard
    whole = source.chosen_from or Whole(sha256=source.sha256, records=source.records)
    held = {"sha256": records_sha256(records), "records": len(records), "chosen_from": whole}
    cases = _with_used_attachments(
        replace(cases, source=source.model_copy(update=held), records=records)
    )
    place = {old: new for new, old in enumerate(asked)}
    results = [
        result.model_copy(update={"slot": replace(result.slot, record=place[result.slot.record])})
        for result in scorecard.results
    ]
    measured = scorecard.baselines
    baselines = measured and {
        new: measured[old].model_copy(update={"record": new}) for old, new in place.items()
    }
    rows = [row_of(cases, result, request.label) for result in results]
    return replace(
        scorecard, cases=cases, results=results, rows=rows, baselines=baselines, tried={}
    )


def _with_used_attachments(cases: Cases) -> Cases:
    if not cases.attachments:
        return cases
    watched = _Watched(cases.attachments)
    suite = replace(cases.suite, attachments=watched)
    for record in cases.records:
        next(suite.ask(record))
    return cases.with_attachments(watched.read)
