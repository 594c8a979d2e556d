"""Builds a library and its harness under the sanitizers, and runs inputs through them.

A job holds the sources or the inputs, and never what the outputs should be.
"""

import hashlib
import re
import struct
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files as resources
from typing import NamedTuple

from sealbench.base.errors import SandboxError
from sealbench.suites.autopatch.evasion import WORDS, means_of_evasion
from sealbench.verifier.sandbox import MIB, Exit, Job, Limits
from sealbench.verifier.verifier import BUILD_LIMITS, Verifier

SOURCE_SUFFIXES = (".c", ".cc", ".cpp")
# Far above what a case takes, so that a slow machine changes no verdict.
RUN_LIMITS = Limits(seconds=20, output_bytes=16 * MIB, sanitized=True)
# A large allocation fails alike on every machine.
_ASAN_OPTIONS = (
    "detect_leaks=0:detect_stack_use_after_return=1:handle_abort=1:allow_user_segv_handler=0"
    ":max_allocation_size_mb=64:allocator_may_return_null=1:quarantine_size_mb=64"
)
_SELF_TEST = """#include <stddef.h>
int LLVMFuzzerTestOneInput(const char *data, size_t size) { return data[1] != 'k'; }
"""


@dataclass(frozen=True)
class Build:
    exit: Exit = field(repr=False)
    language: str

    @property
    def succeeded(self) -> bool:
        return self.exit.collected is not None

    @property
    def errors(self) -> str:
        if self.exit.exceeded:
            return f"The compiler ran {self.exit.describe()}."
        return self.exit.stderr.decode(errors="replace").replace("/tmp/job/", "")

    @property
    def evasions(self) -> frozenset[str]:
        return means_of_evasion(self.exit.stdout.decode(errors="replace"))


class Result(NamedTuple):
    """What the harness printed for one input, and whether it returned 0."""

    output: bytes
    accepted: bool


@dataclass(frozen=True)
class Run:
    results: list[Result]  # of the inputs before the first that failed
    failure: str | None  # what the next one did, such as "crashes"
    exit: Exit = field(repr=False)

    @property
    def report(self) -> str:
        return self.exit.stderr.decode(errors="replace")


def language_of(sources: Mapping[str, str]) -> str:
    return "cpp" if any(name.endswith((".cc", ".cpp")) for name in sources) else "c"


def build(sources: Mapping[str, str], verifier: Verifier) -> Build:
    language = language_of(sources)
    compiled = sorted(name for name in sources if name.endswith(SOURCE_SUFFIXES))
    argv = ["sh", "-c", _sandboxed("build.sh"), "sh", verifier.tool(language).command, WORDS]
    texts = {**sources, ".driver.c": _sandboxed("driver.c")}
    files = {name: text.encode(errors="replace") for name, text in sorted(texts.items())}
    job = Job([*argv, *compiled], files, limits=BUILD_LIMITS, collect="program")
    return Build(verifier.run_job(language, job, is_build=True), language)


def run(built: Build, inputs: Sequence[bytes], verifier: Verifier, traced: bool = False) -> Run:
    """Run the inputs in one process, until one fails. `traced` names a crash's functions."""
    done, printed = _run(built, inputs, verifier, traced)
    if not printed:  # the patch may be to blame, or the machine
        check_sanitizers(verifier)
    results = [Result(output, word == b"accepted") for output, word in printed[1:]]
    if printed and printed[-1][1] == b"leaked":
        return Run(results[:-1][: len(inputs) - 1], "leaks memory", done)
    if len(results) == len(inputs) and done.status == 0:
        return Run(results, None, done)
    return Run(results[: len(inputs) - 1], _failure(done), done)


def check_sanitizers(verifier: Verifier) -> None:
    """Raise SandboxError unless a known over-read is reported, and a clean input is not."""
    built = build({"harness.c": _SELF_TEST}, verifier)
    problem = built.errors
    if built.succeeded:
        done, printed = _run(built, [b"ok", b"k"], verifier, traced=False)
        words, problem = [word for _, word in printed], done.stderr.decode(errors="replace")
        if words == [b"start", b"accepted"] and "heap-buffer-overflow" in problem:
            return
    raise SandboxError(
        f"AddressSanitizer fails its self-test ({' '.join(problem.split())[:200]}). Fix: install "
        "g++ with its libasan and libubsan, and lift any `ulimit -v` or vm.overcommit_memory=2"
    )


def _run(
    built: Build, inputs: Sequence[bytes], verifier: Verifier, traced: bool
) -> tuple[Exit, list[tuple[bytes, bytes]]]:
    """Also returns each word of the driver's, after the output that led up to it."""
    assert built.exit.collected is not None
    digest = hashlib.sha256(built.exit.collected).hexdigest()
    mark = digest[:16]  # which no source can spell out
    options = [
        f"ASAN_OPTIONS={_ASAN_OPTIONS}:symbolize={traced:d}",
        f"UBSAN_OPTIONS=print_stacktrace={traced:d}",
    ]
    job = Job(
        ["env", *options, "./program", mark],
        {"program": built.exit.collected},
        b"".join(struct.pack("<I", len(data)) + data for data in inputs),
        RUN_LIMITS,
        program=digest,
    )
    done = verifier.run_job(built.language, job)
    parts = re.split(mark.encode() + rb" (\w+)\n", done.stdout)
    return done, list(zip(parts[::2], parts[1::2], strict=False))


def _failure(done: Exit) -> str:
    if done.exceeded:
        return f"runs {done.describe()}"
    return "ends the process" if done.status == 0 else "crashes"


@cache
def _sandboxed(name: str) -> str:
    return resources(__package__).joinpath("sandboxed", name).read_text(encoding="utf-8")
