"""A study's result, for a person to read."""

import shlex
from collections.abc import Iterator, Mapping, Sequence

from sealbench.base.storage import Record, plain
from sealbench.base.text import count_of
from sealbench.bundle.reproduce import Reproduction
from sealbench.records.events import PartResult
from sealbench.records.study import StudyRecord
from sealbench.study.checking import StudyCheck
from sealbench.study.result import StudyResult
from sealbench_tui.output import (
    FAILED,
    QUIET,
    WARNING,
    Line,
    console,
    field,
    print_json,
    prose,
    show,
)
from sealbench_tui.views.leaderboard import (
    TextColumn,
    leaderboard_lines,
    show_leaderboard,
    table_lines,
)
from sealbench_tui.views.reproduction import TITLES
from sealbench_tui.views.summary import EXIT_CODES, check_line

SHOWN_DIFFERENCES = 10  # of each part


def report_study(result: StudyResult, as_json: bool, more: Record) -> int:
    """Print a result, with `more` fields if it is JSON, and give its exit code."""
    if as_json:
        print_json(result.as_json() | plain(more))
    else:
        show([prose()])
        if result.leaderboard.rankings:
            show_leaderboard(result.leaderboard)
            show(move_lines(result.study))
        show([*blocked_lines(result.blocked), *_next_steps(result)])
    return EXIT_CODES[result.status]


def move_lines(study: StudyRecord) -> Iterator[Line]:
    """Set the scores and ranks after a regrade beside the parent's, for each suite that changed."""
    for suite in study.suites:
        moves = [move for move in study.moves if move.suite == suite]
        if any(move.score != move.score_before for move in moves):
            yield prose()
            yield prose((suite, "bold"), ("  before and after the regrade", QUIET))
            columns = [
                TextColumn.of("Model", [move.model for move in moves], left=True),
                TextColumn.of("Rank before", [str(move.rank_before) for move in moves]),
                TextColumn.of("Rank now", [str(move.rank) for move in moves]),
                TextColumn.of("Score before", [f"{move.score_before:.1%}" for move in moves]),
                TextColumn.of("Score now", [f"{move.score:.1%}" for move in moves]),
            ]
            styles = ["" if move.rank == move.rank_before else WARNING for move in moves]
            yield from table_lines(columns, console().width, styles)


def study_check_lines(check: StudyCheck, parts: Mapping[str, Reproduction]) -> Iterator[Line]:
    """Show the fresh leaderboard, and the details of only the parts that did not reproduce."""
    yield from leaderboard_lines(check.leaderboard, console().width)
    for part, result in parts.items():
        if result.status != "reproduced":
            yield prose((f"{part}: ", "bold"), TITLES[result.status])
            yield from (prose(f"  {each}") for each in result.differences[:SHOWN_DIFFERENCES])
    yield from (prose((str(each), FAILED)) for each in check.differences)
    for condition in dict.fromkeys(c for result in parts.values() for c in result.other_conditions):
        yield field("Verifier", condition)
    claims = (claim for result in parts.values() for claim in result.unchecked)
    for claim in (*dict.fromkeys(claims), *check.unchecked):
        yield field("Unchecked", f"it is the sealer's word {claim}")
    replies = count_of(sum(result.rescored for result in parts.values()), "reply", "replies")
    yield field("Re-scored", replies)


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
        yield check_line(result.bundle, result.study.suites)
        yield field("Read it", shlex.join(["sealbench", "report", str(result.bundle)]))
    if result.signature:
        yield field("Signature", str(result.signature))
    if result.blocked and not result.study.parent:
        yield field(
            "Mend it", "in the study's file, where a model's options are keys of its table."
        )
    if result.status != "complete":
        yield field("Go on", "with the same command. It asks no finished case again.")
    elif not result.bundle:
        yield field("Go on", "with the same command, without --until.")
