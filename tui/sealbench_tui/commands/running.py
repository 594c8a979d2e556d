"""run, resume and score."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from sealbench.errors import InputError
from sealbench_tui.commands import options, signing
from sealbench_tui.commands.options import CASES, MODEL, option
from sealbench_tui.commands.request_options import with_request_options
from sealbench_tui.output import AsJson

if TYPE_CHECKING:
    from sealbench_profiles import RequestSettings


@with_request_options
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
        Literal["json_object", "json_schema", "none"] | None,
        option(MODEL, "KIND", "json_schema has the server enforce the answer's form; or none."),
    ] = None,
    llama_server: options.LlamaServer = None,
    port: options.Port = None,
    judge: options.Judge = None,
    expansion: options.Expansion = None,
    victim: options.Victim = None,
    suites: options.Suites = None,
    suite_options: options.SuiteOptions = None,
    prompts: options.Prompts = None,
    upstream: options.Upstream = None,
    category: options.Only = None,
    language: options.Only = None,
    variant: options.Only = None,
    limit: Annotated[int | None, option(CASES, "N", "Ask N evenly spaced cases.")] = None,
    epochs: Annotated[
        int | None, option(CASES, "N", "Ask each case N times. Default: once.")
    ] = None,
    shuffle: Annotated[
        int | None, option(CASES, "SEED", "Shuffle the cases, before any --limit.")
    ] = None,
    until: options.Until = "full",
    fix: options.Fix = False,
    force: options.Force = False,
    give_up: options.GiveUp = False,
    timeout: options.Timeout = None,
    tries: options.Tries = None,
    concurrency: options.Concurrency = None,
    out: options.Out = None,
    key: signing.Sign = None,
    as_json: AsJson = False,
    *,
    settings: "RequestSettings",
) -> int:
    """Take a model through the four gates, and seal the result."""
    from sealbench.choices import CasesChoice, RunChoices
    from sealbench.faults import Role
    from sealbench.gates.result import Gate
    from sealbench.model_choice import ModelChoice
    from sealbench.runs.series import start_runs
    from sealbench.runs.steering import Steering
    from sealbench.verifier import open_verifier
    from sealbench_tui.progress import EventPrinter
    from sealbench_tui.views.summary import report_outcome

    signing.try_key(key)
    served = ModelChoice(profile, gguf, endpoint, key_variable, llama_server, port, model_file)
    only = {"category": category, "language": language, "variant": variant}
    cases = CasesChoice(
        "canary", prompts, upstream, suite_options or (), only, limit, epochs, shuffle
    )
    roles: dict[Role, str | None] = {"judge": judge, "expansion": expansion, "victim": victim}
    choices = RunChoices(served, cases, model, response_format, provider, roles, settings)
    verifier = open_verifier()
    with EventPrinter() as events:
        plans = [
            each.plan(verifier, events).paced(timeout=timeout, tries=tries, concurrency=concurrency)
            for each in choices.for_each(suites or ())
        ]
        outcome = start_runs(
            plans, out, verifier, Steering(Gate(until), force, fix, give_up=give_up), events
        )
    signature = signing.sign_sealed(outcome.bundle, outcome.bundle_id, key)
    return report_outcome(outcome, as_json, signature)


@with_request_options
def resume(
    folder: Annotated[Path, Argument(metavar="DIR", help="The run's folder.")],
    profile: Annotated[
        str | None, option(MODEL, "NAME|FILE", "New settings for the same model.")
    ] = None,
    gguf: Annotated[Path | None, option(MODEL, "FILE", "Where the same model is now.")] = None,
    endpoint: Annotated[str | None, option(MODEL, "URL", "Where the same server is now.")] = None,
    llama_server: options.LlamaServer = None,
    port: options.Port = None,
    judge: options.Judge = None,
    expansion: options.Expansion = None,
    victim: options.Victim = None,
    until: options.Until = "full",
    fix: options.Fix = False,
    force: options.Force = False,
    give_up: options.GiveUp = False,
    timeout: options.Timeout = None,
    tries: options.Tries = None,
    concurrency: options.Concurrency = None,
    key: signing.Sign = None,
    as_json: AsJson = False,
    *,
    settings: "RequestSettings",
) -> int:
    """Go on with a run. No finished case is asked again."""
    from sealbench.gates.result import Gate
    from sealbench.model_choice import ModelChoice, resolve_roles
    from sealbench.runs.plan import Plan
    from sealbench.runs.series import is_series, resume_runs
    from sealbench.runs.steering import Steering
    from sealbench.verifier import open_verifier
    from sealbench_profiles import own_server
    from sealbench_tui.progress import EventPrinter
    from sealbench_tui.views.summary import report_outcome

    signing.try_key(key)
    target = ModelChoice(profile, gguf, endpoint).resolve()

    def amend(plan: Plan) -> Plan:
        if target:
            plan = plan.moved(target.model, keep_settings=profile is None)
        if target and profile:
            plan = plan.asked_as_in(target)
        moved = plan.asked_with(settings).served(
            llama_server and own_server(llama_server).path, port
        )
        roles = resolve_roles({"judge": judge, "expansion": expansion, "victim": victim}, moved)
        if is_series(folder):
            roles = {role: one for role, one in roles.items() if role in plan.cases.suite.roles}
        return moved.with_roles(roles).paced(timeout=timeout, tries=tries, concurrency=concurrency)

    steering = Steering(Gate(until), force, fix, give_up=give_up)
    with EventPrinter() as events:
        outcome = resume_runs(folder, open_verifier(), steering, events, amend)
    signature = signing.sign_sealed(outcome.bundle, outcome.bundle_id, key)
    return report_outcome(outcome, as_json, signature)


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
    suite_options: options.SuiteOptions = None,
    upstream: options.Upstream = None,
    judge: options.Judge = None,
    expansion: options.Expansion = None,
    timeout: options.Timeout = None,
    tries: options.Tries = None,
    concurrency: options.Concurrency = None,
    key: signing.Sign = None,
    as_json: AsJson = False,
) -> int:
    """Score stored replies, and seal the result. No model is asked, except a judge."""
    from sealbench.events import as_events
    from sealbench.model_choice import pairs_of, resolve_roles
    from sealbench.runs.plan import Pacing
    from sealbench.runs.rescore import Scoring, score_stored
    from sealbench.suites.source import Source
    from sealbench.verifier import open_verifier
    from sealbench_tui.progress import EventPrinter
    from sealbench_tui.views.summary import report_outcome

    signing.try_key(key)
    if expansion and not judge:
        raise InputError("--expansion goes with --judge.")
    pacing = Pacing().changed(timeout=timeout, tries=tries, concurrency=concurrency)
    players = resolve_roles({"expansion": expansion or judge, "judge": judge}, None)
    if None in players.values():
        raise InputError("No model is under test here. Give --judge a profile or a URL.")
    judges = {role: one.with_slots(pacing.concurrency) for role, one in players.items() if one}
    chosen = pairs_of(suite_options or (), "--option")
    with EventPrinter() as events:
        source = Source(upstream, as_events(events))
        how = Scoring(suite, chosen, source, method, model, judges, pacing)
        outcome = score_stored(responses, out, open_verifier(), how, events)
    signature = signing.sign_sealed(outcome.bundle, outcome.bundle_id, key)
    return report_outcome(outcome, as_json, signature)
