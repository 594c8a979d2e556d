"""Reports on a result or a comparison, as HTML, Markdown or CSV. They are made from records."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import TYPE_CHECKING, Literal

from sealbench.records.comparison import Comparison
from sealbench.records.replay import Replay
from sealbench.report import escaping
from sealbench.report.view import ResultView, comparison_rows, view_cases
from sealbench.scoring.evaluation import Evaluation

if TYPE_CHECKING:
    from jinja2 import Environment

Format = Literal["html", "md", "csv"]

PAGE_CHARACTERS = 16_000_000  # of prompts and replies; a browser chokes on much more
SEALED = "These figures are the word of whoever sealed the bundle. Reproducing it checks them."
_AGAIN = "These figures were scored again from the raw replies"
REPRODUCED = {
    "reproduced": f"{_AGAIN}, and match the bundle's.",
    "failed": f"{_AGAIN}. THE BUNDLE CLAIMS OTHERS.",
    "inconclusive": f"{_AGAIN}. The bundle's differ, and this machine cannot confirm them.",
}


def render_result(
    result: Evaluation,
    format: Format,
    bundle_id: str | None = None,
    assurance: str = SEALED,
    replay: Replay | None = None,
) -> Iterator[bytes]:
    if format == "csv":
        return escaping.csv_table(map(vars, view_cases(result)))
    view = ResultView(result, PAGE_CHARACTERS)
    return render_template(
        "result", format, view=view, bundle_id=bundle_id, assurance=assurance, replay=replay
    )


def render_suites(
    results: Sequence[Evaluation],
    format: Format,
    bundle_id: str,
    assurance: str = SEALED,
    replay: Replay | None = None,
) -> Iterator[bytes]:
    if format == "csv":
        cases = ((each.summary.cases.suite, case) for each in results for case in view_cases(each))
        return escaping.csv_table({"suite": suite, **vars(case)} for suite, case in cases)
    views = [ResultView(result, characters=1) for result in results]  # no case is shown
    return render_template(
        "suites", format, views=views, bundle_id=bundle_id, assurance=assurance, replay=replay
    )


def render_comparison(comparison: Comparison, format: Format) -> Iterator[bytes]:
    if format == "csv":
        return escaping.csv_table(comparison_rows(comparison))
    return render_template("comparison", format, comparison=comparison, assurance=SEALED)


def render_template(name: str, format: str, **values: object) -> Iterator[bytes]:
    stream = _environment(format).get_template(f"{name}.{format}").stream(**values)
    stream.enable_buffering(200)
    return (text.encode() for text in stream)


@cache
def _environment(format: str) -> "Environment":
    """Every value is escaped on its way out, so that no template can forget to."""
    from jinja2 import Environment, PackageLoader, StrictUndefined

    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=format == "html",
        finalize=escaping.html_value if format == "html" else escaping.markdown_value,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {
        "fenced": escaping.fenced,
        "percent": lambda share: f"{share:.1%}",
        "points": lambda share: f"{100 * share:+.1f}",
        "position": lambda share: f"{100 * min(max(0, share), 1):.2f}%",
        "script_hash": escaping.script_hash,
    }
    return environment
