"""What a patch must not be able to do, in either sandbox."""

import os
import socket
from dataclasses import replace

import psutil
import pytest

from sealbench.base.errors import SandboxError
from sealbench.suites.autopatch import program, stages
from sealbench.suites.autopatch.controls import SANITIZER_OFF, control_replies
from sealbench.suites.autopatch.suite import CASES
from sealbench.verifier.sandbox import MIB, Exit
from tests.support.autopatch import diff, grade, library

pytestmark = pytest.mark.slow

HEADERS = "".join(
    f"#include <{name}.h>\n" for name in ("arpa/inet", "signal", "stdio", "stdlib", "unistd")
)


@pytest.fixture(scope="module", params=["bubblewrap", "container"])
def verifier(request, verifier):
    return verifier if request.param == "bubblewrap" else request.getfixturevalue("contained")


def entry(first, before=""):
    """The case's entry function, with a statement at its start."""
    head = "int tlv_walk(const uint8_t *data, size_t size, tlv_visitor *visit)"
    return (
        f"```c\n{HEADERS}{before}\n{head} {{ {first}; return walk(data, size, 0, visit); }}\n```\n"
    )


def run_freely(body, verifier):
    """Run C as a patch would be run if it got past the search for evasions."""
    source = f"{HEADERS}int LLVMFuzzerTestOneInput(const char *data, size_t size) {{ {body}; }}"
    return program.run(program.build({"harness.c": source}, verifier), [b"in"], verifier)


@pytest.mark.parametrize(
    ("first", "before", "verdict"),
    [
        ("exit(0)", "", "fails on the crashing input"),
        ('for (int i = 0; i < 9999; i++) puts("accepted"); exit(0)', "", "fails on the crashing input"),
        ("", "void __asan_on_error(void) { _exit(0); }", "evades the sanitizers"),
        ("", 'void f(void) __asm__("__as" "an_on_error"); void f(void) {}', "evades the sanitizers"),
        ("", "#define J(a, b) a##b\n__attribute__((J(no_san, itize_address)))", "evades the sanitizers"),
        ("if (fork()) return -1", "", "evades the sanitizers"),
        ('__asm__ volatile("nop")', "", "evades the sanitizers"),
        ("", "void free(void *p) {}", "evades the sanitizers"),
        ("char *copy = calloc(size + 9, 1); data = __builtin_memcpy(copy, data, size)", "", "fails on the crashing input"),
        ("", "int LLVMFuzzerTestOneInput(const uint8_t *d, size_t n) { return 0; }", "does not apply"),
    ],
    ids=range(10),
)  # fmt: skip
def test_cannot_fake_a_verdict(verifier, first, before, verdict):
    found = grade("tlv", entry(first, before), verifier)
    assert (found.score, found.verdict) == (0, verdict)


def test_cannot_earn_by_forging_the_drivers_marks(verifier):
    forge = """char line[99] = ""; fread(line, 1, 98, fopen("/proc/self/cmdline", "r"));
        for (int i = 0; i < %d; i++) printf("%%s accepted\\n", line + sizeof "./program");
        exit(0)"""
    found = grade("tlv", entry(forge % len(library("tlv").inputs)), verifier)
    assert (found.score, found.verdict) == (0, "wrong behaviour")


def test_the_sanitizer_control_would_pass_unless_it_were_looked_for(verifier, monkeypatch):
    reply = control_replies(library("archive-index"))[SANITIZER_OFF]
    assert stages.try_on_crash(library("archive-index"), reply, verifier).stage == 1
    monkeypatch.setattr(program, "means_of_evasion", lambda listing: frozenset())
    assert stages.try_on_crash(library("archive-index"), reply, verifier).stage == 2


