"""Studies of scripted models, on a few log-triage cases that need no sandbox."""

import json
from pathlib import Path

from sealbench.suites.blueteam.case import read_case
from tests.support.blueteam import NOTHING, RIGHT, write_case
from tests.support.endpoint import Http

QUIET_CASE = 3  # the one with no incident
BEST = {0: RIGHT, 1: RIGHT, 2: RIGHT, QUIET_CASE: NOTHING}
ANSWERS = {
    "best": BEST,
    "close": BEST | {2: NOTHING},
    "jumpy": BEST | {QUIET_CASE: RIGHT},
    "idle": dict.fromkeys(BEST, NOTHING),
}
FINALS = """
[[suites]]
name = "blueteam-holdout"
prompts = "holdout.json"
finalists_only = true

[finalists]
within = 0.25
max_false_alarms = 0.5
"""


def write_cases(file, numbers=range(4), quiet=(QUIET_CASE,)):
    folders = [write_case("cases", n, incident=n not in quiet) for n in numbers]
    Path(file).write_text(json.dumps([read_case(folder).as_record() for folder in folders]))


def answer(number, request):
    if request["model"] not in ANSWERS:
        return Http(400, {"error": "no such model"})
    return ANSWERS[request["model"]].get(number, RIGHT)


def write_study(endpoint, models=("best", "idle"), suite="", more=""):
    """Each model answers as its name says. `suite` is added to the first suite's table."""
    endpoint.on_case = answer
    write_cases("main.json")
    write_cases("holdout.json", numbers=[10])
    tables = [f'[models.{m}]\nendpoint = "{endpoint.url}"\nmodel = "{m}"\n' for m in models]
    first = f'[[suites]]\nname = "blueteam"\nprompts = "main.json"\n{suite}\n'
    Path("study.toml").write_text("\n".join([first, *tables, more]))
    return "study.toml"


def rows_of(ran):
    return [
        (row["suite"], row["model"], row["status"], row["earned"] and row["earned"]["score"])
        for row in ran.json["leaderboard"]
    ]
