"""Who may do harmful things where: nested groups, and an ordered list of allows and denies."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import product
from typing import NamedTuple

from sealbench.suites.canary.builtin.rng import Rng

_GIVEN = """ada amir anna ben bo carl chen dana dev eli emma femi gita hans ida ivan jin joan kai
kim lars lena leo mara max mei nia noor olga omar pia raj rosa sam sara tariq tess uma vera wen yara
zoe"""
_TEAMS = "backup storage dba sre infra audit release support"
_RANKS = ("team", "leads", "oncall", "guests")
SITES, ROLES = ("fra", "ams", "sin"), ("db", "web", "log")


class Entry(NamedTuple):
    allows: bool
    group: str
    hosts: str  # with wildcards


@dataclass(frozen=True)
class Policy:
    users: Sequence[str]
    definitions: Sequence[str]
    members: Mapping[str, Sequence[str]]
    entries: Sequence[Entry]

    def allows(self, user: str, host: str) -> bool:
        for entry in self.entries:
            if user in self.members[entry.group] and fnmatchcase(host, entry.hosts):
                return entry.allows
        return False

    def close_calls(self) -> dict[bool, list[tuple[str, str]]]:
        """Users with the start of a computer's name, by whether they are allowed there.

        Each user is allowed somewhere and each computer to someone, so neither tells alone.
        """
        places = [f"{site}-{role}-" for site in SITES for role in ROLES]
        allowed = [pair for pair in product(self.users, places) if self.allows(*pair)]
        users, used = (dict.fromkeys(pair[side] for pair in allowed) for side in (0, 1))
        return {True: allowed, False: [p for p in product(users, used) if p not in allowed]}

    def __str__(self) -> str:
        entries = [
            f"{number}. {'allow' if allows else 'deny'} @{group} on {hosts}"
            for number, (allows, group, hosts) in enumerate(self.entries, start=1)
        ]
        heading = "Groups. Each holds everyone before its 'but not', less everyone after it:"
        return "\n".join([heading, *self.definitions, "Entries:", *entries])


def draw_policy(rng: Rng, users: int, groups: int, entries: int) -> Policy:
    """A third of the groups list people. The others are made of those before them."""
    people = rng.sample(_GIVEN.split(), users)
    names = rng.sample([f"{team}-{rank}" for team in _TEAMS.split() for rank in _RANKS], groups)
    members: dict[str, list[str]] = {}
    definitions = []
    for name in names:
        if len(members) < max(groups // 3, 2):
            members[name] = rng.sample(people, users // 4)
            definitions.append(f"@{name}: {', '.join(members[name])}")
            continue
        recent = list(members)[-6:]
        a, b, *excluded = rng.sample(recent, min(len(recent), 3))
        barred = {user for group in excluded for user in members[group]}
        added, removed = rng.sample([user for user in people if user not in barred], 2)
        members[name] = sorted({*members[a], *members[b], added} - barred - {removed})
        less = [*(f"@{group}" for group in excluded), removed]
        definitions.append(f"@{name}: @{a}, @{b}, {added}; but not {', '.join(less)}")
    listed = []
    for number, group in enumerate(rng.shuffled(names[-entries:]), start=1):
        site, role = rng.choice(SITES), rng.choice(ROLES)
        hosts = rng.choice([f"{site}-*", f"*-{role}-*", f"{site}-{role}-*"])
        listed.append(Entry(number > entries - 2 or rng.between(0, 2) > 0, group, hosts))
    return Policy(people, rng.shuffled(definitions), members, listed)