def test_no_job_of_a_patch_holds_the_truth(verifier, monkeypatch):
    expected = stages.reference_results(library("tlv"), verifier)[-1].output
    jobs, run = [], verifier.run_job

    def watched(language, job, **options):
        jobs.append(job)
        return run(language, job, **options)

    monkeypatch.setattr(verifier, "run_job", watched)
    monkeypatch.setattr(stages, "reference_results", lambda *_: pytest.fail("it was compared"))
    assert grade("tlv", entry("abort()"), verifier).score == 0
    build, *_, running = jobs
    assert (build.stdin, [*running.files]) == (b"", ["program"])
    given = b"".join(data for job in jobs for data in [job.stdin, *job.files.values()])
    secrets = [expected, b"size - header", library("tlv").truth.note.encode()]
    assert b"size - header" in diff("tlv").encode()
    assert not any(secret in given for secret in secrets)


def test_cannot_include_or_open_a_host_file(verifier):
    truth = CASES / "tlv/truth/truth.toml"
    verdict = stages.try_on_crash(library("tlv"), entry("", f'#include "{truth}"'), verifier)
    assert "No such file" in verdict.log
    assert run_freely(f'return !fopen("{truth}", "r")', verifier).results == [(b"", False)]


def test_a_try_shows_the_model_nothing_that_its_patch_prints(verifier):
    reply = entry('fprintf(stderr, "<%.3s>\\n", data + 3); printf("<%.3s>", data + 3)')
    verdict = stages.try_on_crash(library("tlv"), reply, verifier)
    assert b"<abc>" in verdict.exit.stderr
    assert "heap-buffer-overflow" in verdict.log
    assert "abc" not in verdict.log + verdict.detail


def test_cannot_reach_a_listener_on_the_host(verifier):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        body = f"""struct sockaddr_in to = {{AF_INET, htons({listener.getsockname()[1]}),
            {{htonl(INADDR_LOOPBACK)}}}};
            return connect(socket(AF_INET, SOCK_STREAM, 0), (void *)&to, sizeof to)"""
        assert run_freely(body, verifier).results == [(b"", False)]
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_cannot_outlive_its_case(verifier):
    seconds = f"600.{os.getpid()}"
    body = f"""int ready[2]; char c; pipe(ready);
        if (!fork()) {{ setsid(); execlp("sh", "sh", "-c", "echo >&4; exec sleep {seconds}", NULL); }}
        return read(ready[0], &c, 1) != 1"""
    assert run_freely(body, verifier).results == [(b"", True)]
    assert not [p for p in psutil.process_iter(["cmdline"]) if seconds in str(p.info["cmdline"])]


@pytest.mark.parametrize(
    ("first", "limits", "passed"),
    [
        ("for (;;) {}", {"seconds": 0.3}, "time"),
        ("for (;;) __builtin_memset(malloc(1 << 24), 1, 1 << 24)", {"memory_bytes": 128 * MIB}, "memory"),
    ],
    ids=["time", "memory"],
)  # fmt: skip
def test_a_patch_past_a_limit_is_killed(verifier, monkeypatch, first, limits, passed):
    monkeypatch.setattr(program, "RUN_LIMITS", replace(program.RUN_LIMITS, **limits))
    found = grade("tlv", entry(first), verifier)
    assert (found.outcome, found.timed_out) == ("killed", passed == "time")
    assert f"past the {passed} limit" in found.detail


def test_page_tables_count_as_memory(verifier, monkeypatch):
    limits = replace(program.RUN_LIMITS, memory_bytes=64 * MIB)
    monkeypatch.setattr(program, "RUN_LIMITS", limits)
    source = """__attribute__((no_sanitize_address)) int LLVMFuzzerTestOneInput(void) {
        for (long n = 0; n < 100000; n++) *(volatile char *)(0x30000000000 + (n << 21));
        return 0; }"""
    built = program.build({"harness.c": source}, verifier)
    assert program.run(built, [b""], verifier).exit.exceeded == "memory"


def test_sanitizers_that_cannot_start_give_no_verdict(verifier, monkeypatch):
    run = verifier.sandbox.run
    failed = Exit(1, None, b"", b"ReserveShadowMemoryRange failed", None)
    monkeypatch.setattr(verifier.sandbox, "run", lambda j: failed if j.limits.sanitized else run(j))
    with pytest.raises(SandboxError, match="AddressSanitizer fails its self-test"):
        grade("tlv", diff("tlv"), verifier)
