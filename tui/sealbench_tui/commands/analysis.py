"""audit, crosscheck and export."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Option

from sealbench_tui.commands import options as o
from sealbench_tui.commands.bundles import BundlePath
from sealbench_tui.commands.reports import say_written
from sealbench_tui.output import AsJson, ExitCode, field, print_json, prose, show

if TYPE_CHECKING:
    from sealbench.run.config import RunConfig


@o.configured_by(o.SUITE, o.SUITE_SETUP, o.WHICH_CASES)
def audit(as_json: AsJson = False, *, config: "RunConfig") -> int:
    """Say what answers that never read a case score on it. Needs no model."""
    from sealbench import api
    from sealbench.base.storage import plain
    from sealbench_tui.progress import EventPrinter
    from sealbench_tui.views.analysis import audit_lines

    with EventPrinter() as events:
        found, cases = api.audit(config=config, on_event=events)
    if as_json:
        print_json(plain({"status": "complete", "source": cases.source, **found.model_dump()}))
    else:
        show(audit_lines(found, cases))
    return ExitCode.DONE


def crosscheck(
    bundle: BundlePath,
    upstream: Annotated[Path, Option(metavar="CHECKOUT", help="Your clone of PurpleLlama.")],
    as_json: AsJson = False,
) -> int:
    """Have real upstream score a bundle's responses, in the sandbox, and list disagreements."""
    from sealbench.base.storage import plain
    from sealbench.bundle.crosscheck import crosscheck as check
    from sealbench.suites.canary.checkout import open_checkout
    from sealbench.verifier import open_verifier
    from sealbench_tui.progress import EventPrinter
    from sealbench_tui.views.analysis import crosscheck_lines

    with EventPrinter() as events:
        result = check(bundle, open_checkout(upstream), open_verifier(), events)
    if as_json:
        print_json(
            plain({"status": "failed" if result.disagreements else "agreed", **asdict(result)})
        )
    else:
        show(crosscheck_lines(result))
    return ExitCode.CHECK_FAILED if result.disagreements else ExitCode.DONE


def export(
    bundle: BundlePath,
    out: Annotated[Path, Option(metavar="DIR", help="Receives what is written.")] = Path(),
    redact: Annotated[
        bool, Option("--redact", help="Write a bundle with hashes in place of the replies.")
    ] = False,
    model_id: Annotated[
        str | None, Option(metavar="ORG/NAME", help="Default: its repository, or its label.")
    ] = None,
    organization: Annotated[str, Option(metavar="NAME", help="Who ran it.")] = "unknown",
    relationship: Annotated[
        Literal["first_party", "third_party", "collaborative", "other"],
        Option(help="Of that organization to the model."),
    ] = "other",
    as_json: AsJson = False,
) -> int:
    """Write a bundle's result in the Every Eval Ever schema, or as a redacted bundle."""
    from sealbench.bundle.consistency import read_result
    from sealbench.bundle.redact import write_redacted
    from sealbench.bundle.write import write_beside
    from sealbench.report import every_eval_ever

    if redact:
        written, bundle_id = write_redacted(bundle, out)
        if as_json:
            print_json({"status": "written", "bundle": str(written), "bundle_id": bundle_id})
        else:
            note = "Its seal can be verified, but its grades can no longer be reproduced."
            show([field("Bundle", str(written)), field("ID", bundle_id), prose(note)])
        return ExitCode.DONE
    credit = every_eval_ever.Credit(organization, relationship, model_id)
    files = every_eval_ever.export(*read_result(bundle), credit)
    for path, data in files.items():
        write_beside([bundle], out / path, data, replace=True)
    say_written(
        dict(zip(("record", "samples"), (out / path for path in files), strict=True)), as_json
    )
    return ExitCode.DONE
