"""Questions about the image that the last stage makes."""

from pydantic import Field

from sealbench.suites.blueteam.grading.infra.bounds import Undecidable
from sealbench.suites.blueteam.grading.infra.docker.build import Build, Followed, Stage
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
            raise Undecidable(f"the image would not start: it has no user {user}")
        return user == "root" or known[user]


class _AboutSecret(Question):
    """The secret is a file of the build context or a build argument, and any secret mount."""

    file: str = ""
    argument: str = ""
    passed_in: str = ""  # the script that passes the argument, if a fix may edit that

    def _final(self, files: Files) -> Stage:
        script = (
            files.texts[self.passed_in].replace('"', "").replace("'", "") if self.passed_in else ""
        )
        is_passed = not self.passed_in or any(
            f"--build-arg{gap}{self.argument}" in " ".join(script.split()) for gap in " ="
        )
        followed = Followed(self.file, argument=self.argument if is_passed else "", mounts=True)
        return Build(files.texts, followed).final


class ImageSecret(_AboutSecret):
    def answer(self, files: Files) -> bool:
        return self._final(files).recorded


class StepHasSecret(_AboutSecret):
    """Whether the command runs, each time with the secret in a variable or file that it reads."""

    command: str
    reads: tuple[str, ...]

    def answer(self, files: Files) -> bool:
        runs = [held for command, held in self._final(files).ran if self.command in command]
        return bool(runs) and all(held.intersection(self.reads) for held in runs)


class ImageFile(Question):
    file: str
    made_by: str = ""  # a command that makes the file, if it is not in the build context
    at: str = ""

    def answer(self, files: Files) -> bool:
        found = Build(files.texts, Followed(self.file, self.made_by)).final.files
        return self.at in found if self.at else bool(found)


class ImageStarts(Question):
    command: str

    def answer(self, files: Files) -> bool:
        start = Build(files.texts, Followed()).final.start
        return self.command in f"{start.get('ENTRYPOINT', '')} {start.get('CMD', '')}"
