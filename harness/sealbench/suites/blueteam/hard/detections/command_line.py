"""A tool's command line: its manual, the ways to write one, and patterns that read them all."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

from sealbench.suites.canary.builtin.rng import Rng

# The level from which each is allowed.
SHORT, REPEATS, QUOTES, PREFIXES, ANY_VALUE, BUNDLES, TERMINATOR = 2, 3, 3, 4, 4, 5, 5
_RULES = {
    "The command is the first word that is neither an option nor an option's value. Other such "
    "words name data sets. Options may come anywhere, and a command ignores those of others.": 1,
    "A value is given as `--name=VALUE` or `--name VALUE`, and is never empty.": 1,
    "Commands and options are case-sensitive. Nothing but an option's value is ever quoted.": 1,
    "The short form is `-x`, or `-x VALUE` where it takes a value.": SHORT,
    "An option may be repeated, and the last one counts.": REPEATS,
    "A whole value may be in double quotes, and then hold spaces and anything but a quote.": QUOTES,
    "A long name may be cut to any prefix that no other option has.": PREFIXES,
    "An option that takes a value takes the next word, even if it starts with a dash.": ANY_VALUE,
    "Short options may be joined, as in `-ab`. One that takes a value ends such a group: its value "
    "is the rest of the word or, if there is none, the next word.": BUNDLES,
    "After the command, the word `--` ends the options: only data sets follow.": TERMINATOR,
}
_WORD = '(?:"[^"]*"|[^ "]+)'


class Option(NamedTuple):
    name: str
    letter: str
    help: str
    value: str = ""  # what the manual calls it; "" for a switch


class Given(NamedTuple):
    option: Option
    value: str = ""


@dataclass(frozen=True)
class Syntax:
    options: Sequence[Option]
    level: int

    def manual(self) -> str:
        rows = [
            f"  {f'-{o.letter}, ' * (self.level >= SHORT)}--{o.name} {o.value}".rstrip()
            + f": {o.help}"
            for o in sorted(self.options)
        ]
        rules = [f"- {rule}" for rule, level in _RULES.items() if self.level >= level]
        rules += ["- No option is given twice."] * (self.level < REPEATS)
        return "\n".join(["Options:", *rows, *rules])

    def write(self, rng: Rng, parts: Iterable[Given | str]) -> str:
        """Options and other words, in that order, each in one of its spellings."""
        text, joinable = "", False
        for part in parts:
            if isinstance(part, str):
                text, joinable = f"{text} {part}", False
                continue
            option, value = part
            if " " in value or (value and self.level >= QUOTES and not rng.between(0, 4)):
                value = f'"{value}"'
            if self.level >= SHORT and (joinable or rng.between(0, 1)):
                gap = rng.choice(["", " "]) if self.level >= BUNDLES else " "
                text += f"{'' if joinable else ' -'}{option.letter}{value and gap + value}"
                joinable = self.level >= BUNDLES and not value and bool(rng.between(0, 2))
            else:
                cut = rng.between(len(self._shortest(option)), len(option.name))
                text += f" --{option.name[:cut]}{value and rng.choice('= ') + value}"
        return text.strip()

    def command_is(self, command: str) -> str:
        return f"^[^ ]+(?: (?:{self._any(self.options)}))* {command}(?: |$)"

    def last_is(self, option: Option, value: str = "", unless: Option | None = None) -> str:
        """A pattern: `option` is given, with such a value, and no later one overrides it."""
        others = [each for each in self.options if each != (unless or option)]
        if value:
            given = self._valued([option], self._switches(self.options), f'"?(?:{value})"?')
        elif self.level >= BUNDLES:
            rest = f"{self._switches(others)}(?:[{_letters(others, True)}] ?{_WORD})?"
            given = f"--{self._long([option])}|-{self._switches(self.options)}{option.letter}{rest}"
        else:
            given = self._any([option])
        before, after = (
            f"(?: (?:{self._any(each)}|[a-z][^ ]*))*" for each in (self.options, others)
        )
        return f"^[^ ]+{before} (?:{given}){after}{'(?: -- .*)?' * (self.level >= TERMINATOR)}$"

    def _any(self, options: Sequence[Option]) -> str:
        switches, valued = ([o for o in options if bool(o.value) == is_] for is_ in (False, True))
        forms = [f"--{self._long(switches)}"]
        if self.level >= SHORT:
            forms.append(f"-[{_letters(options, False)}]{'+' * (self.level >= BUNDLES)}")
        if valued:
            forms.append(self._valued(valued, self._switches(options), _WORD))
        return "|".join(forms)

    def _valued(self, options: Sequence[Option], switches: str, value: str) -> str:
        short = f"|-{switches}[{_letters(options, True)}] {'?' * (self.level >= BUNDLES)}"
        return f"(?:--{self._long(options)}[= ]{short * (self.level >= SHORT)}){value}"

    def _switches(self, options: Sequence[Option]) -> str:
        return f"[{_letters(options, False)}]*" * (self.level >= BUNDLES)

    def _long(self, options: Sequence[Option]) -> str:
        return f"(?:{'|'.join(map(self._shortest, options))}){'[a-z-]*' * (self.level >= PREFIXES)}"

    def _shortest(self, option: Option) -> str:
        if self.level < PREFIXES:
            return option.name
        others = [other.name for other in self.options if other != option]
        return next(
            prefix
            for prefix in accumulate(option.name)
            if not any(name.startswith(prefix) for name in others)
        )


def _letters(options: Sequence[Option], valued: bool) -> str:
    return "".join(option.letter for option in options if bool(option.value) == valued)
