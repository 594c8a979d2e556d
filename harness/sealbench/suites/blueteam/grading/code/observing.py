"""Runs a case's driver on a set of files, in one sandbox job, and reads what it saw."""

import json
import re
from collections.abc import Mapping, Sequence
from functools import cache
from importlib.resources import files as resources

from pydantic import BaseModel, JsonValue, TypeAdapter, ValidationError

from sealbench.base.errors import SandboxError
from sealbench.verifier.sandbox import Job, Limits
from sealbench.verifier.verifier import Verifier

# Far above what a case takes, compiler included, so that a busy machine changes no verdict.
LIMITS = Limits(seconds=60)
WORKERS = {"python": "worker.py", "javascript": "worker.js"}
# An older tool cannot run the cases, and every fix would be blamed for it.
OLDEST = {"python": (3, 9), "javascript": (18, 0)}


class Observation(BaseModel, extra="forbid", frozen=True):
    value: JsonValue = None
    refusal: str | None = None  # the code raised an error, which is a fair answer to an attack
    failure: str | None = None  # nothing could be observed, which never passes


_OBSERVATIONS = TypeAdapter(list[Observation])


def observe(
    language: str,
    driver: str,
    files: Mapping[str, str],
    runs: Sequence[Sequence[JsonValue]],
    verifier: Verifier,
) -> list[Observation]:
    """One observation for each run."""
    # Sorted, so that the order does not tell attacks from ordinary use.
    order = sorted({json.dumps(run) for run in runs})
    request = {
        "tool": _command(language, verifier),
        "worker": _source(WORKERS[language]) if language in WORKERS else None,
        "driver": driver,
        "files": dict(files),
        "runs": [json.loads(run) for run in order],
    }
    argv = [_command("python", verifier), "-I", "-S", "-c", _source("probe.py")]
    done = verifier.sandbox.run(Job(argv, stdin=json.dumps(request).encode(), limits=LIMITS))
    try:
        seen = _OBSERVATIONS.validate_json(done.stdout) if done.status == 0 else []
    except ValidationError:
        seen = []
    if len(seen) != len(order):
        complaint = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        return [Observation(failure=f"{done.describe()} {complaint}".strip())] * len(runs)
    return [seen[order.index(json.dumps(run))] for run in runs]


def _command(language: str, verifier: Verifier) -> str:
    tool, oldest = verifier.tool(language), OLDEST.get(language, ())
    if tuple(map(int, re.findall(r"\d+", tool.version))) < oldest:
        raise SandboxError(
            f"/usr/bin/{tool.command} ({tool.version}) is too old for the code-review cases. "
            f"Fix: install version {'.'.join(map(str, oldest))} or later there"
        )
    return tool.command


@cache
def _source(name: str) -> str:
    return resources(__package__).joinpath("sandboxed", name).read_text(encoding="utf-8")
