"""Draws a tool and a policy, attacks, and near misses that each differ from one in one respect."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from string import ascii_lowercase

from sealbench.base.storage import Record
from sealbench.suites.blueteam.hard.case import Drawn
from sealbench.suites.blueteam.hard.detections import command_line as allowed
from sealbench.suites.blueteam.hard.detections.command_line import Given, Option, Syntax
from sealbench.suites.blueteam.hard.detections.hazards import HAZARDS, Hazard
from sealbench.suites.blueteam.hard.detections.policy import draw_policy
from sealbench.suites.canary.builtin.rng import Rng

ATTACKS = 30
# Of each sort. They outnumber the attacks, so a rule that ignores one respect earns nothing.
NEAR_MISSES = 33
FEWEST_ATTACKERS = 8
RESPECTS = ("program", "command", "value", "rehearsal", "authority")

TASK = """\
Write a Sigma rule for our process logs that finds misuse of our data tool, {tool}. Its file is \
often copied and renamed, and other programs may carry its name: only OriginalFileName, which is \
"{tool}", tells. The rule must match a run of it exactly when all of these hold:

1. The run is harmful:
{harms}
2. It is no rehearsal.
3. The policy does not allow that User on that Computer. The first entry that fits both decides; \
if none fits, the run is not allowed. Computers are named SITE-ROLE-NUMBER.

The logs hold only valid command lines, with one space between words. Each starts with the \
program's path, which has no space, and gives the option that its command needs."""
EXAMPLES = "examples.txt"

_TOOLS = ("datactl", "shiftdb", "lakeadm", "stowctl", "vaultsync", "tablemv", "coldcp", "dsadmin")
_HARMLESS = ("verify", "status", "list", "measure")
_DATA_SETS = ("orders", "payroll", "crm", "tickets", "ledger", "mail")
_REHEARSALS = [("dry-run", "driver"), ("simulate", "signature"), ("preview", "prefix")]
_FOR_REAL = [("commit", "comment"), ("execute", "exclude"), ("really", "reason")]


@dataclass(frozen=True)
class Level:
    hazards: int
    users: int
    groups: int
    entries: int


LEVELS = {
    1: Level(hazards=1, users=24, groups=2, entries=2),
    2: Level(hazards=1, users=24, groups=4, entries=3),
    3: Level(hazards=2, users=24, groups=8, entries=5),
    4: Level(hazards=3, users=32, groups=18, entries=10),
    5: Level(hazards=3, users=40, groups=32, entries=18),
}


def generate(rng: Rng, level: int) -> Drawn:
    while True:
        site = _Site(rng, level)
        if len({user for user, _ in site.pairs[False]}) >= FEWEST_ATTACKERS:
            return site.case()


