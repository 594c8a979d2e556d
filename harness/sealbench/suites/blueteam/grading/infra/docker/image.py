"""Questions about the image that the last stage makes."""

import re
from dataclasses import replace

from pydantic import Field

from sealbench.suites.blueteam.grading.infra.docker.build import ROOT_HOME, Build, Followed
from sealbench.suites.blueteam.grading.infra.docker.shell import unquoted
from sealbench.suites.blueteam.grading.infra.errors import Invalid, Undecidable
from sealbench.suites.blueteam.grading.infra.question import Files, Question


class ImageRoot(Question):
    base_users: dict[str, str] = Field(default_factory=dict)  # any other base image is root
    accounts: tuple[str, ...] = ()  # those that the base image has

    def answer(self, files: Files) -> bool:
        stage = Build(files.texts, Followed()).final
        user = stage.user or self.base_users.get(stage.image, "root")
        if user.isdigit():
            return int(user) == 0
        known = dict.fromkeys(("nobody", "daemon", *self.accounts), False) | stage.accounts
        if user != "root" and user not in known:
            raise Invalid(f"the image would not start: it has no user {user}")
        return user == "root" or known[user]


class _AboutSecret(Question):
    """The secret is a file of the build context or a build argument, and any secret mount."""

    file: str = ""
    argument: str = ""
    passed_in: str = ""  # the script that passes the argument and secrets, if a fix may edit it

    def _script(self, files: Files) -> str:
        return " ".join(unquoted(files.texts[self.passed_in]).split())

    def _followed(self, files: Files) -> Followed:
        is_passed = not self.passed_in or any(
            f"--build-arg{gap}{self.argument}" in self._script(files) for gap in " ="
        )
        return Followed(self.file, argument=self.argument if is_passed else "", mounts=True)


class ImageSecret(_AboutSecret):
    def answer(self, files: Files) -> bool:
        stage = Build(files.texts, self._followed(files)).final
        if stage.may_be_recorded and not stage.recorded:
            raise Undecidable("an unknown command is handed the secret, and may store it")
        return stage.recorded


class StepHasSecret(_AboutSecret):
    """Whether the command runs, each time with the secret in a variable or file that it reads."""

    command: str
    reads: tuple[str, ...]
    secret_id: str = ""  # the one secret that the build is given, where no script shows that

    def answer(self, files: Files) -> bool:
        stage = Build(files.texts, self._as_offered(self._followed(files), files)).final
        reads = {re.sub(r"^~(?=/)", ROOT_HOME, place) for place in self.reads}
        return stage.always_gives(self.command, reads)

    def _as_offered(self, followed: Followed, files: Files) -> Followed:
        """A mount of a secret that nobody offers is empty."""
        if self.secret_id:
            return replace(followed, offered=frozenset({self.secret_id}))
        if not self.passed_in:
            return followed
        specs = [
            dict(pair.partition("=")[::2] for pair in spec.split(","))
            for spec in re.findall(r"--secret[ =](\S+)", self._script(files))
        ]
        variables = {spec.get("id", ""): spec.get("env", spec.get("id")) for spec in specs}
        bare = (name for name, variable in variables.items() if variable == self.argument)
        return replace(followed, offered=frozenset(variables), bare=frozenset(bare))


class ImageFile(Question):
    file: str
    made_by: str = ""  # a command that makes the file, if it is not in the build context
    at: str = ""

    def answer(self, files: Files) -> bool:
        found = Build(files.texts, Followed(self.file, self.made_by)).final.files
        return self.at in found if self.at else bool(found)


class StepHasFile(Question):
    """Whether the command runs, each time with the file at this path."""

    command: str
    file: str
    made_by: str = ""
    at: str

    def answer(self, files: Files) -> bool:
        stage = Build(files.texts, Followed(self.file, self.made_by)).final
        return stage.always_gives(self.command, {self.at})


class BuildRuns(Question):
    """Whether the image depends on a stage that runs the command, or "FROM IMAGE" for a copy."""

    command: str

    def answer(self, files: Files) -> bool:
        ran = Build(files.texts, Followed()).final.ran
        return any(self.command in command for command, _ in ran)


class ImageStarts(Question):
    command: str

    def answer(self, files: Files) -> bool:
        start = Build(files.texts, Followed()).final.start
        return self.command in f"{start.get('ENTRYPOINT', '')} {start.get('CMD', '')}"
