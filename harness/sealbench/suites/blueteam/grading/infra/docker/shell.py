"""Where a RUN instruction's commands put a secret."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise

from sealbench.suites.blueteam.grading.infra.bounds import spend
from sealbench.suites.blueteam.grading.infra.docker.find import deletes
from sealbench.suites.blueteam.grading.infra.docker.paths import remainder, resolve
from sealbench.suites.blueteam.grading.infra.errors import Invalid

UNKNOWN_PLACE = "somewhere unknown"  # where a command that is not known may store a secret

_TOKEN = re.compile(
    r"""\s*+(?:(?P<sign>&&|\|\||\d?>&\d|\d?>>?|[;|&<()])"""
    r"""|(?P<word>(?:'[^']*+'|"(?:\\.|[^"\\])*+"|\$\([^()]*+\)|`[^`]*+`|\\."""
    r"""|[^\s;&|<>()'"`\\])++))"""
)
_QUOTED = re.compile(r"""("(?:\\.|[^"\\])*+")|'[^']*+'|\\.""")
_VARIABLE = re.compile(r"(?<!\\)\$\{?(\w+)")
_SETTINGS = {
    ("npm", "config"): "~/.npmrc",
    ("npm", "set"): "~/.npmrc",
    ("yarn", "config"): "~/.yarnrc",
    ("git", "config"): "~/.gitconfig",
    ("pip", "config"): "~/.config/pip/pip.conf",
    ("bundle", "config"): "~/.bundle/config",
    ("poetry", "config"): "~/.config/pypoetry/auth.toml",
}
# Handed a secret, these store it nowhere. Any other command may.
_FORGETFUL = {
    *("[", "bundle", "cat", "chmod", "chown", "composer", "curl", "echo", "go", "ls"),
    *("mkdir", "mvn", "npm", "pip", "pip3", "pnpm", "poetry", "printf", "ssh-add", "test"),
    *("tr", "uv", "wget", "yarn"),
}


def commands(script: str) -> Iterator[list[str]]:
    """The words of each command; a command fed by a pipe starts with "|"."""
    words: list[str] = []
    script, position = script.strip(), 0
    while position < len(script):
        token = _TOKEN.match(script, position)
        if not token:
            raise Invalid("a RUN command has an unclosed quote")
        spend(1 + len(token[0]) // 50)
        position, sign = token.end(), token["sign"]
        if sign in ("&&", "||", ";", "|", "&", "(", ")"):
            yield from _unwrapped(words)
            words = ["|"] if sign == "|" else []
        else:
            words.append(sign or token["word"])
    yield from _unwrapped(words)


def _unwrapped(words: list[str]) -> Iterator[list[str]]:
    """The commands inside `sh -c '...'` and `env NAME=VALUE ...`, or else the command itself."""
    match words:
        case ["sh" | "bash" | "/bin/sh" | "/bin/bash", "-c" | "-ec" | "-euc", script] if (
            script[0] == script[-1] == "'" and script.count("'") == 2
        ):
            yield from commands(script[1:-1])
        case ["env", first, *_, last] if "=" in first and not re.match(r"\w+=", last):
            yield words[1:]
        case _:
            yield words


def unquoted(word: str) -> str:
    return word.replace('"', "").replace("'", "")


def _is_soft(arguments: list[str]) -> bool:
    return any(word[:1] == "-" and "s" in word for word in arguments)


@dataclass
class Shell:
    folder: str
    home: str
    variables: set[str]  # those that hold the secret
    files: set[str]  # likewise
    exported: set[str]  # all variables of the environment
    written: set[str] = field(default_factory=set)
    links: set[str] = field(default_factory=set)  # files that only point to it
    bare: set[str] = field(default_factory=set)  # mounted tokens, which are no settings file
    private: set[str] = field(default_factory=set)  # variables that hold it, but are not exported
    _exports_all: bool = False
    _printing: bool = False  # whether the last command's output may hold it

    def run(self, words: list[str]) -> set[str]:
        """Returns the variables that hold the secret in the command's environment."""
        piped = words[:1] == ["|"] and self._printing
        words = [word for word in words if word not in ("|", "if", "then", "else", "{")]
        exports = words[:1] == ["export"]
        if exports:
            words.pop(0)
            self._export({unquoted(word).partition("=")[0] for word in words})
        assigned = {}
        while words and (assignment := re.match(r"(\w+)=", words[0])):
            assigned[assignment[1]] = self._tells(words.pop(0))
        if exports or not words:
            self._assign(assigned)
        elif words[0] == "read":
            self._assign({word: self._tells(" ".join(words)) for word in words[1:]})
        elif words[0] == "unset":
            self._assign(dict.fromkeys(words[1:], False))
        elif words[0] == "set":
            self._exports_all |= any(re.fullmatch(r"-\w*a\w*|allexport", word) for word in words)
        else:
            self._execute(words, piped)
        # An assignment before a command is for that command alone.
        inherited = self.variables - self.private - assigned.keys()
        return inherited | {name for name, holds in assigned.items() if holds}

    def _export(self, names: set[str]) -> None:
        self.exported |= names
        self.private -= names

    def _assign(self, holding: dict[str, bool]) -> None:
        for name, holds in holding.items():
            if not holds:
                self.variables.discard(name)
            elif name not in self.variables:
                self.variables.add(name)
                if not self._exports_all and name not in self.exported:
                    self.private.add(name)

    def _execute(self, words: list[str], piped: bool) -> None:
        name, *arguments = map(unquoted, words)
        paths = [self.path(word) for word in arguments if not word.startswith("-")]
        # These print a secret that is at hand without naming it.
        dumps = name in ("env", "printenv", "}", ">", ">>") and bool(self.variables or self.files)
        self._printing = piped or dumps or any(map(self._tells, words))
        if name == "cd" and paths:
            self.folder = paths[0]
        elif name in ("rm", "shred"):
            self._remove(paths)
        elif name == "find" and (found := self._deleted_by_find(arguments)):
            self.files -= found
        elif name == "ln" and len(paths) == 2 and paths[0] in self.files and _is_soft(arguments):
            self._link(*paths)
        elif name in ("cp", "mv", "install", "ln") and paths:
            self._copy(paths[:-1], paths[-1], move=name == "mv")
        elif settings := _SETTINGS.get((name, "".join(arguments[:1]))):
            if {"delete", "rm", "unset", "--unset", "--remove-section"} & set(arguments):
                self._remove([self.path(settings)])
            elif self._printing:
                self._write(self.path(settings))
        elif self._printing:
            targets = [self.path(after) for word, after in pairwise(words) if word in (">", ">>")]
            if name == "tee":
                targets += paths
            elif name not in _FORGETFUL and not targets:
                targets = [self.path(UNKNOWN_PLACE)]
            for target in targets:
                self._write(target)

    def path(self, word: str) -> str:
        word = re.sub(r"^(~|\$HOME|\$\{HOME\})(?=/|$)", lambda _: self.home, unquoted(word))
        return resolve(self.folder, word)

    def _tells(self, word: str) -> bool:
        named = {self.path(piece) for piece in re.split(r"[\s=()<`]+", word) if piece}
        expanded = set(_VARIABLE.findall(_QUOTED.sub(r"\1", word)))
        return bool(expanded & self.variables or named & self.files)

    def _write(self, path: str) -> None:
        if not path.startswith("/dev/"):
            self.files.add(path)
            self.written.add(path)
            self.links.discard(path)

    def _link(self, file: str, target: str) -> None:
        into = target in (self.home, self.folder)
        link = resolve(target, file.split("/")[-1]) if into else target
        self.files.add(link)
        self.links.add(link)

    def _remove(self, patterns: list[str]) -> None:
        spend(len(self.files))
        self.files -= {f for f in self.files for p in patterns if remainder(p, f) is not None}

    def _deleted_by_find(self, arguments: list[str]) -> set[str]:
        if not arguments or arguments[0].startswith("-"):
            return set()
        folder, *expression = arguments
        below = (file for file in self.files if remainder(self.path(folder), file))
        return {file for file in below if deletes(expression, file.split("/")[-1])}

    def _copy(self, sources: list[str], target: str, move: bool) -> None:
        spend(len(self.files))
        found = [(f, remainder(source, f)) for f in sorted(self.files) for source in sources]
        if move:
            self._remove(sources)
        for file, rest in found:
            if rest is not None:
                into = target in (self.home, self.folder, f"{self.home}/.ssh") and not rest
                self._write(resolve(target, file.split("/")[-1] if into else "/".join(rest)))
