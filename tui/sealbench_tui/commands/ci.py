"""The options for CI, and what they add to the end of a command."""

import math
from collections.abc import Iterable, Mapping
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import BadParameter, Option

from sealbench_tui.output import FAILED, PASSED, ExitCode, field, show

if TYPE_CHECKING:
    from sealbench.records.events import MultiSuiteResult, RunResult
    from sealbench.report.junit import Test
    from sealbench.scoring.pass_mark import PassMark
    from sealbench.study.result import StudyResult

PANEL = "For CI"


def _a_share(score: float | None) -> float | None:
    if score is not None and (math.isnan(score) or not 0 <= score <= 1):
        raise BadParameter("a score is from 0 to 1, so write 0.8 for 80%.")
    return score


def _an_xml_file(path: Path | None) -> Path | None:
    """Checked now, so that hours of a run never end at a name that cannot be used."""
    if path and (path.suffix.lower() != ".xml" or path.is_dir()):
        raise BadParameter("name a file that ends in .xml, such as junit.xml.")
    return path


FailUnder = Annotated[
    float | None,
    Option(
        metavar="SCORE",
        help="Exit with 1 if an earned score is under this, from 0 to 1.",
        callback=_a_share,
        rich_help_panel=PANEL,
    ),
]
JUnit = Annotated[
    Path | None,
    Option(
        metavar="FILE.xml",
        help="Also write JUnit XML.",
        callback=_an_xml_file,
        rich_help_panel=PANEL,
    ),
]


def finish_run(
    result: "RunResult | MultiSuiteResult | StudyResult",
    as_json: bool,
    least: float | None,
    junit: Path | None,
) -> int:
    """Print a run's result, and give its exit code. One that stopped is not held to the mark."""
    from sealbench.records.events import RunResult
    from sealbench.scoring.pass_mark import hold_to_mark, scores_in
    from sealbench.study.result import StudyResult
    from sealbench_tui.views.summary import report_result

    if isinstance(result, StudyResult):
        return _finish_study(result, as_json, least, junit)
    parts = [result] if isinstance(result, RunResult) else list(result.outcomes.values())
    mark = None
    if least is not None and result.status == "complete":
        scores = {name: each for part in parts for name, each in scores_in(part.summary).items()}
        mark = hold_to_mark(least, scores)
    if junit:
        write_junit(junit, {part.summary.cases.suite: _tests_of(part) for part in parts}, mark)
    code = report_result(result, as_json, {"fail_under": mark} if mark else {})
    return code or report_mark(mark, as_json)


def _finish_study(
    result: "StudyResult", as_json: bool, least: float | None, junit: Path | None
) -> int:
    from sealbench.scoring.pass_mark import hold_to_mark
    from sealbench_tui.views.study import report_study

    mark = None
    if least is not None and result.status == "complete":
        rows = (row for row in result.leaderboard.rows if row.status != "skipped")
        mark = hold_to_mark(least, {f"{row.model} on {row.suite}": row.earned for row in rows})
    if junit:
        write_junit(junit, result.as_tests(), mark)
    code = report_study(result, as_json, {"fail_under": mark} if mark else {})
    return code or report_mark(mark, as_json)


def report_mark(mark: "PassMark | None", as_json: bool) -> int:
    """Say how the scores stand against --fail-under, and give the exit code for that."""
    if mark and not as_json:
        passed = field("Pass mark", (f"{100 * mark.score:g}% is reached.", PASSED))
        show([field("Pass mark", (text, FAILED)) for text in mark.failures] or [passed])
    return ExitCode.CHECK_FAILED if mark and not mark.passed else ExitCode.DONE


def write_junit(
    path: Path, groups: Mapping[str, Iterable["Test"]], mark: "PassMark | None" = None
) -> None:
    from sealbench.bundle.write import write_beside
    from sealbench.report.junit import junit_xml, mark_test

    marked = {"fail-under": [mark_test(mark)]} if mark else {}
    write_beside([], path, junit_xml({**marked, **groups}), replace=True)


def _tests_of(result: "RunResult") -> Iterable["Test"]:
    from sealbench.bundle.consistency import read_result
    from sealbench.report.junit import case_tests, gate_tests

    cases = case_tests(read_result(result.bundle)[0]) if result.bundle else ()
    return chain(gate_tests(result.summary), cases)
