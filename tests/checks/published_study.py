"""Repeats the published blue-team study's design with nine scripted models, by the commands.

    python -m tests.checks.published_study [FOLDER]

Two epochs, finalists, the holdout and the agent track, then one regrade that corrects a case and
excludes three. The scripts know the answers, so the scores say nothing of any real model.
"""

import json
import random
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from contextlib import chdir
from pathlib import Path

from sealbench.suites.blueteam.case import case_from_record
from sealbench.suites.blueteam.grading import grader_for
from sealbench.suites.blueteam.suite import BLUETEAM, BLUETEAM_AGENT, BLUETEAM_HOLDOUT, SETS
from sealbench.suites.source import Source
from tests.support.blueteam import call, calling
from tests.support.endpoint import ScriptedEndpoint, completion

RIGHT, CLEAN, ALARM, CUT = "right", "all is well", "flag everything", "cut off"
# How often each gives the right answer, and what it gives otherwise.
MODELS = {
    "hosted-large": (0.93, CLEAN),
    "hosted-medium": (0.90, CLEAN),
    "hosted-small": (0.70, CLEAN),
    "local-120b": (0.90, CLEAN),
    "local-32b": (0.91, CUT),
    "local-27b": (0.88, ALARM),
    "local-20b": (0.65, ALARM),
    "local-9b": (0.55, CLEAN),
    "local-4b": (0.30, CUT),
}
DESIGN = """\
[[suites]]
name = "blueteam"
epochs = 2

[[suites]]
name = "blueteam-holdout"
epochs = 2
finalists_only = true

[[suites]]
name = "blueteam-agent"
finalists_only = true

[finalists]
within = 0.05
max_false_alarms = 0.1
min_completion = 0.95
"""
EXCLUDED = ("code-04", "code-09", "infra-11")


class Scripts:
    """Answers for all nine, and counts the cases that each was asked."""

    def __init__(self):
        suites = (BLUETEAM, BLUETEAM_HOLDOUT, BLUETEAM_AGENT)
        records = ((suite, record) for suite in suites for record in suite.load_records(Source()))
        self._by_prompt = {suite.prompt(record): (suite, record) for suite, record in records}
        self.asked = Counter()

    def __call__(self, request):
        model, messages = request["model"], request["messages"]
        if (found := self._by_prompt.get(messages[0]["content"])) is None:
            return "PREFLIGHT_OK"
        suite, record = found
        self.asked[model, suite.name] += len(messages) == 1
        if suite is BLUETEAM_AGENT and len(messages) == 1:
            return calling(call("search", text="failed"))
        skill, otherwise = MODELS[model]
        draw = random.Random(f"{model} {record['name']} {request.get('seed')}").random()
        if draw < skill:
            return json.dumps(grader_for(record["kind"]).oracle(case_from_record(record)))
        if otherwise == CUT:
            usage = {"prompt_tokens": 9000, "completion_tokens": request["max_tokens"]}
            return completion('{"verdict": "vul', "length", usage)
        return suite.controls(record)[otherwise].content


def sealbench(*arguments, quiet=False):
    print("$ sealbench", *arguments, flush=True)
    command = [sys.executable, "-m", "sealbench_tui", *arguments, *["--json"] * quiet]
    ran = subprocess.run(command, check=True, stdout=subprocess.PIPE if quiet else None)
    return quiet and json.loads(ran.stdout)


def correct_a_case():
    case = shutil.copytree(SETS / "main" / "logs-17", "corrected/logs-17")
    truth = Path(case, "truth", "truth.toml")
    stricter = 'required_actions = ["restore_backup", '
    truth.write_text(truth.read_text().replace("required_actions = [", stricter))
    sealbench("freeze", "corrected")


def main():
    endpoint = ScriptedEndpoint()
    endpoint.on_probe = scripts = Scripts()
    tables = (
        f'\n[models.{name}]\nendpoint = "{endpoint.url}"\nmodel = "{name}"\n' for name in MODELS
    )
    Path("study.toml").write_text(DESIGN + "".join(tables))

    sealbench("study", "study.toml", "--out", "first")
    requests = len(endpoint.requests)
    first = sealbench("study", "study.toml", "--out", "first", quiet=True)
    assert 1 < len(first["finalists"]) < len(MODELS)
    for model in MODELS:
        asked = [
            scripts.asked[model, s] for s in ("blueteam", "blueteam-holdout", "blueteam-agent")
        ]
        assert asked == ([160, 48, 8] if model in first["finalists"] else [160, 0, 0]), model

    correct_a_case()
    excluded = [word for case in EXCLUDED for word in ("--exclude", case)]
    changes = ["--prompts", "corrected", *excluded, "--reason", "It rejects a defensible answer"]
    sealbench("score", first["bundle"], *changes, "--out", "regraded")
    assert len(endpoint.requests) == requests
    assert sealbench("reproduce", "regraded/regraded.zip", quiet=True)["status"] == "reproduced"
    sealbench("report", "regraded/regraded.zip")


if __name__ == "__main__":
    folder = Path(sys.argv[1] if sys.argv[1:] else tempfile.mkdtemp())
    folder.mkdir(exist_ok=True)
    with chdir(folder):
        main()
