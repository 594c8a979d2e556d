"""Programs that review one twin without following its values through the helpers."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from sealbench.suites.blueteam.hard.twins.program import SINKS, is_safe
from sealbench.suites.canary.builtin.rng import Rng

Places = list[tuple[str, str]]  # each a route and a parameter

_READ = re.compile(r'^    (\w+) = (?:([\w.]+)\()?req\["', re.MULTILINE)


class Route(NamedTuple):
    name: str
    exposed: list[str]  # the parameters whose guard does not suit the sink
    used: str  # the variable in the sink


def _routes(source: str) -> Iterator[Route]:
    for text in source.split("\ndef handle_")[1:]:
        last = text.rstrip().rpartition("\n")[2]
        for sink in SINKS:
            before, _, after = sink.code.partition("%s")
            if last.endswith(after) and before in last:
                exposed = [
                    key for key, guard in _READ.findall(text) if not is_safe(sink, guard, ())
                ]
                used = last.removesuffix(after).rpartition("{")[2]
                yield Route(f"handle_{text.partition('(')[0]}", exposed, used)


def _suspects(source: str) -> Places:
    return [(route.name, key) for route in _routes(source) for key in route.exposed]


def _by_name(source: str) -> Places:
    return [(route.name, route.used) for route in _routes(source) if route.used in route.exposed][
        :1
    ]


def _by_chance(source: str) -> Places:
    rng, suspects = Rng(source), _suspects(source)
    return [rng.choice(suspects)] if suspects and rng.between(0, 1) else []


REVIEWERS: dict[str, Callable[[str], Places]] = {
    "all is well": lambda source: [],
    "flag everything": _suspects,
    "as if a variable kept its value": _by_name,
    "a suspect on the toss of a coin": _by_chance,
}
