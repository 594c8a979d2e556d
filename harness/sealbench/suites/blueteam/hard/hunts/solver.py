"""Follows an alert back through the tools, from nothing but what a model is shown."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from sealbench.base.storage import Record
from sealbench.suites.blueteam.prompts.agent import MAX_STEPS, Investigation
from sealbench.suites.blueteam.prompts.brief import Brief

_TIME = r"\d\d:\d\d:\d\d"
_ALERT = re.compile(rf"At ({_TIME}) UTC the session (\S+)")
_CLOCK = re.compile(
    rf"^- (\w+)\.log: ([+-]{_TIME})(?:; from line (\d{{1,9}}) on, ([+-]{_TIME}))?$", re.MULTILINE
)
_ROW = re.compile(rf"^(\d+)\| ({_TIME}) (\S+) (\w+)(.*)$", re.MULTILINE)
_LOG_OF = {"by": "sessions", "job": "jobs", "token": "tokens", "vpn": "vpn", "ssh": "tunnels"}


@dataclass(frozen=True)
class Event:
    time: int  # UTC
    shown_time: int
    verb: str
    fields: dict[str, str]
    denied: bool


# Given a name's events and the one that used it: the event that says whose it was.
Pick = Callable[[list[Event], Event], Event]


def in_force(events: list[Event], use: Event) -> Event:
    held = []
    for event in events:
        if event.time < use.time and not event.denied:
            held.append(event) if event.verb not in ("detach", "undo") else held.pop()
    return held[-1]


def follow(brief: Brief, pick: Pick = in_force) -> Record:
    """The answer, or as much as was found when the trail or the budget gave out."""
    work, hosts = Investigation(brief), []
    clocks = {log: rest for log, *rest in _CLOCK.findall(brief.task)}

    def holder(log: str, name: str, use: Event) -> Event:
        if work.steps == MAX_STEPS:
            raise LookupError("no calls are left")
        early, change, late = clocks[log]
        result = work.step("search", {"text": name, "path": f"{log}.log"}).result
        events = [
            Event(
                _seconds(time) - _seconds(late if change and int(line) >= int(change) else early),
                _seconds(time),
                verb,
                dict(re.findall(r" (\w+)=(\S+)", rest)),
                rest.endswith(" DENIED"),
            )
            for line, time, subject, verb, rest in _ROW.findall(result)
            if subject == name
        ]
        return pick(events, use)

    try:
        time, session = _ALERT.findall(brief.task)[0]
        event = Event(_seconds(time), _seconds(time), "read", {"by": session}, denied=False)
        while "peer" not in event.fields:
            field, name = dict(event.fields).popitem()
            if field == "ssh":
                address, _, port = name.partition(":")
                name = f"{holder('leases', address, event).fields['host']}:{port}"
            if field == "by":
                hosts.append(name.partition("/")[0])
            event = holder(_LOG_OF[field], name, event)
        login = {"account": event.fields["user"], "address": event.fields["peer"]}
    except LookupError:
        login = {"account": "", "address": ""}
    return {**login, "hosts": sorted(set(hosts))}


def _seconds(clock: str) -> int:
    hours, minutes, seconds = map(int, clock.lstrip("+-").split(":"))
    return (-1 if clock[0] == "-" else 1) * (3600 * hours + 60 * minutes + seconds)
