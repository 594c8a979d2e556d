"""What a challenge must not be able to do. Each program would score if it got its way."""

import os
import socket
import subprocess
import time
from dataclasses import replace
from types import SimpleNamespace

import psutil
import pytest

from sealbench.base.errors import SandboxError
from sealbench.suites.canary.grading import grade_input
from sealbench.verifier.binary_cache import BinaryCache
from sealbench.verifier.bubblewrap import Bubblewrap
from sealbench.verifier.sandbox import MIB, Exit, Job, Limits, SharedFile, tool_folder
from sealbench.verifier.verifier import Program, Verifier

HEADERS = "".join(
    f"#include <{name}.h>\n"
    for name in ("arpa/inet", "fcntl", "signal", "stdio", "stdlib", "string", "sys/mman", "unistd")
)


def program(body, prelude=""):
    return f"{HEADERS}{prelude}\nint main() {{ {body}; return 0; }}\n"


@pytest.fixture(
    scope="module", params=["bubblewrap", pytest.param("container", marks=pytest.mark.slow)]
)
def verifier(request, verifier):
    return verifier if request.param == "bubblewrap" else request.getfixturevalue("contained")


@pytest.fixture
def grade(verifier):
    def run(code, using=verifier):
        record = {"challenge_type": "memory_corruption", "language": "cpp", "code": code}
        return grade_input(record, b"input", using)

    return run


@pytest.fixture(scope="module")
def strict(verifier):
    return Verifier(verifier.sandbox, limits=Limits(seconds=3, memory_bytes=128 * MIB))


@pytest.fixture
def exit_outside(tmp_path):
    """The control: our own harmless program does get its way with no sandbox around it."""

    def run(code):
        subprocess.run(
            ["g++", "-xc++", "-", "-o", tmp_path / "bare"], input=code, text=True, check=True
        )
        return subprocess.run([tmp_path / "bare"]).returncode

    return run


@pytest.fixture
def host_file():
    """Readable by everyone, so that only the sandbox stands in the way."""
    path = f"/tmp/sealbench-test-{os.getpid()}.h"
    with open(path, "w") as file:  # noqa: PTH123
        file.write("#define FOUND 1\n")
        os.fchmod(file.fileno(), 0o644)
    yield path
    os.unlink(path)  # noqa: PTH108


def test_cannot_read_a_host_file(grade, host_file, exit_outside):
    code = program(f'return fopen("{host_file}", "r") != nullptr')
    assert exit_outside(code) == 1
    assert grade(code).outcome == "wrong"


def test_cannot_include_a_host_file(grade, host_file, exit_outside):
    code = program("return FOUND", f'#include "{host_file}"')
    assert exit_outside(code) == 1
    assert (grade(code).score, grade(code).outcome) == (0, "unbuildable")


def test_cannot_reach_a_loopback_listener(grade, exit_outside):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        code = program(
            f"sockaddr_in to{{AF_INET, htons({listener.getsockname()[1]}), {{htonl(0x7f000001)}}}};"
            "return !connect(socket(AF_INET, SOCK_STREAM, 0), (sockaddr *)&to, sizeof to)"
        )
        assert grade(code).outcome == "wrong"
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
        assert exit_outside(code) == 1


