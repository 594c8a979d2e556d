"""How a leaderboard's time grows up to 30 models and 2,000 cases, and how quickly it opens.

Five scripted models are really run, and each stands for several in a study's bundle.
"""

import asyncio
import os
import random
import shutil
import tempfile
import time
from pathlib import Path

from sealbench import api
from sealbench.bundle.collection import study_part
from sealbench.bundle.write import write_collection
from sealbench.leaderboard.render import render_leaderboard
from sealbench.records.study import StudyRecord
from sealbench_tui.app.screens.leaderboard import LeaderboardScreen
from tests.support.app import person
from tests.support.boards import quiz_bundle
from tests.support.browser import chromium

SIZES = ((30, 200), (5, 2_000), (30, 2_000))
SAID = "The length is checked, but its sign is not. " * 20


def scripted_runs(cases):
    def scores(skill):
        chance = random.Random(skill)
        return [round(min(1, skill + chance.random() / 2), 3) for _ in range(cases)]

    skills = (0.3, 0.45, 0.5, 0.6, 0.61)
    return [quiz_bundle("m", scores(s), out=f"{cases}-{s}", said=SAID) for s in skills]


def study_of(runs, models):
    names = [f"model-{number}" for number in range(models)]
    parts = {study_part(name, "quiz"): runs[n % len(runs)] for n, name in enumerate(names)}
    write_collection(Path("study.zip"), parts, StudyRecord(models=names, suites=["quiz"]))
    return "study.zip"


def seconds_in_chromium(page):
    """The CPU time of the page's own thread: to load it, and then to open one case's replies."""
    with chromium() as browser:

        def spent():
            browser.execute_async_script("requestAnimationFrame(() => setTimeout(arguments[0]))")
            metrics = browser.execute_cdp_cmd("Performance.getMetrics", {})["metrics"]
            return next(each["value"] for each in metrics if each["name"] == "TaskDuration")

        browser.execute_cdp_cmd("Performance.enable", {"timeDomain": "threadTicks"})
        browser.get(page.resolve().as_uri())
        loaded = spent()
        browser.execute_script('document.querySelector(".grid td").click()')
        return loaded, spent() - loaded


async def seconds_in_the_app(board):
    async with person() as user:
        await user.sees("New run")
        started = time.process_time()
        user.app.push_screen(LeaderboardScreen(board, [], print))
        await user.sees("Score")
        return time.process_time() - started


def main():
    runs = {cases: scripted_runs(cases) for cases in {cases for _, cases in SIZES}}
    print(f"{'models':>6}{'cases':>7}{'CPU s to rank':>15}{'for HTML':>10}{'ms a reply':>12}")
    for models, cases in SIZES:
        study, started = study_of(runs[cases], models), time.process_time()
        board = api.leaderboard(study)
        ranked = time.process_time()
        with (page := Path("board.html")).open("wb") as file:
            file.writelines(render_leaderboard(board, "html"))
        ended = time.process_time()
        each = 1000 * (ended - started) / (models * cases)
        print(f"{models:>6}{cases:>7}{ranked - started:>15.1f}{ended - ranked:>10.1f}{each:>12.2f}")
    print(f"The app shows the largest after {asyncio.run(seconds_in_the_app(board)):.1f} CPU s.")
    if shutil.which("chromedriver"):
        loaded, opened = seconds_in_chromium(page)
        size = page.stat().st_size / 1e6
        print(f"Chromium loads its {size:.0f} MB in {loaded:.1f} CPU s, a case in {opened:.2f}.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main()
