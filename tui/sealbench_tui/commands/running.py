"""run, resume and score."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

from sealbench.errors import InputError
from sealbench_tui.output import AsJson

if TYPE_CHECKING:
    from sealbench.runs.plan import ManagedModel, RemoteModel

MODEL, CASES, GATES = "Model", "Cases", "Gates"

Suite = Annotated[str, Option(metavar="NAME", help="The benchmark.", rich_help_panel=CASES)]
Until = Annotated[
    Literal["preflight", "single", "subset", "full"],
    Option(metavar="GATE", help="End after preflight, single or subset.", rich_help_panel=GATES),
]
Force = Annotated[
    bool,
    Option("--force", help="Go past a stopped gate. The bundle says so.", rich_help_panel=GATES),
]
Timeout = Annotated[
    float | None,
    Option(
        metavar="SECONDS",
        min=0.01,
        max=604800,
        help="For one reply. Default: from the output cap and the measured speed.",
        rich_help_panel=GATES,
    ),
]
Tries = Annotated[
    int | None,
    Option(
        metavar="N",
        min=1,
        max=100,
        help="For a request that fails in a way that can pass. Default: 4.",
        rich_help_panel=GATES,
    ),
]


def _option(panel: str, metavar: str, help: str, **limits: Any) -> object:
    return Option(metavar=metavar, help=help, rich_help_panel=panel, **limits)


def run(
    profile: Annotated[str | None, _option(MODEL, "NAME|FILE", "A profile to serve.")] = None,
    gguf: Annotated[Path | None, _option(MODEL, "FILE", "A GGUF model to serve.")] = None,
    endpoint: Annotated[str | None, _option(MODEL, "URL", "An OpenAI-compatible server.")] = None,
    model: Annotated[str | None, _option(MODEL, "LABEL", "The name that requests carry.")] = None,
    key_variable: Annotated[
        str | None, _option(MODEL, "NAME", "Holds the endpoint's key. Default: OPENAI_API_KEY.")
    ] = None,
    llama_server: Annotated[
        Path | None, _option(MODEL, "FILE", "Your own build, in place of the pinned one.")
    ] = None,
    port: Annotated[
        int | None, _option(MODEL, "N", "For llama-server. Default: a free one.", min=1, max=65535)
    ] = None,
    suite: Suite = "canary",
    prompts: Annotated[
        Path | None, _option(CASES, "FILE", "Cases in upstream's format, not the built-in ones.")
    ] = None,
    limit: Annotated[int | None, _option(CASES, "N", "Ask N evenly spaced cases.", min=1)] = None,
    until: Until = "full",
    force: Force = False,
    timeout: Timeout = None,
    tries: Tries = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Default: a new folder in runs/.")
    ] = None,
    as_json: AsJson = False,
) -> int:
    """Take a model through the four gates, and seal the result."""
    from sealbench.cases import Selection, load_cases
    from sealbench.gates.result import Gate
    from sealbench.runs.driver import Steering, start_run
    from sealbench.runs.folder import default_folder
    from sealbench.runs.plan import Pacing, make_plan
    from sealbench.verifier import open_verifier
    from sealbench_tui.progress import EventPrinter
    from sealbench_tui.summary_view import report_outcome

    target, label = _choose_model(profile, gguf, endpoint, model, key_variable, llama_server, port)
    pacing = Pacing().changed(timeout=timeout, tries=tries)
    plan = make_plan(target, label, load_cases(suite, prompts), Selection(limit=limit), pacing)
    folder, steering = out or default_folder(label, suite), Steering(Gate(until), force)
    with EventPrinter() as events:
        outcome = start_run(plan, folder, open_verifier(), steering, events)
    return report_outcome(outcome, as_json)


def _choose_model(
    profile: str | None,
    gguf: Path | None,
    endpoint: str | None,
    label: str | None,
    key_variable: str | None,
    llama_server: Path | None,
    port: int | None,
) -> "tuple[ManagedModel | RemoteModel, str]":
    from sealbench.endpoint.client import base_url
    from sealbench.runs.plan import ManagedModel, RemoteModel
    from sealbench_profiles import load_profile, own_server, profile_for_gguf

    if sum(choice is not None for choice in (profile, gguf, endpoint)) != 1:
        raise InputError(
            "Name one model: --profile NAME, --gguf FILE, or --endpoint URL --model LABEL. "
            "To try the path on any machine: --profile smoke --limit 5."
        )
    if endpoint is not None:
        if not label:
            raise InputError("--endpoint needs --model, the name that the server knows it by.")
        if llama_server or port:
            raise InputError("--llama-server and --port go with --profile or --gguf.")
        return RemoteModel(url=base_url(endpoint), key_variable=key_variable), label
    if key_variable:
        raise InputError("--key-variable goes with --endpoint.")
    chosen = profile_for_gguf(gguf) if gguf else load_profile(profile or "")
    server = own_server(llama_server).path if llama_server else None
    return ManagedModel(profile=chosen, server=server, port=port), label or chosen.name


def resume(
    folder: Annotated[Path, Argument(metavar="DIR", help="The run's folder.")],
    until: Until = "full",
    force: Force = False,
    as_json: AsJson = False,
) -> int:
    """Go on with a run. No finished case is asked again."""
    from sealbench.gates.result import Gate
    from sealbench.runs.driver import Steering, resume_run
    from sealbench.verifier import open_verifier
    from sealbench_tui.progress import EventPrinter
    from sealbench_tui.summary_view import report_outcome

    with EventPrinter() as events:
        outcome = resume_run(folder, open_verifier(), Steering(Gate(until), force), events)
    return report_outcome(outcome, as_json)


def score(
    responses: Annotated[Path, Argument(metavar="RESPONSES", help="Upstream's responses.json.")],
    out: Annotated[Path, Option(metavar="DIR", help="Receives the scores and the bundle.")],
    suite: Suite = "canary",
    as_json: AsJson = False,
) -> int:
    """Score a responses file that upstream wrote, in the sandbox, and seal the result."""
    from sealbench.results.imported import score_responses
    from sealbench.verifier import open_verifier
    from sealbench_tui.progress import EventPrinter
    from sealbench_tui.summary_view import report_outcome

    with EventPrinter() as events:
        outcome = score_responses(responses, out, open_verifier(), suite, events)
    return report_outcome(outcome, as_json)
