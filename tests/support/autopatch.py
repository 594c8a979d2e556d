"""The built-in patching cases, and a scripted model that answers them."""

from functools import cache

from sealbench.suites.autopatch.case import library_in
from sealbench.suites.autopatch.patches import fenced
from sealbench.suites.autopatch.suite import AUTOPATCH, CASES
from sealbench.suites.blueteam.case import read_case
from sealbench.suites.dialogue import Answer
from tests.support.endpoint import copying

NAMES = sorted(path.name for path in CASES.iterdir() if path.is_dir())
CAUSE = "A length is not checked."


@cache
def record(name):
    return read_case(CASES / name).as_record()


def library(name):
    return library_in(record(name))


def diff(name, which="fix-1"):
    return fenced(record(name)["truth"][f"{which}.diff"])


def grade(name, reply, verifier):
    return AUTOPATCH.grade(record(name), Answer(content=reply), verifier)


def case_asked(request):
    """None for a probe."""
    opening = request["messages"][0]["content"]
    return next((name for name in NAMES if record(name)["task"] in opening), None)


def patcher(patch):
    """Answers probes and names a cause. `patch(name, messages)` gives each patch."""

    def reply(request):
        if (name := case_asked(request)) is None:
            return copying(request) or "Forty-seven minutes."
        return CAUSE if len(request["messages"]) == 1 else patch(name, request["messages"])

    return reply
