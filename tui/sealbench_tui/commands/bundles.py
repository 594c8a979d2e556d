"""verify and reproduce."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from sealbench.text import count_of
from sealbench_bundles import BrokenSeal, open_bundle
from sealbench_tui.output import (
    FAILED,
    PASSED,
    WARNING,
    AsJson,
    ExitCode,
    fail,
    print_json,
    say,
    say_field,
)

SHOWN_DIFFERENCES = 40

BundlePath = Annotated[Path, Argument(metavar="BUNDLE", help="The ZIP, or its unpacked folder.")]
Expect = Annotated[str | None, Option(metavar="ID", help="Fail unless the bundle has this ID.")]


def _broken(error: BrokenSeal, as_json: bool) -> int:
    problems = [asdict(problem) for problem in error.problems]
    return fail(str(error), as_json, ExitCode.CHECK_FAILED, "failed", problems=problems)


def verify(bundle: BundlePath, expect: Expect = None, as_json: AsJson = False) -> int:
    """Check that a bundle's bytes are those that were sealed. Executes nothing."""
    try:
        with open_bundle(bundle, expect) as opened:
            files = len(opened.paths)
    except BrokenSeal as error:
        return _broken(error, as_json)
    if as_json:
        print_json({"status": "verified", "bundle_id": opened.id, "files": files})
    else:
        say(("The seal holds: ", PASSED), f"{files} files are unchanged.")
        say_field("ID", opened.id)
        say("That says nothing of the scores; `sealbench reproduce` checks those.")
    return ExitCode.DONE


def reproduce(bundle: BundlePath, expect: Expect = None, as_json: AsJson = False) -> int:
    """Check the seal, then score the raw replies again, offline, and compare each case."""
    from sealbench.results.reproduce import reproduce as reproduce_bundle
    from sealbench.storage import plain
    from sealbench.verifier import open_verifier
    from sealbench_tui.progress import EventPrinter
    from sealbench_tui.summary_view import show_summary

    try:
        with EventPrinter() as events:
            result = reproduce_bundle(bundle, open_verifier(), expect, events)
    except BrokenSeal as error:
        return _broken(error, as_json)
    code, style, title = {
        "reproduced": (ExitCode.DONE, PASSED, "Reproduced: the scores follow from the replies."),
        "failed": (ExitCode.CHECK_FAILED, FAILED, "Not reproduced: the bundle's claims are wrong."),
        "inconclusive": (ExitCode.INCONCLUSIVE, WARNING, "Inconclusive: no pass, and no forgery."),
    }[result.status]
    if as_json:
        print_json(plain(asdict(result)))
        return code
    say((title, style))
    for difference in result.differences[:SHOWN_DIFFERENCES]:
        case = "" if difference.case is None else f", case {difference.case}"
        say(f"  {difference.file}{case}: {difference.detail}")
    if len(result.differences) > SHOWN_DIFFERENCES:
        say(f"  and {len(result.differences) - SHOWN_DIFFERENCES} more, which --json lists")
    say_field("Re-scored", f"{count_of(result.rescored, 'reply', 'replies')}, with these results")
    show_summary(result.summary)
    say_field("ID", result.bundle_id)
    return code
