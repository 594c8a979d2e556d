"""A study's result, for a person to read."""

import shlex
from collections.abc import Iterator, Sequence

from sealbench.records.events import PartResult
from sealbench.records.study import StudyRecord
from sealbench.study.result import StudyResult
from sealbench_tui.output import FAILED, QUIET, WARNING, Line, field, print_json, prose, show
from sealbench_tui.views.leaderboard import show_leaderboard
from sealbench_tui.views.summary import EXIT_CODES


def report_study(result: StudyResult, as_json: bool) -> int:
    if as_json:
        print_json(result.as_json())
    else:
        show([prose()])
        if result.leaderboard.rankings:
            show_leaderboard(result.leaderboard)
        show([*design_lines(result.study), *blocked_lines(result.blocked), *_next_steps(result)])
    return EXIT_CODES[result.status]


def design_lines(study: StudyRecord) -> Iterator[Line]:
    if study.rule and study.finalists:
        yield field("Finalists", ", ".join(study.finalists), (f"  {study.rule.shown}", QUIET))


def blocked_lines(blocked: Sequence[PartResult]) -> Iterator[Line]:
    for part in blocked:
        yield prose((f"{part.model} on {part.suite}: {part.cause}", FAILED))
        yield field("Evidence", part.stop.evidence if part.stop else part.error or "")
        if part.stop and part.stop.fix:
            yield field("Fix", part.stop.fix)


def _next_steps(result: StudyResult) -> Iterator[Line]:
    if result.status == "interrupted":
        yield prose(("Interrupted. Every reply so far is stored.", WARNING))
    if result.bundle:
        yield field("Bundle", str(result.bundle))
        yield field("ID", result.bundle_id or "")
        yield field("Check it", shlex.join(["sealbench", "reproduce", str(result.bundle)]))
        yield field("Read it", shlex.join(["sealbench", "report", str(result.bundle)]))
    if result.signature:
        yield field("Signature", str(result.signature))
    if result.status != "complete":
        yield field("Go on", "with the same command. It asks no finished case again.")
    elif not result.bundle:
        yield field("Go on", "with the same command, without --until.")
