"""A precompiled header saves time, and changes no binary."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sealbench.verifier.binary_cache import BinaryCache
from sealbench.verifier.headers import STANDARD, WORTH_IT, leading_includes
from sealbench.verifier.verifier import Program, Verifier

INCLUDES = "#include <cassert>\n#include <cstdio>\n#include <cstring>\n"
PROGRAMS = [
    Program("cpp", f'{INCLUDES}int main() {{ std::puts("{number}"); assert({number}); }}')
    for number in range(WORTH_IT)
]
LINES = ["#include <map>", "#include <cstdio>", "#include <../x>", '#include "x"', "#define A", ""]


class Watched:
    def __init__(self, sandbox, spoil=False):
        self.sandbox, self.spoil, self.with_header = sandbox, spoil, []
        self.image = sandbox.image

    def run(self, job):
        done = self.sandbox.run(replace(job, argv=[*job.argv, "-H"]) if job.shared else job)
        if not job.shared:
            return done
        self.with_header.append(done)
        return replace(done, collected=b"another binary") if self.spoil else done


def binaries(sandbox, folder, programs, expected=()):
    verifier = Verifier(sandbox, BinaryCache(folder))
    verifier.expect(expected)
    failures = [verifier.build_failure(program) for program in programs]
    return failures, {path.name: path.read_bytes() for path in folder.iterdir()}


@given(st.lists(st.sampled_from(LINES)), st.sampled_from(["\n", "\r\n"]))
def test_a_header_holds_only_the_standard_includes_that_come_first(lines, ending):
    first = []
    for line in filter(None, lines):
        if line.removeprefix("#include <").removesuffix(">") not in STANDARD.split():
            break
        first.append(line)
    header = leading_includes("".join(line + ending for line in lines))
    assert header.splitlines() == list(dict.fromkeys(first))


@pytest.mark.slow
@pytest.mark.parametrize("where", ["verifier", "contained"])
def test_a_header_is_used_and_changes_no_binary_and_no_failure(where, request, tmp_path):
    sandbox = request.getfixturevalue(where).sandbox
    lacking_an_include = Program("cpp", "#include <cassert>\nint main() { puts(0); }")
    programs = [*PROGRAMS[:3], Program("cpp", f"{INCLUDES}broken"), lacking_an_include]
    watched = Watched(sandbox)
    found = binaries(watched, tmp_path / "with", programs, PROGRAMS)
    assert found == binaries(sandbox, tmp_path / "without", programs)
    assert [failure is None for failure in found[0]] == [True, True, True, False, False]
    assert [done.stderr.startswith(b"! ") for done in watched.with_header] == [True] * 4


@pytest.mark.slow
def test_a_header_that_gives_another_binary_is_dropped(verifier, tmp_path):
    watched = Watched(verifier.sandbox, spoil=True)
    found = binaries(watched, tmp_path / "with", PROGRAMS[:2], PROGRAMS)
    assert found == binaries(verifier.sandbox, tmp_path / "without", PROGRAMS[:2])
    assert len(watched.with_header) == 1
