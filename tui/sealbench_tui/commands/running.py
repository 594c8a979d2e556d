"""run, resume and score."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from sealbench_tui.commands import options
from sealbench_tui.commands.options import CASES, MODEL, option
from sealbench_tui.output import AsJson


def run(
    profile: options.Profile = None,
    gguf: options.Gguf = None,
    endpoint: options.Endpoint = None,
    model: Annotated[str | None, option(MODEL, "LABEL", "The name that requests carry.")] = None,
    key_variable: options.KeyVariable = None,
    model_file: Annotated[
        Path | None, option(MODEL, "FILE", "The GGUF that the endpoint serves, to hash.")
    ] = None,
    provider: Annotated[
        str | None, option(MODEL, "SLUG", "The one OpenRouter provider to use.")
    ] = None,
    response_format: Annotated[
        Literal["json_object", "json_schema", "none"],
        option(MODEL, "KIND", "json_schema or none, for a server that refuses upstream's."),
    ] = "json_object",
    llama_server: options.LlamaServer = None,
    port: options.Port = None,
    suite: options.Suite = "canary",
    prompts: options.Prompts = None,
    upstream: options.Upstream = None,
    limit: Annotated[int | None, option(CASES, "N", "Ask N evenly spaced cases.")] = None,
    epochs: Annotated[int, option(CASES, "N", "Ask each case N times, with N seeds.")] = 1,
    shuffle: Annotated[
        int | None, option(CASES, "SEED", "Shuffle the cases, before any --limit.")
    ] = None,
    until: options.Until = "full",
    fix: options.Fix = False,
    force: options.Force = False,
    timeout: options.Timeout = None,
    tries: options.Tries = None,
    concurrency: options.Concurrency = None,
    out: options.Out = None,
    as_json: AsJson = False,
) -> int:
    """Take a model through the four gates, and seal the result."""
    from sealbench.gates.result import Gate
    from sealbench.runs.driver import start_run
    from sealbench.runs.folder import default_folder
    from sealbench.runs.steering import Steering
    from sealbench.verifier import open_verifier
    from sealbench_tui.choices import CasesChoice, ModelChoice, RunChoices
    from sealbench_tui.progress import EventPrinter
    from sealbench_tui.views.summary import report_outcome

    served = ModelChoice(profile, gguf, endpoint, key_variable, llama_server, port, model_file)
    cases = CasesChoice(suite, prompts, upstream)
    choices = RunChoices(served, cases, model, response_format, provider, limit, epochs, shuffle)
    verifier = open_verifier()
    with EventPrinter() as events:
        plan = choices.plan(verifier, events)
        plan = plan.paced(timeout=timeout, tries=tries, concurrency=concurrency)
        folder = out or default_folder(plan.label, plan.source.suite)
        outcome = start_run(plan, folder, verifier, Steering(Gate(until), force, fix), events)
    return report_outcome(outcome, as_json)


def resume(
    folder: Annotated[Path, Argument(metavar="DIR", help="The run's folder.")],
    profile: Annotated[
        str | None, option(MODEL, "NAME|FILE", "New settings for the same model.")
    ] = None,
    gguf: Annotated[Path | None, option(MODEL, "FILE", "Where the same model is now.")] = None,
    endpoint: Annotated[str | None, option(MODEL, "URL", "Where the same server is now.")] = None,
    llama_server: options.LlamaServer = None,
    port: options.Port = None,
    until: options.Until = "full",
    fix: options.Fix = False,
    force: options.Force = False,
    timeout: options.Timeout = None,
    tries: options.Tries = None,
    concurrency: options.Concurrency = None,
    as_json: AsJson = False,
) -> int:
    """Go on with a run. No finished case is asked again."""
    from sealbench.gates.result import Gate
    from sealbench.runs.driver import resume_run
    from sealbench.runs.plan import Plan
    from sealbench.runs.steering import Steering
    from sealbench.verifier import open_verifier
    from sealbench_profiles import own_server
    from sealbench_tui.choices import ModelChoice
    from sealbench_tui.progress import EventPrinter
    from sealbench_tui.views.summary import report_outcome

    target = ModelChoice(profile, gguf, endpoint).resolve()

    def amend(plan: Plan) -> Plan:
        moved = plan.moved(target, keep_settings=profile is None) if target else plan
        moved = moved.served(llama_server and own_server(llama_server).path, port)
        return moved.paced(timeout=timeout, tries=tries, concurrency=concurrency)

    steering = Steering(Gate(until), force, fix)
    with EventPrinter() as events:
        outcome = resume_run(folder, open_verifier(), steering, events, amend)
    return report_outcome(outcome, as_json)


def score(
    responses: Annotated[
        Path, Argument(metavar="RESPONSES", help="Upstream's responses.json, or a bundle.")
    ],
    out: Annotated[Path, Option(metavar="DIR", help="Receives the scores and the bundle.")],
    method: Annotated[
        Literal["pristine", "tolerant", "patched", "recovered"],
        Option(help="How kindly replies are read. It sets the result's label."),
    ] = "pristine",
    model: Annotated[str | None, Option(metavar="LABEL", help="Only this model's rows.")] = None,
    suite: options.Suite = "canary",
    as_json: AsJson = False,
) -> int:
    """Score stored replies in the sandbox, and seal the result. No model is asked."""
    from sealbench.results.rescore import score_stored
    from sealbench.verifier import open_verifier
    from sealbench_tui.progress import EventPrinter
    from sealbench_tui.views.summary import report_outcome

    with EventPrinter() as events:
        outcome = score_stored(responses, out, open_verifier(), suite, method, model, events)
    return report_outcome(outcome, as_json)
