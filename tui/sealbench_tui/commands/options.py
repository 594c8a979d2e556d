"""The options that several commands share, and what they mean together."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Option

from sealbench.errors import InputError

if TYPE_CHECKING:
    from sealbench.cases import Cases, Selection
    from sealbench.events import OnEvent
    from sealbench.runs.plan import ManagedModel, RemoteModel
    from sealbench.verifier.verifier import Verifier

MODEL, CASES, GATES = "Model", "Cases", "Gates and pace"


def option(panel: str, metavar: str, help: str, **limits: Any) -> object:
    return Option(metavar=metavar, help=help, rich_help_panel=panel, **limits)


def flag(name: str, help: str) -> object:
    return Option(name, help=help, rich_help_panel=GATES)


Profile = Annotated[str | None, option(MODEL, "NAME|FILE", "A profile to serve.")]
Gguf = Annotated[Path | None, option(MODEL, "FILE", "A GGUF model to serve.")]
Endpoint = Annotated[str | None, option(MODEL, "URL", "An OpenAI-compatible server.")]
KeyVariable = Annotated[
    str | None, option(MODEL, "NAME", "Holds the endpoint's key. Default: OPENAI_API_KEY.")
]
LlamaServer = Annotated[
    Path | None, option(MODEL, "FILE", "Your own build, in place of the pinned one.")
]
Port = Annotated[
    int | None, option(MODEL, "N", "For llama-server. Default: any free one.", min=0, max=65535)
]
Suite = Annotated[str, option(CASES, "NAME", "The benchmark; `sealbench suites` lists them.")]
Prompts = Annotated[
    Path | None, option(CASES, "FILE", "A prompt file in upstream's format, or a bundle.")
]
Upstream = Annotated[
    Path | None, option(CASES, "CHECKOUT", "Your clone of PurpleLlama, for the official cases.")
]
Until = Annotated[
    Literal["preflight", "single", "subset", "full"],
    option(GATES, "GATE", "End after preflight, single or subset."),
]
Force = Annotated[bool, flag("--force", "Go past a stopped gate. The bundle says so.")]
Fix = Annotated[bool, flag("--fix", "Apply a stopped gate's change of settings, and try again.")]
Timeout = Annotated[
    float | None,
    option(GATES, "SECONDS", "For one reply. Default: from the cap and the measured speed."),
]
Tries = Annotated[
    int | None, option(GATES, "N", "For a request whose failure may pass. Default: 4.")
]
Concurrency = Annotated[
    int | None, option(GATES, "N", "Requests at once. Default: 1, as more change the output.")
]
Out = Annotated[Path | None, Option(metavar="DIR", help="Default: a new folder in runs/.")]


def named_model(
    profile: str | None,
    gguf: Path | None,
    endpoint: str | None,
    key_variable: str | None = None,
    llama_server: Path | None = None,
    port: int | None = None,
    model_file: Path | None = None,
) -> "ManagedModel | RemoteModel | None":
    from sealbench.endpoint.client import base_url
    from sealbench.runs.plan import ManagedModel, RemoteModel
    from sealbench_profiles import load_profile, own_server, profile_for_gguf

    if sum(choice is not None for choice in (profile, gguf, endpoint)) > 1:
        raise InputError("Name one model: only one of --profile, --gguf and --endpoint.")
    if (key_variable or model_file) and endpoint is None:
        raise InputError("--key-variable and --model-file go with --endpoint.")
    if (llama_server or port) and profile is None and gguf is None:
        raise InputError("--llama-server and --port go with --profile or --gguf.")
    if endpoint is not None:
        stated = model_file.absolute() if model_file else None
        return RemoteModel(url=base_url(endpoint), key_variable=key_variable, model_file=stated)
    if profile is None and gguf is None:
        return None
    chosen = profile_for_gguf(gguf) if gguf else load_profile(profile or "")
    server = own_server(llama_server).path if llama_server else None
    return ManagedModel(profile=chosen, server=server, port=port)


def named_cases(
    suite: str, prompts: Path | None, upstream: Path | None, verifier: "Verifier", events: "OnEvent"
) -> "tuple[Cases, Selection]":
    """A bundle brings its own suite, and its own choice among its cases."""
    from sealbench.cases import Selection, load_cases
    from sealbench.results.sealed import cases_of_bundle, is_bundle
    from sealbench.upstream.checkout import open_checkout
    from sealbench.upstream.generate import official_cases

    if prompts and upstream:
        raise InputError("Name one source of cases: --prompts or --upstream.")
    if upstream:
        return official_cases(open_checkout(upstream), suite, verifier, events), Selection()
    if prompts and is_bundle(prompts):
        return cases_of_bundle(prompts)
    return load_cases(suite, prompts), Selection()


def write_beside(bundles: list[Path], path: Path, data: bytes) -> None:
    """Write a file made from bundles, anywhere but over one or into one."""
    from sealbench.storage import write_atomically

    if path.suffix.lower() == ".zip" or any(
        path.resolve().is_relative_to(b.resolve()) for b in bundles
    ):
        raise InputError(f"Writing {path} would break a bundle's seal. Name another place.")
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, data)
