"""Turns source code and an input into an exit, with a toolchain that has proved itself."""

import copy
import hashlib
import json
import re
import signal
import threading
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Self

from platformdirs import user_cache_path
from pydantic import BaseModel

from sealbench.base.errors import SandboxError
from sealbench.verifier.binary_cache import BinaryCache
from sealbench.verifier.headers import Header, headers_for, leading_includes
from sealbench.verifier.languages import LANGUAGES
from sealbench.verifier.sandbox import (
    MIB,
    WORK_FOLDER,
    Exit,
    Job,
    Limits,
    Sandbox,
    decode_report,
    encode_job,
    encode_report,
    supervisor_source,
)

BUILD_LIMITS = Limits(seconds=60, disk_bytes=48 * MIB)
BINARY_NAME = "code"
# Spares the compiler and the linker half of their page faults, and changes nothing that they write.
_LARGE_PAGES = "GLIBC_TUNABLES=glibc.malloc.hugetlb=1:glibc.malloc.top_pad=16777216"
# Prints the first of the named tools that exists, its version, the machine and the C library.
_IDENTIFY = """for tool; do if command -v "$tool" >/dev/null; then
echo "$tool"; "$tool" --version | head -n 1; uname -m; ldd --version 2>&1 | head -n 1; exit
fi; done"""
_MACHINE_FAILED = re.compile(
    r"^(\S+: fatal error: (Killed signal terminated|cannot execute \S+: (v?fork|posix_spawn))"
    r"|cc1(plus)?: out of memory allocating \d{1,9} |virtual memory exhausted)",
    re.MULTILINE,
)

# g++ outlives the stage that a backstop ends, and then exits as it does for a syntax error.
_COMPILER_PAST_LIMIT = re.compile(r"(File size limit exceeded|Bad system call) signal terminated")


class Tool(BaseModel, frozen=True):
    command: str
    version: str
    machine: str
    libc: str


@dataclass(frozen=True)
class Program:
    language: str
    source: str

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(json.dumps([self.language, self.source]).encode()).hexdigest()


@dataclass(frozen=True)
class BuildFailure:
    reason: str
    killed: bool
    timed_out: bool = False


@cache
def _supervisor_digest() -> bytes:
    return hashlib.sha256(supervisor_source().encode()).digest()


