"""doctor and setup."""

from dataclasses import asdict
from typing import Annotated

from typer import Option

from sealbench_tui.commands.options import BackendOption
from sealbench_tui.output import FAILED, PASSED, WARNING, AsJson, ExitCode, print_json, say


def doctor(backend: BackendOption = "auto", as_json: AsJson = False) -> int:
    """Say what this machine lacks, and the fix."""
    from sealbench.doctor import examine_machine

    findings = examine_machine(backend)
    ready = all(finding.state != "missing" for finding in findings)
    if as_json:
        print_json({"status": "ready" if ready else "failed", "checks": [*map(asdict, findings)]})
    else:
        for finding in findings:
            style = {"ok": PASSED, "note": WARNING, "missing": FAILED}[finding.state]
            say((f"{finding.state:<8}", style), (f"{finding.name:<11}", "bold"), finding.detail)
            if finding.fix:
                say(f"{'':<19}Fix: {finding.fix}")
    return ExitCode.DONE if ready else ExitCode.CHECK_FAILED


def setup(
    profile: Annotated[
        str | None, Option(metavar="NAME|FILE", help="Also fetch this profile's model.")
    ] = None,
    backend: BackendOption = "auto",
    as_json: AsJson = False,
) -> int:
    """Set up llama-server, semgrep, and the verifier image where Docker answers, ahead of a run."""
    from sealbench.base.progress import as_events
    from sealbench.suites.cyberseceval.code.install import set_up_semgrep
    from sealbench.verifier.choice import open_sandbox
    from sealbench_profiles import build_server, load_profile, prepare_model
    from sealbench_tui.progress import EventPrinter

    places, model = {}, load_profile(profile).model if profile else None
    sandbox = open_sandbox(retry_build=True)
    if sandbox.image:
        places["verifier"] = sandbox.image
    with EventPrinter() as events:
        progress = as_events(events)
        places["server"] = str(build_server(progress, backend).path)
        if model:
            places["model"] = str(prepare_model(model, progress).path)
        set_up_semgrep(sandbox, progress)
    if as_json:
        print_json({"status": "ready", **places})
    else:
        for name, path in places.items():
            say(("ready ", PASSED), f"{name}: {path}")
    return ExitCode.DONE
