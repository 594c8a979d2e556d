"""leaderboard and compare."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from sealbench.base.errors import InputError
from sealbench_tui.commands.bundles import Bundles, SharedOnly
from sealbench_tui.commands.ci import PANEL, JUnit, write_junit
from sealbench_tui.commands.reports import FormatOption, format_for, write_report
from sealbench_tui.output import AsJson, ExitCode, print_json, say_field, show

if TYPE_CHECKING:
    from sealbench.leaderboard.board import Leaderboard

REGRESSION_CODES = {"real": ExitCode.CHECK_FAILED, "path_faults": ExitCode.INCONCLUSIVE}


def leaderboard(
    bundles: Bundles,
    shared: SharedOnly = False,
    format: FormatOption = None,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Also write it as HTML, Markdown or CSV.")
    ] = None,
    as_json: AsJson = False,
) -> int:
    """Rank the models in a study or any set of bundles, and say which to use."""
    from sealbench.leaderboard.render import render_leaderboard
    from sealbench_tui.views.leaderboard import show_leaderboard

    out = out or (Path(f"leaderboard.{format}") if format else None)
    format = format_for(format, out, as_json)
    board = _read(bundles, shared)
    if out and not write_report(bundles, out, render_leaderboard(board, format)):
        return ExitCode.DONE
    if as_json:
        print_json({"status": "ranked", "report": out and str(out), **board.as_json()})
        return ExitCode.DONE
    show_leaderboard(board)
    if out:
        say_field("Report", str(out))
    return ExitCode.DONE


def compare(
    bundles: Bundles,
    shared: SharedOnly = False,
    fail_on_regression: Annotated[
        bool,
        Option(
            "--fail-on-regression",
            help="Exit with 1 if the second bundle is clearly worse than the first.",
            rich_help_panel=PANEL,
        ),
    ] = False,
    junit: JUnit = None,
    as_json: AsJson = False,
) -> int:
    """Compare two results case by case, or say why not. More than two get a leaderboard."""
    if len(bundles) > 2 and (fail_on_regression or junit):
        raise InputError(
            "--fail-on-regression and --junit take two bundles: the old, then the new."
        )
    if len(bundles) > 2 and not as_json:
        return _compare_many(bundles, shared)
    from sealbench.base.storage import plain
    from sealbench.bundle.compare import compare_suites
    from sealbench.report.junit import regression_tests
    from sealbench_tui.views.analysis import comparisons_lines, regression_lines

    by_suite = compare_suites(bundles, shared)
    if junit:
        write_junit(junit, {"compare": regression_tests(by_suite)})
    if as_json:
        ranked = {"leaderboard": _read(bundles, shared).rows} if len(bundles) > 2 else {}
        found = plain(by_suite.get("") or {"suites": by_suite})
        print_json({"status": "compared", **found, **plain(ranked)})
    else:
        show(comparisons_lines(by_suite))
        show(regression_lines(by_suite) if fail_on_regression else ())
    regressions = {pair.regression for each in by_suite.values() for pair in each.pairs}
    codes = (code for kind, code in REGRESSION_CODES.items() if kind in regressions)
    return next(codes, ExitCode.DONE) if fail_on_regression else ExitCode.DONE


def _compare_many(bundles: list[Path], shared: bool) -> int:
    from sealbench_tui.views.leaderboard import show_leaderboard

    board = _read(bundles, shared)
    show_leaderboard(board)
    comparable = not (board.unscored or any(ranking.apart for ranking in board.rankings))
    return ExitCode.DONE if comparable else ExitCode.CHECK_FAILED


def _read(bundles: list[Path], shared: bool) -> "Leaderboard":
    from sealbench import api
    from sealbench_tui.progress import EventPrinter

    with EventPrinter() as events:
        return api.leaderboard(*bundles, shared=shared, on_event=events)
