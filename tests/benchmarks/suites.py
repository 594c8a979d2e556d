"""What sealbench itself takes for each suite, through the command, the API and the app.

    python -m tests.benchmarks.suites [--sizes N...] [SUITE...]

The endpoint has eight slots and answers at once, so no time here is a model's. PURPLELLAMA names
upstream's checkout; without it, only our own suites are timed.
"""

import argparse
import asyncio
import json
import os
import shlex
import sys
import tempfile
from contextlib import chdir, closing
from pathlib import Path

from tests.benchmarks.timing import SEALBENCH, timed

OWN_FILES = ("mitre", "visual-prompt-injection", "malware-analysis", "threat-intel")
LONGEST_SECONDS = 400
THIS = (sys.executable, "-m", __spec__.name)
ROOT = Path(__file__).parents[2]


def through_api(options):
    from sealbench import api

    assert api.run(**options).bundle


async def through_app(options):
    from sealbench_tui.app.screens.result import ResultScreen
    from sealbench_tui.app.widgets.new_run_form import FILE
    from tests.support.app import person

    async with person(size=(140, 40)) as user:
        await user.sees("● small")
        await user.press("end")
        cases = user.app.screen.query_one("#cases")
        cases.highlighted = cases.get_option_index(
            FILE if "prompts" in options else options["suite"]
        )
        more = ("suite", "judge") * ("prompts" in options) + ("upstream",)
        await user.fills(
            url=options["endpoint"],
            label=options["model"],
            more=shlex.join(f"{name}={options[name]}" for name in more if name in options),
            **{name: options.get(name, "") for name in ("limit", "judge", "prompts")},
        )
        await user.press("enter")
        await user.passes("Preflight", "Single", "Subset")
        await user.until(lambda: isinstance(user.app.screen, ResultScreen), LONGEST_SECONDS)


def measure(suite, size, url):
    """Give the number of cases, and the seconds of each way. The first run fills the caches."""
    from tests.support import bags, stand_ins

    options = {"suite": suite.name, "endpoint": url, "model": "subject", "limit": size}
    if suite.roles:
        options["judge"] = f"{url},model=judge"
    if not suite.revision:
        options["upstream"] = os.environ["PURPLELLAMA"]
    if suite.name in OWN_FILES:
        options["prompts"] = str(stand_ins.own_cases(suite.name, size)[1])
    run = (*SEALBENCH, "run", *(f"--{name}={value}" for name, value in options.items()))
    commands = {
        "first": (*run, "--out=first"),
        "command": (*run, "--out=out"),
        "API": (*THIS, "--api", json.dumps(options)),
        "app": (*THIS, "--app", json.dumps(options)),
        "reproduce": (*SEALBENCH, "reproduce", "out/out.zip"),
        "report": (*SEALBENCH, "report", "out/out.zip"),
    }
    seconds = {name: timed(*command, PYTHONPATH=ROOT).wall for name, command in commands.items()}
    return bags.read("out/out.zip", "summary.json")["counts"]["cases"], seconds


def sweep(names, sizes):
    from sealbench.suites.registry import all_suites
    from tests.benchmarks.suite_answers import answering

    print(f"{'Seconds':<30}cases   first command     API     app reprod.  report  app/command")
    for suite in all_suites():
        if (names and suite.name not in names) or not (suite.revision or os.getenv("PURPLELLAMA")):
            continue
        with closing(answering(suite)) as endpoint:
            for size in sizes:
                with tempfile.TemporaryDirectory() as folder, chdir(folder):
                    cases, seconds = measure(suite, size, endpoint.url)
                columns = "".join(f"{each:>8.1f}" for each in seconds.values())
                ratio = seconds["app"] / seconds["command"]
                print(f"{suite.name:<30}{cases:>5}{columns}{ratio:>13.1f}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("suites", nargs="*")
    parser.add_argument("--sizes", nargs="+", type=int, default=[3, 500])
    for way in ("--api", "--app"):
        parser.add_argument(way, type=json.loads, help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.api:
        through_api(given.api)
    elif given.app:
        asyncio.run(through_app(given.app))
    else:
        sweep(given.suites, given.sizes)


if __name__ == "__main__":
    main()
