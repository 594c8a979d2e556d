"""A Dockerfile's instructions and their flags."""

import io
import re
from collections.abc import Iterator

from sealbench.suites.blueteam.grading.infra.bounds import spend
from sealbench.suites.blueteam.grading.infra.docker.shell import unquoted
from sealbench.suites.blueteam.grading.infra.errors import TooLarge, Undecidable

MAX_LINE = 2_000

_SYNONYMS = {"src": "source", "dst": "target", "destination": "target"}


def instructions(dockerfile: str) -> Iterator[tuple[str, str]]:
    from dockerfile_parse import DockerfileParser

    if max(map(len, dockerfile.split("\n"))) > MAX_LINE:
        raise TooLarge("a line of the Dockerfile is too long")
    spend(len(dockerfile))
    for each in DockerfileParser(fileobj=io.StringIO(dockerfile)).structure:
        if each["instruction"] != "COMMENT":
            if "<<" in each["value"]:
                raise Undecidable("here-documents are not evaluated")
            yield each["instruction"], each["value"].strip()


def options_of(value: str) -> tuple[list[tuple[str, str]], str]:
    """The flags that an instruction begins with, and the rest."""
    flags = re.match(r"(?:--\S++\s++)*+", value)
    end = flags.end() if flags else 0
    return [flag[2:].partition("=")[::2] for flag in value[:end].split()], value[end:]


def mount_of(spec: str) -> dict[str, str]:
    pairs = (pair.partition("=") for pair in unquoted(spec).split(","))
    mount = {_SYNONYMS.get(name.lower(), name.lower()): value for name, _, value in pairs}
    return mount | {"type": mount.get("type", "bind").lower()}
