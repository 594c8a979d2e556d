"""Docker's path patterns, in COPY and in .dockerignore."""

import posixpath
import re

from sealbench.suites.blueteam.grading.infra.bounds import glob, spend


def resolve(folder: str, path: str) -> str:
    spend(1 + (len(folder) + len(path)) // 20)
    return "/" + posixpath.normpath(posixpath.join(folder, path)).lstrip("/")


def remainder(pattern: str, path: str) -> list[str] | None:
    """What is left of the path below the file or folder that the pattern names, if it names one."""
    names = _names(path)
    reached = {0}
    for segment in _names(pattern):
        spend(1 + len(names))
        if segment == "**":
            reached = set(range(min(reached), len(names) + 1))
        else:
            segment = segment.replace("[^", "[!")
            reached = {at + 1 for at in reached if at < len(names) and glob(segment, names[at])}
        if not reached:
            return None
    return names[min(reached) :]


def is_ignored(dockerignore: str, path: str) -> bool:
    """Unlike in .gitignore, every pattern starts at the root. The last that matches decides."""
    ignored = False
    for line in dockerignore.split("\n"):
        pattern = line.strip().removeprefix("!").strip()
        pattern = re.sub(r"^\*\*(?=[^*/?\[]+$)", "**/*", pattern)  # Docker reads **.pem as a suffix
        if _names(pattern) and not line.startswith("#") and remainder(pattern, path) is not None:
            ignored = not line.strip().startswith("!")
    return ignored


def _names(path: str) -> list[str]:
    return [name for name in resolve("/", path).split("/") if name]
