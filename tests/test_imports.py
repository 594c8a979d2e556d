"""What a command loads. `lint-imports` holds the rules among the packages."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

KEPT = Path(__file__).parent / "fixtures/format-1.zip"
SCRIPT = """
import json, sys
from sealbench_tui.cli import execute
code = execute(sys.argv[1:])
print(json.dumps([code, sorted(sys.modules)]))
"""


def loaded_by(*arguments):
    said = subprocess.check_output([sys.executable, "-c", SCRIPT, *map(str, arguments)], text=True)
    code, modules = json.loads(said.splitlines()[-1])
    assert code == 0
    return set(modules)


def test_help_loads_nothing_heavy():
    assert not loaded_by("run", "--help") & {"httpx", "numpy", "pydantic", "rich", "textual"}


@pytest.mark.slow
def test_headless_commands_leave_the_app_unloaded(endpoint, prompts):
    assert not loaded_by("verify", KEPT) & {"httpx", "numpy", "textual", "sealbench_profiles"}
    model = ["--endpoint", endpoint.url, "--model", "m"]
    assert not {"textual", "ray"} & loaded_by(
        "run", *model, "--prompts", prompts(1), "--out", "out"
    )
    assert "textual" not in loaded_by("reproduce", "out/out.zip")
