"""verify and reproduce."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from sealbench.errors import InputError
from sealbench_bundles import open_bundle
from sealbench_tui.commands import options
from sealbench_tui.output import (
    PASSED,
    AsJson,
    ExitCode,
    print_json,
    say,
    say_field,
    show,
)

REPRODUCTION_CODES = {
    "reproduced": ExitCode.DONE,
    "failed": ExitCode.CHECK_FAILED,
    "inconclusive": ExitCode.INCONCLUSIVE,
}

BundlePath = Annotated[Path, Argument(metavar="BUNDLE", help="The ZIP, or its unpacked folder.")]
Expect = Annotated[str | None, Option(metavar="ID", help="Fail unless the bundle has this ID.")]


def verify(bundle: BundlePath, expect: Expect = None, as_json: AsJson = False) -> int:
    """Check that a bundle's bytes are those that were sealed. Executes nothing."""
    with open_bundle(bundle, expect) as opened:
        files = len(opened.paths)
    if as_json:
        print_json({"status": "verified", "bundle_id": opened.id, "files": files})
    else:
        say(("The seal holds: ", PASSED), f"{files} files are unchanged.")
        say_field("ID", opened.id)
        say("That says nothing of the scores; `sealbench reproduce` checks those.")
    return ExitCode.DONE


def reproduce(
    bundle: BundlePath,
    expect: Expect = None,
    report: Annotated[
        Path | None, Option(metavar="FILE", help="For the fresh report. Default: in the cache.")
    ] = None,
    regenerate: Annotated[
        bool, Option("--regenerate", help="Also ask the model again, in a new run.")
    ] = False,
    profile: options.Profile = None,
    gguf: options.Gguf = None,
    endpoint: options.Endpoint = None,
    label: Annotated[
        str | None,
        Option(
            "--model",
            metavar="LABEL",
            help="If your endpoint knows it by another name.",
            rich_help_panel=options.MODEL,
        ),
    ] = None,
    key_variable: options.KeyVariable = None,
    llama_server: options.LlamaServer = None,
    judge: options.Judge = None,
    expansion: options.Expansion = None,
    victim: options.Victim = None,
    out: options.Out = None,
    as_json: AsJson = False,
) -> int:
    """Check the seal, then score the raw replies again, offline, and compare each case."""
    from platformdirs import user_cache_path

    from sealbench.report import REPRODUCED, render_result
    from sealbench.results.outcome import write_beside
    from sealbench.results.reproduce import reproduce as reproduce_bundle
    from sealbench.runs.folder import default_folder
    from sealbench.runs.regenerate import regenerate as ask_again
    from sealbench.storage import plain
    from sealbench.verifier import open_verifier
    from sealbench_tui.choices import ModelChoice, resolve_roles
    from sealbench_tui.progress import EventPrinter
    from sealbench_tui.views.reproduction import regeneration_lines, reproduction_lines
    from sealbench_tui.views.summary import EXIT_CODES

    model = ModelChoice(profile, gguf, endpoint, key_variable, llama_server).resolve()
    if (model or label or out or judge or expansion or victim) and not regenerate:
        raise InputError("A model and --out are only for --regenerate.")
    verifier, again = open_verifier(), None
    with EventPrinter() as events:
        result = reproduce_bundle(bundle, verifier, expect, events)
        if regenerate and result.status != "failed":
            folder = out or default_folder("again", result.result.summary.cases.suite)
            given = resolve_roles({"judge": judge, "expansion": expansion, "victim": victim}, model)
            again = ask_again(bundle, folder, verifier, model, label, given, events)
    report = report or user_cache_path("sealbench") / "reports" / f"{result.bundle_id[7:23]}.html"
    page = render_result(result.result, "html", result.bundle_id, REPRODUCED[result.status])
    write_beside([bundle], report, page.encode())

    code, fields = REPRODUCTION_CODES[result.status], vars(result).copy()
    fields |= {"differences": [*map(asdict, result.differences)], "report": report}
    fields["summary"] = fields.pop("result").summary
    if again:
        fields["regenerated"] = {**vars(again), "outcome": again.outcome.as_json()}
        if again.outcome.bundle is None:
            code, fields["status"] = (
                EXIT_CODES[again.outcome.summary.status],
                again.outcome.summary.status,
            )
        elif again.differing_cases:
            code, fields["status"] = ExitCode.INCONCLUSIVE, "inconclusive"
    if as_json:
        print_json(plain(fields))
    else:
        show(reproduction_lines(result))
        say_field("Report", str(report))
        if again:
            show(regeneration_lines(again))
    return code
