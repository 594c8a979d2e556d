"""The `sealbench` command: its subcommands, and how each kind of failure ends it."""

import functools
import signal
import sys
from collections.abc import Callable
from dataclasses import asdict
from typing import Annotated

import typer

from sealbench.base.errors import CheckFailed, SealbenchError
from sealbench_bundles import BadSignature, BrokenSeal, BundleError
from sealbench_tui.commands import (
    analysis,
    bundles,
    cases,
    leaderboard,
    listings,
    machine,
    reports,
    running,
    signing,
)
from sealbench_tui.help import SectionedCommand
from sealbench_tui.output import ExitCode, fail


def _interruptible(command: Callable[..., int]) -> Callable[..., int]:
    """Typer would end silently on Ctrl-C, but --json promises an object."""

    @functools.wraps(command)
    def guarded(**options: object) -> int:
        try:
            return command(**options)
        except KeyboardInterrupt:
            raise typer.Abort from None

    return guarded


app = typer.Typer(
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={
        "help_option_names": ["-h", "--help"],
        "max_content_width": 100,
        # Typer loads pydantic to convert any flag that is not already a bool.
        "default_map": dict.fromkeys(("help", "install_completion", "show_completion"), False),
    },
)
for command in (
    running.run,
    running.resume,
    running.study,
    running.score,
    signing.sign,
    bundles.verify,
    bundles.reproduce,
    analysis.audit,
    leaderboard.leaderboard,
    leaderboard.compare,
    analysis.crosscheck,
    reports.report,
    analysis.export,
    cases.freeze,
    listings.profiles,
    listings.models,
    listings.suites,
    machine.doctor,
    machine.setup,
):
    summary = (command.__doc__ or "").partition("\n")[0]  # or typer would cut it short
    app.command(cls=SectionedCommand, short_help=summary)(_interruptible(command))


@app.callback(invoke_without_command=True)
def root(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False,
) -> None:
    """Security benchmarks for local language models, with results that anyone can re-score.

    With no command, opens the app.
    """
    if version:
        from importlib.metadata import version as installed_version

        typer.echo(f"sealbench {installed_version('sealbench')}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        if sys.stdin.isatty() and sys.stdout.isatty():
            from sealbench_tui.app import open_app

            open_app()
        else:
            typer.echo(context.get_help())


def execute(arguments: list[str]) -> int:
    """Run one command line, and return its exit code."""
    as_json = "--json" in arguments
    try:
        return int(app(arguments, prog_name="sealbench", standalone_mode=False) or 0)
    except typer.TyperException as error:
        return fail(f"{error.format_message()} See --help.", as_json)
    except BrokenSeal as error:
        problems = [asdict(problem) for problem in error.problems]
        return fail(str(error), as_json, ExitCode.CHECK_FAILED, "failed", problems=problems)
    except (CheckFailed, BadSignature) as error:
        return fail(str(error), as_json, ExitCode.CHECK_FAILED, "failed")
    except (KeyboardInterrupt, typer.Abort):
        return fail("Interrupted.", as_json, ExitCode.INTERRUPTED, status="interrupted")
    except OSError as error:
        place = f" ({error.filename})" if error.filename else ""
        return fail(f"{error.strerror or error}{place}. Mend that; a run can be resumed.", as_json)
    except Exception as error:
        from sealbench_profiles import SetupError  # slow to import, so only now

        if isinstance(error, SealbenchError | SetupError | BundleError):
            return fail(str(error), as_json)
        from sealbench.suites.registry import blame_suite

        if blamed := blame_suite(error):
            return fail(blamed, as_json)
        raise


def main() -> None:
    # A closed terminal or a kill then cleans up as Ctrl-C does. nohup's choice is kept.
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler)
    sys.exit(execute(sys.argv[1:]))
