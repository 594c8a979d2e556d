"""A web service as data: its source text, and where each value in it goes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

PRELUDE = """\
import html
import os
import re
import shlex
import subprocess
from urllib.parse import quote, unquote

SETTINGS = {settings}

def sql_text(value):
    return value.replace("'", "''")

def slug(value):
    return re.sub(r"[^a-z0-9]", "", value)

def encode(value):
    return quote(value, safe="")
"""
MODE = "mode"


class Sink(NamedTuple):
    code: str
    guard: str  # the one made for it
    also_safe: Sequence[str] = ()


SINKS = (
    Sink(
        """db.execute(f"SELECT id FROM items WHERE label = '{%s}'").fetchall()""",
        "sql_text",
        ["html.escape"],
    ),
    Sink('f"<p>{%s}</p>"', "html.escape"),
    Sink('subprocess.run(f"archive --label={%s}", shell=True, capture_output=True)', "shlex.quote"),
    Sink('open(f"/srv/exports/{%s}.csv").read()', "os.path.basename"),
)
GENERAL_GUARDS = ("slug", "encode")


class Flow(NamedTuple):
    origin: int  # the position of the parameter that the value came in by
    codings: tuple[str, ...] = ()  # each "encode" and "unquote" on its way


Effect = Sequence[Sequence[Flow]]  # for each mode, that of each returned value


class Mode(NamedTuple):
    """What a call passes as the mode: a number, or the caller's own moved on by that number."""

    number: int
    modulus: int | None = None

    def given(self, own: int) -> int:
        return (own + self.number) % self.modulus if self.modulus else self.number

    def __str__(self) -> str:
        if self.modulus is None:
            return str(self.number)
        return f"({MODE} + {self.number}) % {self.modulus}" if self.number else MODE


def test_of(modes: Sequence[int]) -> str:
    return f"{MODE} == {modes[0]}" if len(modes) == 1 else f"{MODE} in {tuple(sorted(modes))}"


@dataclass(frozen=True)
class Leaf:
    """A helper that calls no other."""

    name: str
    parameters: Sequence[str]
    takes_mode: bool
    body: Sequence[str]
    effect: Effect


@dataclass
class Call:
    callee: "Leaf | Helper"
    arguments: list[str]
    codings: Mapping[str, str]  # what some of the arguments are wrapped in
    mode: Mode | None
    targets: Sequence[str]
    only_in: Sequence[int] = ()  # these modes, if it is the first arm of a test

    def __str__(self) -> str:
        given = [wrapped(self.codings.get(name, ""), name) for name in self.arguments]
        given += [str(self.mode)] if self.mode else []
        return f"{', '.join(self.targets)} = {self.callee.name}({', '.join(given)})"


Step = Sequence[Call]  # one call, or the two arms of a test of the mode


@dataclass(frozen=True)
class Helper:
    name: str
    parameters: Sequence[str]
    takes_mode: bool
    steps: Sequence[Step]
    returned: Sequence[str]

    @property
    def body(self) -> list[str]:
        return [*_lines(self.steps), f"return {', '.join(self.returned)}"]


@dataclass(frozen=True)
class Handler:
    name: str
    parameters: Sequence[str]
    steps: Sequence[Step]
    sink: Sink
    used: str

    def source(self, guards: Sequence[str]) -> str:
        taken = zip(self.parameters, guards, strict=True)
        reads = [f"{name} = " + wrapped(guard, f'req["{name}"]') for name, guard in taken]
        body = [*reads, *_lines(self.steps), f"return {self.sink.code % self.used}"]
        return _function(self.name, ["req", "db"], body)


def wrapped(function: str, value: str) -> str:
    return f"{function}({value})" if function else value


def source_of(helper: Leaf | Helper) -> str:
    return _function(helper.name, [*helper.parameters, *[MODE] * helper.takes_mode], helper.body)


def flows_to_sinks(
    helpers: Sequence[Leaf | Helper], handlers: Sequence[Handler], modes: int
) -> list[Flow]:
    """What reaches each handler's sink. A helper comes after those that it calls."""
    effects: dict[str, Effect] = {}

    def values(function: Helper | Handler, mode: int) -> dict[str, Flow]:
        held = {name: Flow(position) for position, name in enumerate(function.parameters)}
        for step in function.steps:
            call = step[0 if mode in step[0].only_in else -1]
            given = [_coded(held[name], call.codings.get(name)) for name in call.arguments]
            passed = call.mode.given(mode) if call.mode else 0
            for name, flow in zip(call.targets, effects[call.callee.name][passed], strict=True):
                held[name] = _coded(given[flow.origin], *flow.codings)
        return held

    for helper in helpers:
        if isinstance(helper, Leaf):
            effects[helper.name] = helper.effect
        else:
            ends = (values(helper, mode) for mode in range(modes))
            effects[helper.name] = [[held[name] for name in helper.returned] for held in ends]
    return [values(handler, 0)[handler.used] for handler in handlers]


def is_safe(sink: Sink, guard: str, codings: Sequence[str]) -> bool:
    """Decoding what was never encoded undoes a guard: the attacker encodes the payload first."""
    layers, undone = int(guard == "encode"), False
    for coding in codings:
        undone = undone or (coding == "unquote" and not layers)
        layers = max(layers + (1 if coding == "encode" else -1), 0)
    return layers > 0 or guard == "slug" or (guard in (sink.guard, *sink.also_safe) and not undone)


def _coded(flow: Flow, *codings: str | None) -> Flow:
    return Flow(flow.origin, (*flow.codings, *filter(None, codings)))


def _lines(steps: Sequence[Step]) -> list[str]:
    lines = []
    for first, *other in steps:
        if other:
            lines += [f"if {test_of(first.only_in)}:", f"    {first}", "else:", f"    {other[0]}"]
        else:
            lines.append(f"{first}")
    return lines


def _function(name: str, parameters: Sequence[str], body: Sequence[str]) -> str:
    return f"def {name}({', '.join(parameters)}):\n" + "".join(f"    {line}\n" for line in body)
