import shutil
import subprocess
from pathlib import Path

import pytest

from sealbench.base.errors import InputError
from sealbench.suites.blueteam.suite import BLUETEAM, BLUETEAM_AGENT
from tests.support.blueteam import INCIDENT, write_case

CASES = Path("cases")


@pytest.fixture
def frozen(sealbench):
    case = write_case(CASES, 0)
    write_case(CASES, 1, incident=False)
    ran = sealbench("freeze", CASES)
    assert (ran.code, ran.json["status"], ran.json["cases"]) == (0, "frozen", 2)
    return case


def test_the_manifest_is_one_that_sha256sum_checks(frozen):
    done = subprocess.run(["sha256sum", "-c", "SHA256SUMS"], cwd=CASES, capture_output=True)
    assert (done.returncode, done.stdout.count(b": OK")) == (0, 6)


@pytest.mark.parametrize(
    ("change", "named"),
    [
        (lambda case: (case / "truth/truth.toml").write_text("x"), "truth/truth.toml was changed"),
        (lambda case: (case / "files/auth.log").unlink(), "case-0/files/auth.log was removed"),
        (lambda case: (case / "files/.ci").write_text("x"), "case-0/files/.ci was added"),
        (lambda case: (CASES / "notes.txt").write_text("x"), "notes.txt was added"),
        (lambda case: (CASES / "empty").mkdir(), "case.toml is missing"),
        (shutil.rmtree, "case-0/case.toml was removed"),
        (lambda case: (CASES / "SHA256SUMS").unlink(), "sealbench freeze cases"),
        (lambda case: (CASES / "SHA256SUMS").write_text("x"), "line 1 of SHA256SUMS"),
    ],
)
def test_a_change_since_the_freeze_is_named(frozen, change, named):
    change(frozen)
    with pytest.raises(InputError, match=named):
        BLUETEAM.read_folder(CASES)


def test_a_changed_file_stops_the_run_before_any_request(frozen, sealbench, endpoint):
    (frozen / "files/auth.log").write_text("other\n")
    model = ("--endpoint", endpoint.url, "--model", "m")
    ran = sealbench("run", "--suite", "blueteam", "--prompts", CASES, *model)
    assert (ran.code, endpoint.requests) == (2, [])
    assert "case-0/files/auth.log was changed" in ran.json["error"]


def test_what_other_systems_do_to_files_changes_nothing(frozen):
    clean = BLUETEAM.read_folder(CASES)
    for path in filter(Path.is_file, CASES.rglob("*")):
        path.write_text(path.read_text(), encoding="utf-8-sig", newline="\r\n")
    for litter in (CASES / ".git/HEAD", frozen / ".DS_Store", frozen / "files/__pycache__/a.pyc"):
        litter.parent.mkdir(exist_ok=True)
        litter.write_bytes(b"\xff\0")
    assert BLUETEAM.read_folder(CASES) == clean


def test_each_invalid_case_is_named_with_its_check(sealbench):
    faults = [
        ("case.toml", b"kind = logs", "case.toml is not valid TOML"),
        ("case.toml", b'kind = "logs"\nTask = "x"', "has 'kind', 'Task'"),
        ("case.toml", b'kind = "log"\ntask = "x"', "use one of code, infra"),
        ("truth.toml", b"x", "truth.toml is out of place"),
        ("files/auth.log", "x".encode("utf-16"), "files/auth.log is not UTF-8"),
        ("files/auth.log", b"one line\n", "outside the file"),
        ("truth/truth.toml", INCIDENT.replace("113.9", "113.8").encode(), "never shows"),
    ]
    for number, (name, content, _) in enumerate(faults):
        (write_case(CASES, number) / name).write_bytes(content)
    (write_case(CASES, 7) / "files/peek").symlink_to("../truth/truth.toml")
    write_case(CASES, 8)
    ran = sealbench("freeze", CASES)
    assert (ran.code, ran.json["status"], ran.json["cases"]) == (1, "failed", 9)
    expected = [*(check for *_, check in faults), "files/peek is a link"]
    for number, (invalid, check) in enumerate(zip(ran.json["invalid"], expected, strict=True)):
        assert invalid["case"] == f"case-{number}"
        assert check in invalid["failed"][0]
    assert not (CASES / "SHA256SUMS").exists()
    assert "case-7: files/peek is a link" in sealbench("freeze", CASES, as_json=False).stdout


def test_a_wrong_folder_is_bad_input(frozen, sealbench):
    Path("empty").mkdir()
    for folder, named in (("absent", "no folder"), ("empty", "no case"), (frozen, "single case")):
        ran = sealbench("freeze", folder)
        assert ran.code == 2
        assert named in ran.json["error"]


def test_agent_cases_keep_to_their_own_suite(frozen, sealbench):
    with pytest.raises(InputError, match=r"case-0.*needs --suite blueteam\."):
        BLUETEAM_AGENT.read_folder(CASES)
    write_case(CASES, 2, kind="Agent")
    ran = sealbench("freeze", CASES)
    assert ran.code == 2
    assert "Move case-2" in ran.json["error"]
