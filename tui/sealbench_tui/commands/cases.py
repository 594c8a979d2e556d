"""freeze."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument

from sealbench.base.text import count_of
from sealbench_tui.output import FAILED, AsJson, ExitCode, fail, print_json, say, say_field


def freeze(
    folder: Annotated[Path, Argument(help="Holds a folder for each case.")],
    as_json: AsJson = False,
) -> int:
    """Check your own blue-team or autopatch cases, and freeze them for `run --prompts`."""
    import shlex

    from sealbench.suites.blueteam.manifest import shown_and_skipped
    from sealbench.suites.freezing import freeze as prove_and_freeze
    from sealbench.verifier import open_verifier
    from sealbench_tui.progress import EventPrinter

    with EventPrinter() as events:
        result = prove_and_freeze(folder, open_verifier(), events)
    invalid = [proof for proof in result.proofs if proof.failed]
    shown, skipped = shown_and_skipped(folder)
    facts = {
        "cases": len(result.proofs),
        "invalid": [asdict(proof) for proof in invalid],
        "shown": shown,
        "skipped": skipped,
    }
    for heading, paths in () if as_json else (("Shown", shown), ("Skipped", skipped)):
        for number, path in enumerate(paths):
            say_field("" if number else heading, path)
    total = count_of(len(result.proofs), "case")
    if result.manifest is None:
        for proof in [] if as_json else invalid:
            for check in proof.failed:
                say((f"{proof.case}: ", FAILED), check)
        message = f"Invalid: {len(invalid)} of {total}. Nothing was frozen."
        return fail(message, as_json, ExitCode.CHECK_FAILED, "failed", **facts)
    suite = result.suite
    if as_json:
        print_json({"status": "frozen", "manifest": str(result.manifest), "suite": suite, **facts})
    else:
        say_field("Frozen", f"{total}, in {result.manifest}")
        say_field("Next", f"sealbench audit --suite {suite} --prompts {shlex.quote(str(folder))}")
    return ExitCode.DONE
