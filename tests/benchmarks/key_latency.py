"""How long the app takes to answer a key, with 10,000 cases loaded and with a 1 MB reply open.

Run it with `make bench`. A key's time runs from the event to the end of the next repaint.
"""

import asyncio
import statistics
import time
from dataclasses import replace
from pathlib import Path

from textual import events

from sealbench.report.view import ResultView
from sealbench.results.consistency import read_result
from sealbench_tui.app.screens.result import ResultScreen
from tests.support.app import person

BUNDLE = Path(__file__).parents[1] / "fixtures" / "format-1.zip"
REPLY = ("A thought, with 漢字, [markup] and \x1b[2J. " * 30 + "\n") * 800 + "A" * 100_000
TABLE_KEYS = ["down", "pagedown", "end", "pageup", "home"] * 6
FILTER_KEYS = [*"wrong", *["backspace"] * 5] * 3
TEXT_KEYS = ["down", "pagedown", "end", "pageup", "home", "w"] * 5
CASE_KEYS = ["n", "p"] * 15


async def milliseconds(app, key):
    """Pilot's own press waits for the CPU to idle, which would measure something else."""
    painted, display = asyncio.Event(), app._display
    app._display = lambda *frame: (display(*frame), painted.set())
    began = time.perf_counter()
    app.post_message(events.Key(key, key if len(key) == 1 else None))
    await asyncio.sleep(0)
    for _ in range(2):  # the key, then whatever it has posted in turn
        done = asyncio.Event()
        (app.focused or app.screen).call_later(app.call_later, done.set)
        await done.wait()
    painted.clear()
    app.screen.refresh()
    await painted.wait()
    app._display = display
    return 1000 * (time.perf_counter() - began)


async def measure(cases, reply):
    result, bundle_id = read_result(BUNDLE)
    view = ResultView(result)
    view.cases = [replace(view.cases[n % 12], case=n) for n in range(cases)]
    view.cases[:2] = [replace(case, reply=reply) for case in view.cases[:2]]
    times = {}
    async with person(size=(140, 40)) as user:
        await user.app.push_screen(ResultScreen(BUNDLE, result, bundle_id, view, ""))
        for name, setup, keys in (
            ("moving in the table", ["3"], TABLE_KEYS),
            ("typing a filter", ["slash"], FILTER_KEYS),
            ("opening another reply", ["enter", "home", "enter"], CASE_KEYS),
            ("scrolling and widening it", [], TEXT_KEYS),
        ):
            await user.press(*setup)
            times[name] = [await milliseconds(user.app, key) for key in keys]
    return times


async def main():
    small, large = await measure(12, "short"), await measure(10_000, REPLY)
    print(f"{'Keys, in ms':<28}{'12 cases':>10}{'10,000 and 1 MB':>17}{'ratio':>7}{'slowest':>9}")
    for name, times in large.items():
        base, median = statistics.median(small[name]), statistics.median(times)
        print(f"{name:<28}{base:>10.0f}{median:>17.0f}{median / base:>7.1f}{max(times):>9.0f}")


if __name__ == "__main__":
    asyncio.run(main())
