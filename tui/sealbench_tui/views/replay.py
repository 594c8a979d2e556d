"""What replay found, for a person to read."""

from collections.abc import Iterator

from sealbench.records.replay import Replay
from sealbench_tui.output import FAILED, PASSED, QUIET, WARNING, Line, field, prose

SHOWN_FINDINGS = 20
STYLES = {"consistent": PASSED, "inconclusive": WARNING, "inconsistent": FAILED}


def replay_lines(replay: Replay) -> Iterator[Line]:
    yield prose((replay.title, STYLES[replay.status]))
    for model in replay.models:
        yield field(model.status.capitalize() if model.needed else "Unchecked", f" {model}")
        if model.cases:
            yield field("Read", f" {model.extent}")
        for finding in model.findings[:SHOWN_FINDINGS]:
            yield prose(f"  {finding}")
            if finding.place:
                before, token, after = (text.replace("\n", "⏎") for text in finding.place)
                yield prose((f"    …{before}", QUIET), (f"»{token}«", FAILED), (after, QUIET))
        if (more := len(model.findings) - SHOWN_FINDINGS) > 0:
            yield prose(f"  and {more} more, which --json lists")
    if replay.status == "consistent":
        yield field("Cannot tell", f" {'; '.join(replay.cannot_tell)}")
