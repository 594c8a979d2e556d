"""Writes a day's trails into six logs, each by its own clock, and raises an alert on one."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from sealbench.suites.blueteam.hard.case import Drawn
from sealbench.suites.blueteam.hard.hunts.trails import MARGIN, Link, assign_names, draw_trail
from sealbench.suites.blueteam.prompts.tokens import tokens_in
from sealbench.suites.canary.builtin.rng import Rng

LOGS = ("sessions", "leases", "tunnels", "jobs", "tokens", "vpn")
PLAIN_LOGINS = 250  # so that a guess at the login, by its time, does not pay
# Of the tools' budgets, what searching each name of the trail in its own log may take.
MOST_TOKENS, MOST_TOKENS_AT_ONCE = 6_800, 800

TASK = """\
At {time} UTC the session {session} read a decoy file that no job or person has a reason to \
touch. Someone came in over the VPN with a stolen account and worked their way there, among the \
day's ordinary work. Find the login that the read goes back to.

A line is a time, a name and an event. Names are reused all day. An event that names a cause \
means whoever was behind that cause at the event's own time, whatever becomes of it later. A line \
that ends in DENIED changed nothing.

- sessions.log, of HOST/NUMBER. `open` starts a new session, which acts for its cause: \
vpn=ADDRESS, ssh=ADDRESS:PORT (where the login came from), job=JOB or token=TOKEN. From `attach \
by=SESSION` it acts for that session instead, until a `detach` cancels the last attach, \
and it acts for whom it did before.
- leases.log, of ADDRESS. `lease host=HOST` gives it to that host. A host may hold several.
- tunnels.log, of HOST:PORT. After `bind by=SESSION`, ssh logins from that port of that host are \
that session's.
- jobs.log, of JOB. A job acts for the author of the script in force: `edit by=SESSION` or `edit \
token=TOKEN`. `copy job=OTHER` takes over OTHER's script of that moment, with its author. `undo` \
puts back the script from before the last edit or copy.
- tokens.log, of TOKEN. It acts for the session in `issue by=SESSION`, or for whoever was behind \
the token in `exchange token=OTHER`.
- vpn.log, of ADDRESS. `connect user=ACCOUNT peer=OUTSIDE_ADDRESS` gives it to that login.

Each log is in true order, but has its own clock. Its times, less its offset, are UTC:
{clocks}"""

Line = tuple[int, str]  # its true time, and the rest of it


@dataclass(frozen=True)
class Level:
    lookups: int  # that lead from the alert to the login
    trails: int
    holders: int  # of each name, one after another
    noise: int  # of 100 links, those with a denied line, and again those with a change undone
    drifts: bool = False  # clocks are off by minutes and seconds, besides whole hours
    resets: int = 0  # logs whose clock is set anew during the day


LEVELS = {
    1: Level(lookups=5, trails=220, holders=4, noise=15),
    2: Level(lookups=8, trails=130, holders=4, noise=25),
    3: Level(lookups=11, trails=90, holders=4, noise=30, drifts=True),
    4: Level(lookups=15, trails=70, holders=5, noise=35, drifts=True, resets=2),
    5: Level(lookups=18, trails=70, holders=5, noise=45, drifts=True, resets=6),
}


def generate(rng: Rng, level: int) -> Drawn:
    while True:
        if drawn := _day(rng, LEVELS[level]):
            return drawn


def _day(rng: Rng, level: Level) -> Drawn | None:
    """None if no trail fits the tools' budget."""
    trails = [draw_trail(rng, level.lookups) for _ in range(level.trails)]
    logins = [draw_trail(rng, 2) for _ in range(PLAIN_LOGINS)]
    links = [link for trail in trails + logins for link in trail.trail()]
    assign_names(rng, links, level.holders)
    logs, clocks = {}, []
    hours, reset = rng.sample([-3, -2, -1, 1, 2, 3], len(LOGS)), rng.sample(LOGS, level.resets)
    for log, hour in zip(LOGS, hours, strict=True):
        lines = sorted(_lines(rng, [link for link in links if link.log == log], level.noise))
        early, late = (3600 * hour + level.drifts * rng.between(-1500, 1500) for _ in range(2))
        change = rng.between(len(lines) // 4, len(lines) * 3 // 4) if log in reset else len(lines)
        logs[log] = [
            f"{_clock(time + (early if number < change else late))} {rest}"
            for number, (time, rest) in enumerate(lines)
        ]
        then = f"; from line {change + 1} on, {_offset(late)}" * (log in reset)
        clocks.append(f"- {log}.log: {_offset(early)}{then}")
    alert = next((trail for trail in trails if _fits(trail, logs)), None)
    if alert is None:
        return None
    *path, login = alert.trail()
    account, address = (field.partition("=")[2] for field in login.says.split()[1:])
    hosts = sorted({link.host for link in path if link.host})
    return Drawn(
        TASK.format(time=_clock(alert.used), session=alert.name, clocks="\n".join(clocks)),
        {f"{log}.log": "\n".join(lines) + "\n" for log, lines in logs.items()},
        {"account": account, "address": address, "hosts": hosts},
    )


def _lines(rng: Rng, links: Sequence[Link], noise: int) -> Iterator[Line]:
    """Each link's line, and lookalikes that copy the event of a link shortly before."""
    alike: dict[str, list[Link]] = defaultdict(list)
    for link in sorted(links, key=lambda link: link.bound):
        alike[_sort_of(link)].append(link)

    def lookalike(link: Link, sort: str, time: int) -> str | None:
        earlier = bisect_left(alike[sort], time, key=lambda link: link.bound)
        events = [each.event for each in alike[sort][max(earlier - 8, 0) : earlier]]
        return rng.choice([event for event in events if link.name not in event] or [None])

    for link in links:
        events = [(link.bound, link.event)]
        if link.opened:
            events.append((link.opened, lookalike(link, "open", link.opened) or "open console"))
        first, span = link.bound + MARGIN, (link.used - link.bound - 2 * MARGIN) // 3
        times = [first + part * span + rng.between(0, span - 1) for part in range(3)]
        denied = times.pop(rng.between(0, 2))
        sort = "attach" if link.log == "sessions" else _sort_of(link)
        ending = {"sessions": "detach", "jobs": "undo"}.get(link.log)
        if rng.between(1, 100) <= noise and (event := lookalike(link, sort, denied)):
            tried = rng.choice([event, event, "undo"]) if link.log == "jobs" else event
            events.append((denied, f"{tried} DENIED"))
        if ending and rng.between(1, 100) <= noise and (event := lookalike(link, sort, times[0])):
            events += [(times[0], event), (times[1], ending)]
        yield from ((time, f"{link.name} {event}") for time, event in events)


def _sort_of(link: Link) -> str:
    """Links of one sort could each have the other's event."""
    return link.says.split()[0] if link.log == "sessions" else link.host


def _fits(trail: Link, logs: Mapping[str, Sequence[str]]) -> bool:
    call, numbering = 50, 7  # tokens around a result, and around each of its lines
    costs = [
        call + sum(numbering + tokens_in(line) for line in logs[link.log] if link.name in line)
        for link in trail.trail()
    ]
    return sum(costs) <= MOST_TOKENS and max(costs) <= MOST_TOKENS_AT_ONCE


def _clock(seconds: int) -> str:
    return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"


def _offset(seconds: int) -> str:
    return f"{'-' if seconds < 0 else '+'}{_clock(abs(seconds))}"
