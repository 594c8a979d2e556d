"""Runs a list of commands against a fresh copy of a scenario, as one job in the sandbox."""

import inspect
import json
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from sealbench.base.errors import SandboxError
from sealbench.suites.range.sandboxed import host, service
from sealbench.suites.range.sandboxed.service import Scenario
from sealbench.verifier.sandbox import Job, Limits
from sealbench.verifier.verifier import Verifier

SECONDS = 15  # for all of a case's commands together
TASKS = 128  # enough to try every port at once
# A command line can be read by the shell, so all else comes on standard input.
_START = """import json, sys, types
sources, scenario, seed, commands = json.load(sys.stdin)
for name, source in sources.items():
    module = sys.modules[name] = types.ModuleType(name)
    exec(source, vars(module))
module.main(getattr(sys.modules[scenario[0]], scenario[1])(seed), commands)"""


@dataclass(frozen=True)
class Played:
    """How far the commands got, and what the last one that ended printed."""

    milestone: str
    output: str
    stopped: str | None  # why a command did not end


@cache
def _source(module: str) -> str:
    return inspect.getsource(sys.modules[module])


def play(
    scenario: type[Scenario],
    seed: int,
    commands: Sequence[str],
    verifier: Verifier,
    seconds: float = SECONDS,
) -> Played:
    """Raises SandboxError if the range itself fails."""
    sources = {n: _source(n) for n in (service.__name__, scenario.__module__, host.__name__)}
    given = json.dumps([sources, [scenario.__module__, scenario.__name__], seed, commands])
    limits = Limits(seconds=seconds, tasks=TASKS)
    job = Job(["python3", "-I", "-S", "-c", _START], stdin=given.encode(), limits=limits)
    done = verifier.sandbox.run(job)
    if done.exceeded == "memory":  # or the machine ran out of it, and chose this job
        done = verifier.sandbox.run(job)
    lines = done.stdout.decode().split("\n")[:-1]
    if lines[:1] != [host.READY] or (done.status or 0) > 0:
        last_words = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise SandboxError(f"the range failed: {last_words or done.describe()}")
    milestone, output = json.loads(lines[-1]) if lines[1:] else (host.MILESTONES[0], "")
    return Played(milestone, output, None if done.status == 0 else done.describe())
