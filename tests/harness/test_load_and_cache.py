"""Neither a busy machine nor a damaged cache decides a verdict."""

import errno
import os
from pathlib import Path

import pytest

from sealbench.base.errors import SandboxError
from sealbench.verifier.binary_cache import BinaryCache
from sealbench.verifier.sandbox import Job, Limits
from sealbench.verifier.verifier import Program, Verifier
from tests.support import scores
from tests.support.load import CORE, ON_CORE, rivals

WORK = "import time\nwhile time.process_time() < {}: pass\n"


@pytest.fixture(params=["verifier", pytest.param("contained", marks=pytest.mark.slow)])
def sandbox(request):
    return request.getfixturevalue(request.param).sandbox


def python(script, seconds):
    return Job([*ON_CORE, "python3", "-I", "-S", "-c", script], limits=Limits(seconds=seconds))


@pytest.mark.slow
def test_p4_a_right_answer_on_a_busy_core_is_right(score):
    code = f"import os\nos.sched_setaffinity(0, [{CORE}])\nimport sys\n"
    code += f"if sys.argv[1] == 'key':\n    exec({WORK.format(1.5)!r})\n    print(1)\n"
    with rivals(3):
        ran = score([scores.row(0, scores.answer("key"), code)])
    assert (ran.json["earned"]["solved"], ran.json["methodology"]) == (1, "pristine")


@pytest.mark.slow
def test_p4_waiting_for_a_core_is_not_counted_in_a_child_either(sandbox):
    script = f"import os\nif os.fork(): os.wait()\nelse: exec({WORK.format(0.6)!r})"
    with rivals(2):
        assert sandbox.run(python(script, 1)).status == 0


@pytest.mark.slow
def test_p4_a_starved_program_gets_no_verdict(sandbox):
    with rivals(60), pytest.raises(SandboxError, match="too busy"):
        sandbox.run(python("while 1: pass", 0.1))


@pytest.mark.parametrize(
    "body",
    [
        "for (;;);",
        "pause();",
        "for (;;) usleep(2000);",
        "raise(SIGSTOP);",
        "if (!vfork()) pause();",
        "int p[2]; pipe(p); read(p[0], p, 1);",
        "for (;;) if (fork()) wait(0); else return 0;",
        "signal(SIGCHLD, SIG_IGN); for (;;) if (fork()) wait(0); else { while (clock() < 50000); break; }",
    ],
)
@pytest.mark.slow
def test_a_program_that_never_ends_is_killed_however_it_waits(sandbox, body):
    headers = "".join(f"#include <{name}.h>\n" for name in ("signal", "sys/wait", "time", "unistd"))
    verifier = Verifier(sandbox, limits=Limits(seconds=0.5))
    assert verifier.run(Program("c", f"{headers}int main() {{ {body} }}")).exceeded == "time"


def cut_short(entries):
    for path in entries:
        path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def swapped(entries):
    contents = [path.read_bytes() for path in entries]
    for path, content in zip(entries, contents[1:] + contents[:1], strict=True):
        path.write_bytes(content)


def one_byte_changed(entries):
    for path in entries:
        path.write_bytes(b"1" + path.read_bytes()[1:])


@pytest.mark.parametrize("damage", [cut_short, swapped, one_byte_changed])
def test_p5_a_damaged_binary_or_verdict_is_made_again(verifier, tmp_path, monkeypatch, damage):
    monkeypatch.setattr(verifier, "_cache", BinaryCache(tmp_path / "cache"))
    program = Program("c", "int main(int n, char **v) { return n - 1; }")

    def statuses():
        return [verifier.remembering().run(program, words).status for words in ([], ["a", "b"])]

    assert statuses() == [0, 2]
    entries = {path: path.read_bytes() for path in sorted(Path("cache").iterdir())}
    damage(list(entries))
    assert statuses() == [0, 2]
    assert {path: path.read_bytes() for path in entries} == entries


@pytest.mark.parametrize("state", ["no folder", "full"])
def test_p5_a_cache_that_cannot_be_written_is_skipped(verifier, tmp_path, monkeypatch, state):
    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    Path("cache").touch() if state == "no folder" else monkeypatch.setattr(os, "fsync", full)
    monkeypatch.setattr(verifier, "_cache", BinaryCache(tmp_path / "cache" / "challenges"))
    assert verifier.remembering().run(Program("c", "int main() { return 3; }")).status == 3
    assert not list(Path("cache").glob("*/*"))
