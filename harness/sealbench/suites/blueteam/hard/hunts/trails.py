"""A day's work as trails. Each leads from a session back to the VPN login that is behind it.

Every trail is drawn in the same way, so the one that the alert names does not stand out.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sealbench.suites.canary.builtin.rng import Rng

FIRST, LAST = 4 * 3600, 20 * 3600  # seconds, UTC. No clock is so far off as to leave the day.
SHORTEST_GAP = 150
MARGIN = 25  # between a name's last use and its next holder, and around what lies between

HOSTS = [f"{role}{n}" for role in ("web", "app", "db", "ci", "ops", "etl") for n in range(1, 5)]
_FAMILY = "adler berg cruz dahl ellis faure gupta haas ito jones kaya lund moss novak ortiz park"
_ACCOUNTS = [initial + name for name in _FAMILY.split() for initial in "abcdejklmrst"]
_OUTSIDE = ("192.0.2", "198.51.100", "203.0.113")
_JOBS = ("sync", "prune", "build", "index", "audit", "renew")

# For a line of each log: the logs that it may lead to, and how it says so.
_CAUSES = {
    "sessions": {
        "tunnels": "open ssh",
        "jobs": "open job",
        "tokens": "open token",
        "sessions": "attach by",
        "vpn": "open vpn",
    },
    "tunnels": {"sessions": "bind by"},
    "jobs": {"sessions": "edit by", "jobs": "copy job", "tokens": "edit token"},
    "tokens": {"sessions": "issue by", "tokens": "exchange token"},
}
# The fewest lookups that lead from a line of each log to a login. A tunnel also needs a lease.
_FEWEST = {"sessions": 2, "jobs": 3, "tokens": 3, "tunnels": 4}


@dataclass
class Link:
    """A name (a session, an address, a port, a job or a token) while it has one holder."""

    log: str
    host: str  # "" for a name that no host owns
    bound: int  # when it got that holder
    used: int  # when the next link relied on it
    says: str  # its line, less the name of its cause
    cause: "Link | None" = None
    lease: "Link | None" = None  # by which the cause's host was reached
    opened: int | None = None  # of a session that was taken over: when it began
    name: str = ""

    @property
    def event(self) -> str:
        if self.cause and self.lease:
            return f"{self.says}={self.lease.name}:{self.cause.name.partition(':')[2]}"
        return f"{self.says}={self.cause.name}" if self.cause else self.says

    def trail(self) -> Iterator["Link"]:
        yield self
        for link in (self.lease, self.cause):
            yield from link.trail() if link else ()


def draw_trail(rng: Rng, lookups: int) -> Link:
    longest_gap = rng.between(2 * SHORTEST_GAP, min(3 * 3600, (LAST - FIRST) // (lookups + 4)))

    def before(time: int) -> int:
        return time - rng.between(SHORTEST_GAP, longest_gap)

    def link(log: str, host: str, used: int, left: int) -> Link:
        bound = before(used)
        if log == "vpn":
            peer = f"{rng.choice(_OUTSIDE)}.{rng.between(1, 254)}"
            return Link(log, "", bound, used, f"connect user={rng.choice(_ACCOUNTS)} peer={peer}")
        fitting = [cause for cause in _CAUSES[log] if left > _FEWEST.get(cause, left)]
        cause = rng.choice(fitting) if fitting else "vpn"
        made = Link(log, host, bound, used, _CAUSES[log][cause])
        source = (
            host if log == "tunnels" else rng.choice(HOSTS) * (cause in ("sessions", "tunnels"))
        )
        if cause == "tunnels":
            made.lease = Link("leases", "", before(bound), bound, f"lease host={source}")
        if cause == log == "sessions":
            made.opened = before(bound)
        made.cause = link(cause, source, bound, left - 1 - bool(made.lease))
        return made

    end = rng.between(FIRST + longest_gap * lookups, LAST)
    return link("sessions", rng.choice(HOSTS), end, lookups)


def assign_names(rng: Rng, links: Sequence[Link], holders: int) -> None:
    """Each takes the name that fell free last, so that a wrong time finds another holder."""
    free: dict[tuple[str, str], list[tuple[int, int, str]]] = defaultdict(list)  # from, uses, name
    taken: set[str] = set()
    for link in sorted(links, key=lambda link: link.opened or link.bound):
        pool, start = free[link.log, link.host], link.opened or link.bound
        if reused := max((entry for entry in pool if entry[0] <= start), default=None):
            pool.remove(reused)
            _, left, link.name = reused
        else:
            while not link.name or link.name in taken:
                link.name = _new_name(rng, link)
            taken.add(link.name)
            left = holders
        if left > 1:
            pool.append((link.used + MARGIN, left - 1, link.name))


def _new_name(rng: Rng, link: Link) -> str:
    """Of one length for each log, so that searching for one never finds another."""
    number, net = rng.between(100, 249), rng.between(0, 9)
    return {
        "sessions": f"{link.host}/{number}",
        "tunnels": f"{link.host}:{7000 + number % 60}",
        "leases": f"10.2.{net}.{number}",
        "vpn": f"10.8.{net}.{number}",
        "jobs": f"{rng.choice(_JOBS)}-{number}",
        "tokens": f"tk{net}{number}",
    }[link.log]
