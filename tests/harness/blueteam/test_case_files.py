"""Case folders as editors, downloads and other systems leave them."""

import hashlib
import subprocess
from pathlib import Path

import pytest

from sealbench.base.errors import InputError
from sealbench.suites.blueteam.prompts.tools import run_tool
from sealbench.suites.blueteam.suite import BLUETEAM
from sealbench.suites.dialogue import Answer
from tests.support.blueteam import ATTACK, NOISE, RIGHT, write_case

CASES = Path("cases")
LEFTOVERS = [
    *("auth.log~", "auth.log:Zone.Identifier", "auth.log\uf03aZone.Identifier", "._auth.log"),
    *(".env", ".env.local", ".auth.log.swp", "#auth.log#", "auth.log.ORIG", ".idea/a.xml"),
]


def freeze_as_before():
    """With every file listed, and every CR read as a line's end."""
    texts = {p.relative_to(CASES): p.read_text() for p in CASES.rglob("*") if p.is_file()}
    lines = [f"{hashlib.sha256(text.encode()).hexdigest()}  {p}\n" for p, text in texts.items()]
    (CASES / "SHA256SUMS").write_text("".join(lines))


def test_l2_leftovers_are_neither_shown_nor_sealed(sealbench):
    case = write_case(CASES, 0)
    for path in (case / part / name for part in ("", "files", "truth") for name in LEFTOVERS):
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(b"PRIVATE\xff")
    (case / "files/.#auth.log").symlink_to("ana@web1.4242")
    (CASES / "__MACOSX").mkdir()
    for own in (".dockerignore", ".env.example"):
        (case / "files" / own).write_text("x\n")
    ran = sealbench("freeze", CASES)
    shown = [".dockerignore", ".env.example", "auth.log"]
    assert ran.json["shown"] == [f"case-0/files/{name}" for name in shown]
    assert len(ran.json["skipped"]) == 3 * len(LEFTOVERS) + 1
    (record,) = BLUETEAM.read_folder(CASES)
    assert ([*record["files"]], [*record["truth"]]) == (shown, ["truth.toml"])
    said = sealbench("freeze", CASES, as_json=False).stdout
    assert said.index("files/auth.log\n") < said.index("Skipped") < said.index("files/auth.log~")


def test_l2_a_leftover_that_was_frozen_is_skipped_too():
    (write_case(CASES, 0) / "files/.env").write_text("PRIVATE")
    freeze_as_before()
    assert "PRIVATE" not in str(BLUETEAM.read_folder(CASES))


@pytest.mark.parametrize("frozen_before", [False, True])
@pytest.mark.parametrize(
    ("old", "new"), [(" finished", "\rfinished"), ("\n", "\r\r\n"), (" job", "\f\x85\u2028\rjob")]
)
def test_m1_lines_are_numbered_as_grep_numbers_them(old, new, frozen_before, sealbench):
    log = write_case(CASES, 0) / "files/auth.log"
    log.write_bytes((NOISE + ATTACK).replace(old, new).encode())
    assert subprocess.check_output(["grep", "-an", "Failed", log]).startswith(b"31:")
    if frozen_before:
        freeze_as_before()
    else:
        assert sealbench("freeze", CASES).code == 0
    (record,) = BLUETEAM.read_folder(CASES)
    line = "31| 09:31 web1 sshd: Failed password for deploy from 203.0.113.9"
    assert f"\n{line}\n" in BLUETEAM.prompt(record)
    assert "\r" not in BLUETEAM.prompt(record)
    assert run_tool(record["files"], "search", {"text": "failed"}, 200).endswith(line)
    assert BLUETEAM.grade(record, Answer(content=RIGHT), None).score == 1


def test_m1_a_cr_that_becomes_a_line_end_is_a_change(sealbench):
    log = write_case(CASES, 0) / "files/auth.log"
    log.write_bytes(f"{NOISE}{ATTACK}a\rb\n".encode())
    assert sealbench("freeze", CASES).code == 0
    log.write_bytes(f"{NOISE}{ATTACK}a\nb\n".encode())
    with pytest.raises(InputError, match=r"auth\.log was changed"):
        BLUETEAM.read_folder(CASES)