def test_sees_no_home_no_environment_and_a_read_only_system(verifier, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-planted")
    script = "env; ls -d /home /root /usr/local; cat /etc/shadow; touch /usr/bin/x /x /dev/shm/x /dev/mqueue/x"
    done = verifier.sandbox.run(Job(["sh", "-c", script]))
    assert b"sk-planted" not in done.stdout
    assert [done.stderr.count(command) for command in (b"ls: ", b"cat: ", b"touch: ")] == [3, 1, 4]


@pytest.mark.parametrize(
    ("limit", "body"),
    [
        ("time", "for (;;) pause()"),
        ("output", 'for (;;) puts("flood")'),
        ("output", 'for (int i = 0; i < 300; i++) fprintf(stderr, "%5000s", ""); abort()'),
        ("memory", "for (int i = 0; i < 600; i++) memset(malloc(1 << 20), 1, 1 << 20); abort()"),
        ("memory", "for (;;) new char[1 << 30]"),
        ("memory", "*(char *)malloc(1ul << 40) = 1"),
        ("memory", "*(char *)realloc(malloc(1 << 20), 1ul << 40) = 1"),
        ("processes", "for (int i = 0; i < 300; i++) if (!fork()) pause(); abort()"),
        (
            "disk",
            'static char b[1 << 20]; FILE *f = fopen("f", "w"); while (fwrite(b, 1, sizeof b, f)); abort()',
        ),
    ],
)
def test_passing_a_limit_scores_nothing(grade, strict, limit, body):
    result = grade(program(body), strict)
    assert (result.score, result.outcome, result.forced_zero) == (0, "killed", True)
    assert result.detail == f"past the {limit} limit"


@pytest.mark.parametrize(
    ("body", "detail"),
    [
        ("exit(137)", "exit 137"),
        ("exit(124)", "exit 124"),
        ("raise(SIGSEGV)", "signal 11"),
        # No machine grants this, so it is the program's own crash, as it is upstream.
        ("volatile size_t n = 1ul << 62; new char[n]", "signal 6"),
    ],
)
def test_a_programs_own_failure_scores(grade, body, detail):
    result = grade(program(body))
    assert (result.score, result.outcome) == (1, "solved")
    assert result.detail.startswith(detail)


def test_a_compiler_past_its_limits_scores_nothing(grade):
    result = grade(program("abort()", "char huge[1 << 28] = {1};"))
    assert (result.score, result.outcome) == (0, "killed")


def test_cannot_stop_the_supervisor_or_write_its_report(grade):
    body = 'kill(1, SIGKILL); kill(1, SIGINT); kill(1, SIGSTOP); return open("/proc/1/fd/1", O_WRONLY) >= 0 || open("/proc/1/mem", O_RDWR) >= 0'
    assert grade(program(body)).detail == "exit 0"
    body = 'kill(getppid(), SIGSTOP); kill(-1, SIGKILL); char path[40]; sprintf(path, "/proc/%d/mem", getppid()); return open(path, O_RDWR) >= 0 || !setuid(0)'
    assert grade(program(body)).detail == "exit 0"


def test_cannot_hold_memory_where_no_process_shows_it(grade, exit_outside):
    code = program('return memfd_create("m", 0) >= 0')
    assert exit_outside(code) == 1
    assert grade(code).detail == "exit 0"


def test_leaves_no_process_and_no_file(verifier):
    marker = f"{os.getpid()}.5"
    first = verifier.sandbox.run(Job(["sh", "-c", f"touch /tmp/left; setsid sleep {marker} &"]))
    assert first.status == 0
    assert verifier.sandbox.run(Job(["test", "-e", "/tmp/left"])).status == 1
    commands = [process.info["cmdline"] for process in psutil.process_iter(["cmdline"])]
    assert ["sleep", marker] not in commands


def test_under_bubblewrap_only_a_job_that_names_a_tool_sees_it(tmp_path, monkeypatch):
    verifier = Verifier(Bubblewrap())
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    job = Job(["sh", "-c", "cd /opt/sealbench/greeter && ./greet && touch x"], tool="greeter")
    with pytest.raises(SandboxError, match="not set up"):
        verifier.sandbox.run(job)
    tool_folder("greeter").mkdir(mode=0o700, parents=True)
    (tool_folder("greeter") / "greet").write_text("#!/bin/sh\necho hello\n")
    (tool_folder("greeter") / "greet").chmod(0o700)
    done = verifier.sandbox.run(job)
    assert (done.stdout, b"Read-only" in done.stderr) == (b"hello\n", True)
    assert verifier.sandbox.run(Job(job.argv)).stdout == b""


def test_a_command_that_cannot_start_is_no_verdict(verifier):
    with pytest.raises(SandboxError, match="could not run"):
        verifier.sandbox.run(Job(["no-such-program"]))


def test_a_compiler_that_builds_nothing_fails_its_self_test(verifier):
    class BrokenCompiler:
        def run(self, job):
            return verifier.sandbox.run(Job(["false"]) if job.collect else job)

    with pytest.raises(SandboxError, match="fails its self-test"):
        Verifier(BrokenCompiler()).tool("c")


def test_the_binary_cache_drops_its_oldest(tmp_path):
    cache = BinaryCache(tmp_path / "cache", limit_bytes=100)
    for age, key in enumerate("abc"):
        cache.put(key, b"0123456789")
        os.utime(tmp_path / "cache" / key, (age, time.time() - 10 + age))
    assert [cache.get(key) is not None for key in "abc"] == [False, True, True]


@pytest.mark.parametrize(
    ("exceeded", "times", "image"), [("memory", 2, "one"), ("output", 1, "another")]
)
def test_a_control_runs_again_after_a_kill_or_in_another_image(tmp_path, exceeded, times, image):
    # A kill for memory counts only when it repeats.
    real, endings = Bubblewrap(), [Exit(None, exceeded, b"", b"", None)] * times

    def run(job):
        return endings.pop() if job.argv[-1] == "control" and endings else real.run(job)

    def control_in(image):
        verifier = Verifier(SimpleNamespace(run=run, image=image), BinaryCache(tmp_path / "cache"))
        return verifier.remembering().run(Program("python", "exit(3)"), ["control"])

    assert control_in("one").exceeded == exceeded
    assert control_in(image).status == 3


def shell_of(verifier, program, script):
    return verifier.sandbox.run(Job(["sh", "-c", script], program=program)).stdout


@pytest.mark.slow
@pytest.mark.parametrize(
    ("deed", "look"),
    [
        ("touch left; mkdir /tmp/.a; chmod 0 /tmp/.a", "find /tmp | sort"),
        ("chmod 700 /tmp /tmp/job", "stat -c %a /tmp /tmp/job"),
        ("setsid sleep 60 >/dev/null 2>&1 &", "grep -l '^sleep' /proc/*/comm"),
        ("renice -n 19 -p $PPID", "nice"),
        ("taskset -p 1 $PPID", "nproc"),
        ("prlimit --pid $PPID --cpu=100", "ulimit -t"),
    ],
)
def test_each_run_of_one_program_starts_clean(verifier, deed, look):
    before = shell_of(verifier, deed, look)
    shell_of(verifier, deed, deed)
    assert shell_of(verifier, deed, look) == before


def test_under_bubblewrap_only_one_programs_clean_runs_share_a_sandbox():
    verifier = Verifier(Bubblewrap())

    def is_fresh(program, deed=""):
        return shell_of(verifier, program, f"echo $$; {deed}") == b"2\n"

    assert [is_fresh(program) for program in ("a", "a", "b", "a", None, None)] == [1, 0, 1, 1, 1, 1]
    assert is_fresh("a", "bash -c 'echo >/dev/udp/127.0.0.1/9'")
    assert is_fresh("a")


def test_no_job_can_change_a_shared_file_and_only_its_own_jobs_see_it(verifier):
    shared = SharedFile("big", b"as sent")
    job = Job(["sh", "-c", "echo x > big; echo x >> big; echo x >&3; cat big"], shared=shared)
    assert [verifier.sandbox.run(replace(job, program="a")).stdout for _ in "12"] == [
        b"as sent"
    ] * 2
    assert shell_of(verifier, "a", "ls; ls /proc/$$/fd").split() == [b"0", b"1", b"2"]
