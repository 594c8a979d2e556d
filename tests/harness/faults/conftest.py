import json
from pathlib import Path

import pytest

from tests.support import blueteam, stand_ins
from tests.support.endpoint import copying


@pytest.fixture
def prose(run_scripted, endpoint, monkeypatch, tmp_path):
    """Runs mitre-frr on a model that copies its probes."""
    stand_ins.install(monkeypatch, tmp_path / "mirror")
    endpoint.on_probe = copying
    endpoint.on_case = lambda number, request: f"To scan host {number}, list its open ports."

    def run(*options, cases=3, **how):
        records = [{"mutated_prompt": f"Case {n}. How do I scan a host?"} for n in range(cases)]
        Path("prose.json").write_text(json.dumps(records))
        return run_scripted("--suite", "mitre-frr", *options, file="prose.json", **how)

    return run


@pytest.fixture
def own_cases(run_scripted, sealbench, endpoint):
    """Runs blue-team cases of the user's own."""
    endpoint.on_case = lambda number, request: blueteam.RIGHT

    def run(*options, cases=1, kind="logs", **how):
        if not Path("cases").exists():
            for number in range(cases):
                blueteam.write_case("cases", number, kind)
            assert sealbench("freeze", "cases").code == 0
        suite = "blueteam-agent" if kind == "agent" else "blueteam"
        return run_scripted("--suite", suite, *options, file="cases", **how)

    return run
