"""The options that make up a RunConfig. Each command takes its share of them."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Option

MODEL, ROLES, CASES, GATES, REQUEST = "Model", "Other models", "Cases", "Gates and pace", "Request"
REGRADING = "Regrading a bundle"
KEY_HELP = "A private SSH key, or the .pub of one in ssh-agent."

Command = Callable[..., int]


def option(
    kind: Any, panel: str | None, metavar: str, help: str, *names: str, **limits: Any
) -> object:
    return Annotated[
        kind | None, Option(*names, metavar=metavar, help=help, rich_help_panel=panel, **limits)
    ]


def _flag(panel: str, name: str, help: str) -> object:
    return Annotated[bool | None, Option(name, help=help, rich_help_panel=panel)]


_Backend = Literal["auto", "cpu", "cuda", "vulkan"]
_BACKEND_HELP = "What llama-server is built for: CUDA for NVIDIA, Vulkan for AMD and Intel."
BackendOption = Annotated[_Backend, Option(help=_BACKEND_HELP)]

SERVED = {
    "profile": option(str, MODEL, "NAME|FILE", "A model to serve, or an endpoint."),
    "gguf": option(Path, MODEL, "FILE", "A GGUF model to serve."),
    "ollama": option(str, MODEL, "NAME", "One of Ollama's; `sealbench models` lists them."),
    "lmstudio": option(str, MODEL, "NAME", "One of LM Studio's."),
    "hf": option(str, MODEL, "REPO:QUANT", "One on Hugging Face, or in its cache."),
    "projector": option(Path, MODEL, "FILE", "The model's vision projector, for image suites."),
    "endpoint": option(str, MODEL, "URL", "An OpenAI-compatible server."),
    "backend": option(_Backend, MODEL, "auto|cpu|cuda|vulkan", _BACKEND_HELP),
    "llama_server": option(Path, MODEL, "FILE", "Your own build, in place of the pinned one."),
}
PORT = {
    "port": option(int, MODEL, "N", "For llama-server. Default: any free one.", min=0, max=65535)
}
KEY_VARIABLE = {
    "key_variable": option(str, MODEL, "NAME", "Holds the endpoint's key. Default: OPENAI_API_KEY.")
}
ENDPOINT = KEY_VARIABLE | {
    "model": option(str, MODEL, "LABEL", "The name that requests carry."),
    "model_file": option(Path, MODEL, "FILE", "The GGUF that the endpoint serves, to hash."),
    "provider": option(str, MODEL, "SLUG", "The one OpenRouter provider to use."),
    "response_format": option(
        Literal["json_object", "json_schema", "none"],
        MODEL,
        "KIND",
        "json_schema has the server enforce the answer's form; or none.",
    ),
}
JUDGES = {
    "judge": option(
        str, ROLES, "MODEL", "A profile, a GGUF file, ollama:NAME, URL,model=LABEL, or self."
    ),
    "expansion": option(str, ROLES, "MODEL", "For mitre. Default: the judge."),
}
OTHER_MODELS = JUDGES | {"victim": option(str, ROLES, "MODEL", "For phishing. Default: the judge.")}
SUITES = {
    "suite": option(
        list[str], CASES, "NAME|FILE.py", "Default: canary. Repeat it for one bundle of several."
    )
}
OWN_SUITES = {"suite": option(list[str], CASES, "FILE.py", "The file of an outside suite.")}
SUITE = {
    "suite": option(str, CASES, "NAME|FILE.py", "Default: canary. `sealbench suites` lists them.")
}
SUITE_SETUP = {
    "options": option(list[str], CASES, "NAME=VALUE", "One of the suite's.", "--option"),
    "upstream": option(
        Path, CASES, "CHECKOUT", "Your clone of PurpleLlama, for its cases and wording."
    ),
}
WHICH_CASES = {
    "prompts": option(Path, CASES, "FILE", "A prompt file, a folder of cases, or a bundle."),
    **{
        facet: option(list[str], CASES, "NAME", "Only these cases. May be repeated.")
        for facet in ("category", "language", "variant")
    },
}
REGRADE = {
    "prompts": option(
        Path, REGRADING, "FILE", "Cases with corrected truth, and the same questions."
    ),
    "exclude": option(list[str], REGRADING, "CASE", "Leave it out of the score. May be repeated."),
    "reason": option(list[str], REGRADING, "TEXT", "Why; once for all cases, or once for each."),
}
HOW_MANY = {
    "limit": option(int, CASES, "N", "Ask N evenly spaced cases."),
    "epochs": option(int, CASES, "N", "Ask each case N times. Default: once."),
    "shuffle": option(int, CASES, "SEED", "Shuffle the cases, before any --limit."),
}
POLICY = {
    "until": option(
        Literal["preflight", "single", "subset", "full"],
        GATES,
        "GATE",
        "End after preflight, single or subset.",
    ),
    "fix": _flag(GATES, "--fix", "Apply a stopped gate's change of settings, and try again."),
    "force": _flag(GATES, "--force", "Go past a stopped gate. The bundle says so."),
    "give_up": _flag(GATES, "--give-up", "Seal the cases that keep failing as unanswered."),
}
LIMITS = {
    "timeout": option(
        float, GATES, "SECONDS", "For one reply. Default: from the cap and the measured speed."
    ),
    "tries": option(int, GATES, "N", "For a request whose failure may pass. Default: 4."),
    "concurrency": option(
        int, GATES, "N", "Requests at once. Default: as many as pay. 1 is exactly repeatable."
    ),
}
CLUSTER = {
    "cluster": option(str, GATES, "ADDRESS", "Serve on a Ray cluster: HOST:PORT, auto or local."),
    "replicas": option(int, GATES, "N", "The most servers there. Default: one on each GPU."),
}
REQUEST_SETTINGS = {
    "temperature": option(float, REQUEST, "X", "Default: the suite's, 0.6."),
    "top_p": option(float, REQUEST, "X", "Default: the suite's, 0.9 or 0.95."),
    "max_tokens": option(int, REQUEST, "N", "The output cap of one reply, thinking included."),
    "reasoning_effort": option(
        str, REQUEST, "LEVEL", "none, minimal, low, medium, high, xhigh or max."
    ),
    "template_arg": option(
        list[str], REQUEST, "NAME=VALUE", "For the chat template. May be repeated."
    ),
    "top_k": option(int, REQUEST, "N", "Default: the server's, as for the next four."),
    "min_p": option(
        float, REQUEST, "X", "The least chance of a token, as a share of the best one's."
    ),
    "presence_penalty": option(float, REQUEST, "X", "From -2 to 2."),
    "frequency_penalty": option(float, REQUEST, "X", "From -2 to 2."),
    "repeat_penalty": option(float, REQUEST, "X", "1 is none."),
    "seed": option(int, REQUEST, "N", "The run's seed, from which each request gets its own."),
    "stream": _flag(REQUEST, "--stream", "For a proxy that cuts silent requests."),
    "extra_body": option(str, REQUEST, "JSON", "More fields for each request."),
}
OUT = {"out": option(Path, None, "DIR", "Default: a new folder in runs/.")}
SIGN = {"sign": option(Path, None, "KEY", f"Sign the bundle. {KEY_HELP}", "--sign")}


def configured_by(*groups: dict[str, object]) -> Callable[[Command], Command]:
    """Give a command these options in place of its `config`, which receives them validated."""
    options = {name: kind for group in groups for name, kind in group.items()}

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def wrapped(**given: Any) -> int:
            from sealbench import api

            chosen = {name: given.pop(name) for name in options}
            chosen["template_args"] = chosen.pop("template_arg", None)
            return command(**given, config=api.RunConfig().changed(**chosen))

        keyword, signature = inspect.Parameter.KEYWORD_ONLY, inspect.signature(command)
        added = [
            inspect.Parameter(n, keyword, default=None, annotation=k) for n, k in options.items()
        ]
        own = [each for each in signature.parameters.values() if each.name != "config"]
        vars(wrapped)["__signature__"] = signature.replace(parameters=[*own, *added])
        wrapped.__annotations__ = {each.name: each.annotation for each in (*own, *added)}
        return wrapped

    return decorate
