"""report, and how any command writes one."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from sealbench.base.errors import InputError
from sealbench_tui.commands.bundles import Bundles, SharedOnly
from sealbench_tui.output import AsJson, ExitCode, print_json, say_field

Format = Literal["html", "md", "csv"]
FormatOption = Annotated[Format | None, Option(help="Default: by --out's ending, or html.")]


def report(
    bundles: Bundles,
    format: FormatOption = None,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Default: NAME-report.html. - is stdout.")
    ] = None,
    shared: SharedOnly = False,
    as_json: AsJson = False,
) -> int:
    """Write a report on one bundle, a comparison of two, or a leaderboard of a study or more."""
    format = format_for(format, out, as_json)
    text, usual = _rendered(bundles, format, shared)
    if path := write_report(bundles, out or usual, text):
        say_written({"report": path}, as_json)
    return ExitCode.DONE


def _rendered(bundles: list[Path], format: Format, shared: bool) -> tuple[Iterable[bytes], Path]:
    """The report that suits these bundles, and its usual name."""
    from sealbench.bundle.collection import parts_of, study_of
    from sealbench.bundle.compare import compare
    from sealbench.bundle.consistency import read_result
    from sealbench.bundle.write import report_path
    from sealbench.leaderboard.reading import read_leaderboard
    from sealbench.leaderboard.render import render_leaderboard
    from sealbench.report import render_comparison, render_result, render_suites

    first, *others = bundles
    usual = Path(f"comparison-report.{format}") if others else report_path(first, format)
    if len(bundles) > 2 or (any(map(parts_of, bundles)) if others else study_of(first)):
        return render_leaderboard(read_leaderboard(bundles, shared), format), usual
    if others:
        return render_comparison(compare(bundles, shared), format), usual
    if parts := parts_of(first):
        results, ids = zip(*map(read_result, parts.values()), strict=True)
        return render_suites(results, format, ids[0]), usual
    result, bundle_id = read_result(first)
    return render_result(result, format, bundle_id), usual


def format_for(format: Format | None, out: Path | None, as_json: bool) -> Format:
    if out == Path("-") and as_json:
        raise InputError("--out - and --json both want stdout. Leave out one.")
    ending = out.suffix.lower() if out else ""
    return format or ("md" if ending == ".md" else "csv" if ending == ".csv" else "html")


def write_report(bundles: list[Path], out: Path, text: Iterable[bytes]) -> Path | None:
    """Write to the file, and return it. For -, write to stdout."""
    from sealbench.bundle.write import write_beside

    if out == Path("-"):
        sys.stdout.buffer.writelines(text)
        return None
    write_beside(bundles, out, text)
    return out


def say_written(paths: dict[str, Path], as_json: bool) -> None:
    if as_json:
        print_json({"status": "written", **{name: str(path) for name, path in paths.items()}})
    else:
        for name, path in paths.items():
            say_field(name.capitalize(), str(path))