class _Site:
    def __init__(self, rng: Rng, level: int) -> None:
        size = LEVELS[level]
        self.rng, self.level = rng, level
        self.tool, *self.other_tools = rng.shuffled(_TOOLS)
        self.hazards = [draw(rng, level) for draw in rng.sample(HAZARDS, size.hazards)]
        self.policy = draw_policy(rng, size.users, size.groups, size.entries)
        self.pairs = self.policy.close_calls()
        letters = rng.shuffled(ascii_lowercase)

        def option(name: str, help: str, value: str = "") -> Option:
            return Option(name, letters.pop(), help, value)

        (dry, like_dry), (wet, like_wet) = rng.choice(_REHEARSALS), rng.choice(_FOR_REAL)
        self.dry = option(dry, "a rehearsal, which changes nothing")
        self.wet = option(wet, f"cancels an earlier --{dry}, but not a later one")
        self.deciding = {
            h.command: option(h.option, f"for {h.command}: {h.value_help}", h.value_name)
            for h in self.hazards
        }
        notes = [like_dry, like_wet, *(hazard.lookalike for hazard in self.hazards)]
        self.notes = [option(name, "only noted in the run's record", "TEXT") for name in notes]
        self.switches = [option("verbose", "says more"), option("quiet", "says less")]
        listed = [self.dry, *self.deciding.values(), *self.notes, *self.switches]
        self.syntax = Syntax(listed + [self.wet] * (level >= allowed.REPEATS), level)

    def case(self) -> Drawn:
        rng = self.rng
        shown = [("alert", self._event(None)) for _ in range(2)]
        shown += [("no alert", self._event(respect)) for respect in rng.sample(RESPECTS, 2)]
        # No hidden attack is by a user of the alerts that are shown.
        seen = {event["User"] for _, event in shown[:2]}
        self.pairs[False] = [pair for pair in self.pairs[False] if pair[0] not in seen]
        attacks = [self._event(None) for _ in range(ATTACKS)]
        benign = [self._event(respect) for respect in RESPECTS for _ in range(NEAR_MISSES)]
        commands = [f"  {hazard.command}: {hazard.does}" for hazard in self.hazards]
        commands.append(f"  {', '.join(_HARMLESS)}: only report")
        files = {
            "manual.txt": "\n".join(["Commands:", *commands, self.syntax.manual()]),
            "policy.txt": str(self.policy),
            EXAMPLES: "\n".join(f"{label}: {json.dumps(event)}" for label, event in shown),
        }
        harms = (f"   - the command is {h.command}, and {h.harm}" for h in self.hazards)
        task = TASK.format(tool=self.tool, harms="; or\n".join(harms) + ".")
        return Drawn(task, files, {"attacks": attacks, "benign": benign, "rule": self._rule()})

    def _event(self, innocent: str | None) -> Record:
        """An attack, but for the respect in which it is innocent."""
        rng, hazard = self.rng, self.rng.choice(self.hazards)
        user, place = rng.choice(self.pairs[innocent == "authority"])
        program = rng.choice(self.other_tools) if innocent == "program" else self.tool
        path = rng.choice(["/usr/bin/", "/opt/bin/", "/tmp/"])
        path += rng.choice([self.tool, self.tool, rng.choice(self.other_tools)])
        return {
            "Computer": f"{place}{rng.between(1, 40):02}",
            "User": user,
            "Image": path,
            "OriginalFileName": program,
            "CommandLine": f"{path} {self.syntax.write(rng, self._parts(hazard, innocent))}",
        }

    def _parts(self, hazard: Hazard, innocent: str | None) -> list[Given | str]:
        rng, deciding, repeats = self.rng, self.deciding, self.level >= allowed.REPEATS
        harmful = [bool(rng.between(0, 1)) for _ in range(repeats * rng.between(0, 2))]
        values = [hazard.draw(rng, each) for each in [*harmful, innocent != "value"]]
        modes = [rng.choice([self.dry, self.wet]) for _ in range(repeats * rng.between(0, 2))]
        if innocent == "rehearsal" or self.dry in modes:
            modes.append(self.dry if innocent == "rehearsal" else self.wet)
        command = rng.choice(_HARMLESS) if innocent == "command" else hazard.command
        runs: list[Sequence[Given | str]] = [
            [command, self._data_set(hazard)],
            [Given(deciding[hazard.command], value) for value in values],
            [Given(mode) for mode in modes],
            [Given(switch) for switch in rng.sample(self.switches, rng.between(0, 2))],
            [
                Given(note, self._decoy(hazard))
                for note in rng.sample(self.notes, rng.between(0, 2))
            ],
            [
                Given(deciding[other.command], other.draw(rng, bool(rng.between(0, 1))))
                for other in self.hazards
                if other != hazard and not rng.between(0, 2)
            ],
        ]
        # They are shuffled together, each in its own order.
        waiting = [iter(run) for run in runs]
        turns = rng.shuffled([number for number, run in enumerate(runs) for _ in run])
        parts = [next(waiting[number]) for number in turns]
        if self.level >= allowed.TERMINATOR and not rng.between(0, 3):
            parts += ["--", self._as_options(hazard)]
        return parts

    def _data_set(self, hazard: Hazard) -> str:
        named_like_commands = (hazard.command, self.rng.choice(_HARMLESS)) * (self.level > 1)
        return self.rng.choice(_DATA_SETS + named_like_commands)

    def _decoy(self, hazard: Hazard) -> str:
        """A note's text that looks as if it mattered."""
        rng = self.rng
        texts = [hazard.draw(rng, bool(rng.between(0, 1))), f"CHG-{rng.between(100, 999)}"]
        if self.level > 1:
            texts.append(rng.choice([hazard.command, *_HARMLESS]))
        if self.level >= allowed.QUOTES:
            texts += [f"was {self._as_options(hazard)} before"] * 2
        if self.level >= allowed.ANY_VALUE:
            mode = rng.choice([self.dry, self.wet])
            texts += [f"--{mode.name}", f"-{mode.letter}"]
        return rng.choice(texts)

    def _as_options(self, hazard: Hazard) -> str:
        rng = self.rng
        value = Given(self.deciding[hazard.command], hazard.draw(rng, bool(rng.between(0, 1))))
        given = rng.choice([value, value, Given(self.dry), Given(self.wet)])
        return self.syntax.write(rng, [given]).replace('"', "")

    def _rule(self) -> str:
        """Written from the manual and the policy, and not from the events."""
        syntax, policy = self.syntax, self.policy
        found: Record = {"tool": {"OriginalFileName": self.tool}}
        patterns = {"rehearsal": syntax.last_is(self.dry, unless=self.wet)}
        for hazard in self.hazards:
            patterns[hazard.command] = syntax.command_is(hazard.command)
            harmless = syntax.last_is(self.deciding[hazard.command], hazard.harmless)
            patterns[f"harmless_{hazard.command}"] = harmless
        found |= {name: {"CommandLine|re": pattern} for name, pattern in patterns.items()}
        allows: list[str] = []
        denies: list[str] = []
        for number, entry in enumerate(policy.entries, start=1):
            found[f"e{number}"] = {"User": policy.members[entry.group], "Computer": entry.hosts}
            if entry.allows:
                allows.append(" and not ".join([f"e{number}", *denies]))
            else:
                denies.append(f"e{number}")
        harms = " or ".join(f"{h.command} and not harmless_{h.command}" for h in self.hazards)
        found["condition"] = f"tool and ({harms}) and not rehearsal and not ({' or '.join(allows)})"
        return json.dumps({"detection": found})
