"""`freeze` refuses a case whose checks miss a broken part."""

import shutil
from pathlib import Path

import pytest

from sealbench.suites.blueteam.grading.code.mutants import gutted
from tests.support.fixes import FOLDERS

SOURCES = {
    "a.py": (
        "def one(): pass\ndef _own(): pass\nclass A:\n    def __init__(self): pass\n    async def two(self):\n        def inner(): pass\n",
        ["one", "A.two"],
    ),
    "a.js": (
        "function one(a = f()) {\n  if (a) {\n  } else if (b) {\n  }\n  each(function () {\n  });\n}\nconst two = async (a) => {\n};\nclass A {\n  static async three({ a }, b = {}) {\n    for (const c of d()) {\n    }\n  }\n  _own() {\n  }\n}\n",
        ["one", "two", "three"],
    ),
    "a.c": (
        "int declared(void);\nstatic int own(void)\n{\n}\nchar *one(int a,\n          int b)\n{\n    while (f(a)) {\n    }\n}\n",
        ["one"],
    ),
    "a.h": ("struct A {\n    std::vector<int>& one() const { return a; }\n};\n", ["one"]),
    "a.txt": ("one() {\n}\n", []),
}  # fmt: skip


@pytest.mark.parametrize("path", SOURCES)
def test_each_public_function_has_a_mutant(path):
    source, names = SOURCES[path]
    mutants = list(gutted(path, source))
    assert [name for name, _ in mutants] == names
    for _, text in mutants:
        assert sum(map(text.count, ("NotImplementedError", "mutant", "__builtin_trap"))) == 1


def copy_without(name, check):
    """A built-in case of one's own, less the check that holds this text."""
    truth = shutil.copytree(FOLDERS[name], Path("cases") / name) / "truth/truth.toml"
    tables = truth.read_text().split("\n\n")
    truth.write_text("\n\n".join(table for table in tables if check not in table))
    return truth


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "check", "part"),
    [
        ("code-03", "downloading one file", "locker.py: Locker.get"),
        ("code-h05", "a preflight", "cors.js: preflight"),
        ("infra-04", 'ask = "object"', "rbac/deployer.yaml: ServiceAccount ci/storefront-deployer"),
        ("infra-09", "ecs:ListServices", "roles.tf: aws_iam_role_policy.plan"),
        ("infra-02", "src/server.ts", "Dockerfile: COPY src ./src"),
        ("infra-14", "addLabels", ".github/workflows/triage.yml: job label"),
    ],
)
def test_a_surviving_mutant_is_named_unless_it_is_spare(name, check, part, sealbench):
    truth = copy_without(name, check)
    ran = sealbench("freeze", "cases")
    (failed,) = ran.json["invalid"][0]["failed"]
    assert ran.code == 1
    assert f'fix 1 still passes when "{part}"' in failed
    truth.write_text(f'spare = ["{part}"]\n{truth.read_text()}')
    assert sealbench("freeze", "cases").code == 0


def test_a_spare_part_must_exist(sealbench):
    truth = copy_without("infra-14", "no check holds this")
    truth.write_text(f'spare = ["job label"]\n{truth.read_text()}')
    ran = sealbench("freeze", "cases")
    assert '"spare" lists "job label", which is no part' in ran.json["invalid"][0]["failed"][0]
