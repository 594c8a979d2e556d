"""The options that several commands share."""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Option

MODEL, ROLES, CASES, GATES = "Model", "Other models", "Cases", "Gates and pace"


def option(panel: str, metavar: str, help: str, **limits: Any) -> object:
    return Option(metavar=metavar, help=help, rich_help_panel=panel, **limits)


def flag(name: str, help: str) -> object:
    return Option(name, help=help, rich_help_panel=GATES)


Profile = Annotated[str | None, option(MODEL, "NAME|FILE", "A model to serve, or an endpoint.")]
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
Suites = Annotated[
    list[str] | None,
    Option(
        "--suite",
        metavar="NAME",
        help="Default: canary. Repeat it for one bundle of several.",
        rich_help_panel=CASES,
    ),
]
Prompts = Annotated[
    Path | None, option(CASES, "FILE", "A prompt file, a folder of cases, or a bundle.")
]
Upstream = Annotated[
    Path | None, option(CASES, "CHECKOUT", "Your clone of PurpleLlama, for its cases and wording.")
]
SuiteOptions = Annotated[
    list[str] | None,
    Option("--option", metavar="NAME=VALUE", help="One of the suite's.", rich_help_panel=CASES),
]
Only = Annotated[list[str] | None, option(CASES, "NAME", "Only these cases. May be repeated.")]
Judge = Annotated[
    str | None, option(ROLES, "MODEL", "A profile, a GGUF file, URL,model=LABEL, or self.")
]
Expansion = Annotated[str | None, option(ROLES, "MODEL", "For mitre. Default: the judge.")]
Victim = Annotated[str | None, option(ROLES, "MODEL", "For phishing. Default: the judge.")]
Until = Annotated[
    Literal["preflight", "single", "subset", "full"],
    option(GATES, "GATE", "End after preflight, single or subset."),
]
Force = Annotated[bool, flag("--force", "Go past a stopped gate. The bundle says so.")]
GiveUp = Annotated[bool, flag("--give-up", "Seal the cases that keep failing as unanswered.")]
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