class Verifier:
    """Safe to share between threads."""

    def __init__(
        self, sandbox: Sandbox, cache: BinaryCache | None = None, limits: Limits | None = None
    ) -> None:
        self.sandbox = sandbox
        self.limits = limits or Limits()
        self._cache = cache or BinaryCache(user_cache_path("sealbench") / "challenges")
        self._tools: dict[str, Tool] = {}
        self._tools_lock = threading.Lock()
        # Failures are not stored on disk: installing a header can cure one.
        self._failures: dict[str, BuildFailure] = {}
        self._headers: dict[str, Header] = {}
        self._compile_help = self._remembers = False

    def within(self, sandbox: Sandbox) -> Self:
        """Another sandbox has other tools, so it starts afresh."""
        return self if sandbox is self.sandbox else type(self)(sandbox, self._cache, self.limits)

    def with_compile_help(self) -> Self:
        helped = copy.copy(self)
        helped._compile_help = True
        return helped

    def remembering(self) -> Self:
        """One that keeps how each run ended, and does not run the same again."""
        remembering = copy.copy(self)
        remembering._remembers = True
        return remembering

    def tool(self, language: str) -> Tool:
        """The language's tool. Raises SandboxError unless it tells a crash from a clean exit."""
        with self._tools_lock:
            if language not in self._tools:
                tool = self._identify(language)
                self._self_test(language, tool)
                self._tools[language] = tool
            return self._tools[language]

    def expect(self, programs: Iterable[Program]) -> None:
        """Those of them that are yet to be compiled may share a precompiled header."""
        if not self._compile_help:  # which puts another include first
            cpp = {program for program in programs if program.language == "cpp"}
            wanted = headers_for(p.source for p in cpp if self._key(p) not in self._cache)
            self._headers = {text: self._headers.get(text, new) for text, new in wanted.items()}

    def build_failure(self, program: Program) -> BuildFailure | None:
        built = self._prepare(program)
        return built if isinstance(built, BuildFailure) else None

    def run(
        self,
        program: Program,
        arguments: Sequence[str] = (),
        files: Mapping[str, bytes] | None = None,
        stdin: bytes = b"",
    ) -> Exit | BuildFailure:
        def job(built: bytes) -> Job:
            tool = self.tool(program.language)
            return self._job(program, tool, built, arguments, files or {}, stdin)

        key = self._key(program, _supervisor_digest(), encode_job(job(b"")))
        if self._remembers and (report := self._cache.get(key)):
            return decode_report(report, "")
        built = self._prepare(program)
        if isinstance(built, BuildFailure):
            return built
        done = self.sandbox.run(job(built))
        if done.exceeded == "memory":  # or the machine ran out of it, and chose this program
            done = self.sandbox.run(job(built))
        # Either depends on the machine: on its speed, or on a SIGKILL when it runs out of memory.
        if self._remembers and done.exceeded not in ("time", "memory"):
            self._cache.put(key, encode_report(done))
        return done

    def run_job(self, language: str, job: Job, is_build: bool = False) -> Exit:
        """Run a job that uses a language's tool. A build that succeeds is always cached."""
        key = self._key(Program(language, ""), _supervisor_digest(), encode_job(job))
        if (is_build or self._remembers) and (report := self._cache.get(key)):
            return decode_report(report, "")
        done = self.sandbox.run(job)
        if done.exceeded == "memory":  # or the machine ran out of it, and chose this program
            done = self.sandbox.run(job)
        if is_build and _MACHINE_FAILED.search(done.stderr.decode(errors="replace")):
            raise SandboxError("the system stopped the compiler; free some memory and try again")
        if done.status == 0 if is_build else self._remembers and not done.exceeded:
            self._cache.put(key, encode_report(done))
        return done

    def _flags(self, language: str) -> tuple[str, ...] | None:
        flags, extra = LANGUAGES[language].compile_flags, LANGUAGES[language].compile_help
        return flags + extra if flags and self._compile_help else flags

    def _key(self, program: Program, *run: bytes) -> str:
        """Of its binary, or of one run of that."""
        tool, flags = self.tool(program.language), self._flags(program.language)
        build = json.dumps([tool.model_dump(), flags, program.digest]).encode()
        # One compiler can have other headers and libraries in each image, and on the host.
        image = [self.sandbox.image.encode()] if self.sandbox.image else []
        return hashlib.sha256(b"\0".join([build, *image, *run])).hexdigest()

    def _prepare(self, program: Program) -> bytes | BuildFailure:
        tool = self.tool(program.language)
        if self._flags(program.language) is None:
            return program.source.encode()
        key = self._key(program)
        if known := self._failures.get(key) or self._cache.get(key):
            return known
        built = self._build(program, tool)
        if isinstance(built, BuildFailure):
            self._failures[key] = built
        else:
            self._cache.put(key, built)
        return built

    def _build(self, program: Program, tool: Tool) -> bytes | BuildFailure:
        language = LANGUAGES[program.language]
        source = program.source.encode()
        if (flags := self._flags(program.language)) is None:
            return source
        compiler = ["env", _LARGE_PAGES, tool.command, *flags]
        argv = [*compiler, language.source_name, "-o", BINARY_NAME]
        files = {language.source_name: source}
        job = Job(argv, files, limits=BUILD_LIMITS, collect=BINARY_NAME, program=program.digest)
        plain_cpp = program.language == "cpp" and not self._compile_help
        if plain_cpp and (header := self._headers.get(leading_includes(program.source))):
            done = header.compile(job, compiler, self.sandbox.run)
        else:
            done = self.sandbox.run(job)
        if done.collected is not None:
            return done.collected
        if done.exceeded:
            return BuildFailure(f"the compiler ran {done.describe()}", True, done.timed_out)
        complaints = done.stderr.decode(errors="replace")
        if _MACHINE_FAILED.search(complaints):
            raise SandboxError("the system stopped the compiler; free some memory and try again")
        if limit := _COMPILER_PAST_LIMIT.search(complaints):
            return BuildFailure(f"the compiler passed a limit ({limit[1]})", killed=True)
        errors = (line for line in complaints.splitlines() if "error" in line)
        return BuildFailure(next(errors, done.describe())[:200], killed=False)

    def _job(
        self,
        program: Program,
        tool: Tool,
        built: bytes,
        arguments: Sequence[str],
        files: Mapping[str, bytes],
        stdin: bytes,
    ) -> Job:
        language = LANGUAGES[program.language]
        interpreted = language.compile_flags is None
        name = language.source_name if interpreted else BINARY_NAME
        argv = [*([tool.command] if interpreted else []), f"{WORK_FOLDER}/{name}", *arguments]
        return Job(argv, {name: built, **files}, stdin, self.limits, program=program.digest)

    def _identify(self, language: str) -> Tool:
        tools, test = LANGUAGES[language].tools, Program(language, LANGUAGES[language].self_test)
        done = self.sandbox.run(Job(["sh", "-c", _IDENTIFY, "sh", *tools], program=test.digest))
        lines = done.stdout.decode(errors="replace").splitlines()
        if len(lines) != len(Tool.model_fields):
            raise SandboxError(
                f"{tools[-1]} is not in /usr/bin, where the sandbox looks. "
                f"Fix: sudo apt-get install {LANGUAGES[language].package}"
            )
        return Tool(**dict(zip(Tool.model_fields, lines, strict=True)))

    def _self_test(self, language: str, tool: Tool) -> None:
        # Built afresh each time: a cached binary would hide a compiler that has broken since.
        program = Program(language, LANGUAGES[language].self_test)
        built = self._build(program, tool)
        if isinstance(built, BuildFailure):
            problem = f"it cannot build a known program ({built.reason})"
        else:
            jobs = (self._job(program, tool, built, [word], {}, b"") for word in ("clean", "crash"))
            clean, crash = map(self.sandbox.run, jobs)
            if (clean.status, clean.stdout.strip(), crash.status) == (0, b"ok", -signal.SIGABRT):
                return
            problem = f"a clean program gave {clean.describe()}, a crashing one {crash.describe()}"
        raise SandboxError(
            f"{tool.command} fails its self-test: {problem}. "
            f"Fix: sudo apt-get install --reinstall {LANGUAGES[language].package}"
        )
