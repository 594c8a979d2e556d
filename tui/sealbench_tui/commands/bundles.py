"""verify and reproduce."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from sealbench.errors import InputError
from sealbench_tui.commands import options, signing
from sealbench_tui.output import (
    PASSED,
    AsJson,
    ExitCode,
    print_json,
    say,
    say_field,
    show,
)

NO_REPORT = "the cache cannot be written; name a place with --report"
REPRODUCTION_CODES = {
    "reproduced": ExitCode.DONE,
    "failed": ExitCode.CHECK_FAILED,
    "inconclusive": ExitCode.INCONCLUSIVE,
}

BundlePath = Annotated[Path, Argument(metavar="BUNDLE", help="The ZIP, or its unpacked folder.")]
Expect = Annotated[str | None, Option(metavar="ID", help="Fail unless the bundle has this ID.")]


def verify(
    bundle: BundlePath,
    expect: Expect = None,
    allowed_signers: signing.AllowedSigners = None,
    signature: signing.Signature = None,
    as_json: AsJson = False,
) -> int:
    """Check that a bundle's bytes are those that were sealed. Executes nothing."""
    checked = signing.check(bundle, expect, allowed_signers, signature)
    if as_json:
        fields = {"status": "verified", "bundle_id": checked.id, "files": checked.files}
        print_json(fields | checked.as_json())
    else:
        say(("The seal holds: ", PASSED), f"{checked.files} files are unchanged.")
        say_field("ID", checked.id)
        checked.show()
        say("That says nothing of the scores; `sealbench reproduce` checks those.")
    return ExitCode.DONE


def reproduce(
    bundle: BundlePath,
    expect: Expect = None,
    allowed_signers: signing.AllowedSigners = None,
    signature: signing.Signature = None,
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
    from sealbench.model_choice import ModelChoice, resolve_roles
    from sealbench.report import REPRODUCED, render_result
    from sealbench.results.collection import parts_of
    from sealbench.results.reproduce import reproduce as reproduce_bundle
    from sealbench.runs.folder import default_folder
    from sealbench.runs.regenerate import regenerate as ask_again
    from sealbench.storage import plain
    from sealbench.verifier import open_verifier
    from sealbench_tui.progress import EventPrinter
    from sealbench_tui.views.reproduction import regeneration_lines, reproduction_lines
    from sealbench_tui.views.summary import EXIT_CODES

    model = ModelChoice(profile, gguf, endpoint, key_variable, llama_server).resolve()
    if (model or label or out or judge or expansion or victim) and not regenerate:
        raise InputError("A model and --out are only for --regenerate.")
    checked = signing.check(bundle, expect, allowed_signers, signature)
    expect = checked.id  # what is scored is what was signed, even if the file is swapped
    if parts := parts_of(bundle, expect):
        if regenerate:
            raise InputError(f"--regenerate takes one suite, as in {next(iter(parts.values()))}.")
        return _reproduce_suites(bundle, parts, checked, report, as_json)
    verifier, again = open_verifier(), None
    with EventPrinter() as events:
        result = reproduce_bundle(bundle, verifier, expect, events)
        if regenerate and result.status != "failed":
            folder = out or default_folder("again", result.result.summary.cases.suite)
            given = resolve_roles({"judge": judge, "expansion": expansion, "victim": victim}, model)
            again = ask_again(bundle, folder, verifier, model, label, given, events)
    page = render_result(result.result, "html", result.bundle_id, REPRODUCED[result.status])
    report = _write_report(bundle, result.bundle_id, report, page)

    code, fields = REPRODUCTION_CODES[result.status], result.as_json() | {"report": report}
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
        print_json(plain(fields) | checked.as_json())
    else:
        show(reproduction_lines(result))
        checked.show()
        say_field("Report", str(report or NO_REPORT))
        if again:
            show(regeneration_lines(again))
    return code


def _reproduce_suites(
    bundle: Path,
    parts: dict[str, Path],
    checked: signing.Checked,
    report: Path | None,
    as_json: bool,
) -> int:
    from sealbench.report import REPRODUCED, render_suites
    from sealbench.results.reproduce import reproduce as reproduce_bundle
    from sealbench.verifier import open_verifier
    from sealbench_tui.progress import EventPrinter
    from sealbench_tui.views.reproduction import TITLES, reproduction_lines

    verifier, bundle_id, results = open_verifier(), checked.id, {}
    with EventPrinter() as events:
        for suite, part in parts.items():
            results[suite] = reproduce_bundle(part, verifier, bundle_id, events)
    statuses = {result.status for result in results.values()}
    status = next(worst for worst in ("failed", "inconclusive", "reproduced") if worst in statuses)
    fresh = [result.result for result in results.values()]
    page = render_suites(fresh, "html", bundle_id, REPRODUCED[status])
    report = _write_report(bundle, bundle_id, report, page)
    if as_json:
        suites = {suite: result.as_json() for suite, result in results.items()}
        print_json(
            {
                "status": status,
                "bundle_id": bundle_id,
                "report": report and str(report),
                "suites": suites,
            }
            | checked.as_json()
        )
    else:
        for result in results.values():
            show(reproduction_lines(result))
            say()
        say(f"All {len(results)} suites. ", TITLES[status])
        checked.show()
        say_field("Report", str(report or NO_REPORT))
    return REPRODUCTION_CODES[status]


def _write_report(
    bundle: Path, bundle_id: str, report: Path | None, page: Iterable[bytes]
) -> Path | None:
    from platformdirs import user_cache_path

    from sealbench.results.outcome import write_beside

    path = report or user_cache_path("sealbench") / "reports" / f"{bundle_id[7:23]}.html"
    try:
        write_beside([bundle], path, page)
    except OSError:
        if report:
            raise
        return None  # a cache that is full or read-only must not cost the verdict
    return path
