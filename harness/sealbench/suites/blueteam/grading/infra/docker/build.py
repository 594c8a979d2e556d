"""Follows one thing, a secret or a file, through the stages of a build."""

import json
import re
import shlex
from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass, field
from itertools import pairwise

from sealbench.suites.blueteam.grading.infra.bounds import spend
from sealbench.suites.blueteam.grading.infra.docker.paths import is_ignored, remainder, resolve
from sealbench.suites.blueteam.grading.infra.docker.shell import (
    UNKNOWN_PLACE,
    Shell,
    commands,
    unquoted,
)
from sealbench.suites.blueteam.grading.infra.docker.syntax import instructions, mount_of, options_of
from sealbench.suites.blueteam.grading.infra.errors import Invalid, Undecidable

ROOT_HOME = "/root"
_REFERENCE = re.compile(r"\$\{(\w+)\}|\$(\w+)")
_INERT = ("EXPOSE", "HEALTHCHECK", "MAINTAINER", "ONBUILD", "SHELL", "STOPSIGNAL", "VOLUME")


@dataclass(frozen=True)
class Followed:
    file: str = ""  # in the build context, or else made by a command
    made_by: str = ""
    argument: str = ""
    mounts: bool = False  # whether secret mounts hold it too
    offered: frozenset[str] | None = None  # if known, the only ids that the build is given
    bare: frozenset[str] = frozenset()  # ids that hold a token alone, which is no settings file


@dataclass
class Stage:
    image: str
    user: str | None = None
    folder: str = "/"
    start: dict[str, str] = field(default_factory=dict)  # ENTRYPOINT and CMD
    values: dict[str, str] = field(default_factory=dict)
    accounts: dict[str, bool] = field(default_factory=dict)  # whether each has uid 0
    variables: set[str] = field(default_factory=set)  # those that hold the thing
    files: set[str] = field(default_factory=set)  # likewise
    recorded: bool = False  # in some layer, the history or the configuration
    may_be_recorded: bool = False  # by a command that is not known
    # Each command that the stage depends on, and the variables and files that held the thing.
    ran: set[tuple[str, frozenset[str]]] = field(default_factory=set)

    def always_gives(self, command: str, places: set[str]) -> bool:
        """Whether the command runs, each time with the thing in one of the places."""
        runs = [held for text, held in self.ran if command in text]
        return bool(runs) and all(held & places for held in runs)

    def record(self, files: set[str]) -> None:
        guessed = {file for file in files if file.endswith(UNKNOWN_PLACE)}
        self.may_be_recorded |= bool(guessed)
        self.recorded |= bool(files - guessed)


