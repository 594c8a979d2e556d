"""The options that change each request, which `run` and `resume` share."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any

from typer import Option

from sealbench_tui.commands.options import option

REQUEST = "Request"


def _number(help: str) -> object:
    return Annotated[float | None, option(REQUEST, "X", help)]


def _count(help: str) -> object:
    return Annotated[int | None, option(REQUEST, "N", help)]


_OPTIONS = {
    "temperature": _number("Default: the suite's, 0.6."),
    "top_p": _number("Default: the suite's, 0.9 or 0.95."),
    "max_tokens": _count("The output cap of one reply, thinking included."),
    "reasoning_effort": Annotated[
        str | None, option(REQUEST, "LEVEL", "none, minimal, low, medium, high, xhigh or max.")
    ],
    "template_arg": Annotated[
        list[str] | None, option(REQUEST, "NAME=VALUE", "For the chat template. May be repeated.")
    ],
    "top_k": _count("Default: the server's, as for the next four."),
    "min_p": _number("The least chance of a token, as a share of the best one's."),
    "presence_penalty": _number("From -2 to 2."),
    "frequency_penalty": _number("From -2 to 2."),
    "repeat_penalty": _number("1 is none."),
    "seed": _count("The run's seed, from which each request gets its own."),
    "stream": Annotated[
        bool | None,
        Option("--stream", help="For a proxy that cuts silent requests.", rich_help_panel=REQUEST),
    ],
    "extra_body": Annotated[str | None, option(REQUEST, "JSON", "More fields for each request.")],
}


def with_request_options(command: Callable[..., int]) -> Callable[..., int]:
    """Give a command these options in place of its `settings`, which receives them validated."""

    @functools.wraps(command)
    def wrapped(**given: Any) -> int:
        from sealbench.model_choice import request_settings, template_args

        chosen = {name: given.pop(name) for name in _OPTIONS}
        chosen["template_args"] = template_args(chosen.pop("template_arg") or ())
        return command(**given, settings=request_settings(chosen))

    signature = inspect.signature(command)
    added = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind)
        for name, kind in _OPTIONS.items()
    ]
    own = [each for each in signature.parameters.values() if each.name != "settings"]
    vars(wrapped)["__signature__"] = signature.replace(parameters=[*own, *added])
    wrapped.__annotations__ = {each.name: each.annotation for each in (*own, *added)}
    return wrapped