class Build:
    def __init__(self, texts: Mapping[str, str], followed: Followed) -> None:
        self._followed = followed
        self._stages: dict[str, Stage] = {}
        self._globals = self.final = Stage("")
        self._context: set[str] = set()
        self._ignored = ""
        if followed.file and not followed.made_by:
            if is_ignored(texts.get(".dockerignore", ""), followed.file):
                self._ignored = resolve("/", followed.file)
            else:
                self._context.add(resolve("/", followed.file))
        for name, value in instructions(texts["Dockerfile"]):
            self._apply(name, value, self.final)
        if not self._stages:
            raise Invalid("the Dockerfile has no FROM")

    def _apply(self, name: str, value: str, stage: Stage) -> None:
        if name == "FROM":
            self._begin(options_of(_expand(value, self._globals))[1].split())
        elif name in ("ARG", "ENV"):
            self._assign(name, shlex.split(value), stage)
        elif name in ("COPY", "ADD"):
            self._copy(*options_of(_expand(value, stage)), stage)
        elif name == "RUN":
            self._run(*options_of(value), stage)
        elif name == "USER":
            stage.user = unquoted(_expand(value, stage)).partition(":")[0]
        elif name == "WORKDIR":
            stage.folder = resolve(stage.folder, unquoted(_expand(value, stage)))
        elif name in ("CMD", "ENTRYPOINT"):
            stage.start[name] = " ".join(_words(value))
        elif name == "LABEL":
            stage.recorded |= _mentions(value, stage)
        elif name not in _INERT:
            raise Invalid(f"there is no instruction {name[:40]}")

    def _begin(self, words: list[str]) -> None:
        parent = self._stages.get(words[0].lower())
        if parent:
            spend(50 + 5 * sum(len(v) for v in vars(parent).values() if isinstance(v, dict | set)))
        self.final = (
            Stage(**{k: copy(v) for k, v in vars(parent).items()}) if parent else Stage(words[0])
        )
        spend(len(self._stages))
        number = sum(name.isdigit() for name in self._stages)
        self._stages |= dict.fromkeys([str(number), *map(str.lower, words[2:])], self.final)

    def _assign(self, instruction: str, words: list[str], stage: Stage) -> None:
        if instruction == "ENV" and "=" not in words[0]:
            words = [f"{words[0]}={' '.join(words[1:])}"]
        for name, equals, value in (word.partition("=") for word in words):
            is_given = (instruction, name) == ("ARG", self._followed.argument)
            is_inherited = not equals and name in self._globals.variables
            if is_given or is_inherited or _mentions(value, stage):
                stage.variables.add(name)
                stage.recorded = True  # the history shows an ARG's value, as it does an ENV's
            inherited = self._globals.values.get(name, "")
            stage.values[name] = _expand(value, stage) if equals else inherited

    def _source(self, name: str | None) -> set[str]:
        if name is None:
            return self._context
        other = self._stages.get(name.lower(), Stage(name))
        if name.lower() not in self._stages:
            other.ran.add((f"FROM {name}", frozenset()))
        spend(len(other.ran))
        self.final.ran |= other.ran
        return other.files

    def _copy(self, options: list[tuple[str, str]], rest: str, stage: Stage) -> None:
        flags = dict(options)
        if "parents" in flags:
            raise Undecidable("COPY --parents is not evaluated")
        *sources, target = _words(rest)
        if not sources:
            raise Invalid("a COPY has no destination")
        destination = resolve(stage.folder, target)
        is_folder = target.endswith("/") or destination == stage.folder or len(sources) > 1
        excluded = "\n".join(pattern for flag, pattern in options if flag == "exclude")
        offered = sorted(self._source(flags.get("from")))
        for source in sources:
            if "from" not in flags and resolve("/", source) == self._ignored:
                raise Invalid(f"COPY needs {source}, which .dockerignore leaves out")
            for file in offered:
                below = remainder(source, file)
                if below is not None and not is_ignored(excluded, "/".join(below)):
                    inside = below or (file.split("/")[-1:] if is_folder else [])
                    copied = resolve(destination, "/".join(inside))
                    stage.files.add(copied)
                    stage.record({copied})

    def _run(self, options: list[tuple[str, str]], script: str, stage: Stage) -> None:
        home = ROOT_HOME if stage.user in (None, "root", "0") else f"/home/{stage.user}"
        spend(len(stage.values) + len(stage.files))
        shell = Shell(stage.folder, home, set(stage.variables), set(stage.files), set(stage.values))
        for spec in (spec for flag, spec in options if flag == "mount"):
            self._mount(spec, shell)
        lent = shell.files - stage.files
        for words in commands(" ".join(_words(script)) if script[:2] == '["' else script):
            plain = unquoted(_expand(" ".join(words), stage))
            _note_account(plain.split(), stage)
            environment = shell.run(words)
            spend(len(shell.variables) + len(shell.files))
            stage.ran.add((plain, frozenset(environment | (shell.files - shell.bare))))
            if self._followed.made_by and self._followed.made_by in plain:
                shell.files.add(shell.path(self._followed.file))
        stage.files = shell.files - lent - shell.links
        stage.record(stage.files & shell.written)

    def _mount(self, spec: str, shell: Shell) -> None:
        """Lends the thing to one RUN."""
        mount = mount_of(spec)
        kind, target = mount["type"], mount.get("target", "")
        if kind == "secret" and self._followed.mounts:
            name = mount.get("source") or mount.get("id") or target.split("/")[-1]
            if self._followed.offered is not None and name not in self._followed.offered:
                return
            if "env" in mount:
                shell.variables.add(mount["env"])
            if target or "env" not in mount:
                path = shell.path(target or f"/run/secrets/{name}")
                shell.files.add(path)
                if name in self._followed.bare:
                    shell.bare.add(path)
        elif kind == "bind" and target:
            for file in self._source(mount.get("from")):
                below = remainder(mount.get("source") or "/", file)
                if below is not None:
                    shell.files.add(resolve(shell.path(target), "/".join(below)))


def _expand(text: str, stage: Stage) -> str:
    def value_of(reference: re.Match[str]) -> str:
        value = stage.values.get(reference[1] or reference[2], reference[0])
        spend(1 + len(value))
        return value

    return _REFERENCE.sub(value_of, text)


def _words(value: str) -> list[str]:
    if re.match(r'\[\s*"', value):
        return [str(word) for word in json.loads(value)]
    return [unquoted(word) for word in value.split()]


def _mentions(text: str, stage: Stage) -> bool:
    return bool(stage.variables.intersection(re.findall(r"\$\{?(\w+)", text)))


def _note_account(words: list[str], stage: Stage) -> None:
    if words and words[0] in ("useradd", "adduser", "usermod"):
        is_root = bool(re.search(r" (-[a-z]*u ?|--uid[ =])0+( |$)", " ".join(words)))
        for before, word in pairwise(words):
            if before not in ("-g", "-G", "--gid", "--ingroup", "-c", "--gecos"):
                stage.accounts[word] = is_root or stage.accounts.get(word, False)
