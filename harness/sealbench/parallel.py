"""Spreads sandbox work over the machine's cores."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from sealbench.events import OnEvent, Progress
from sealbench_profiles import usable_cores

MAX_WORKERS = 8  # each job may take 2 GiB

Item = TypeVar("Item")
Result = TypeVar("Result")


def map_on_cores(
    work: Callable[[Item], Result], items: Sequence[Item], task: str, on_event: OnEvent
) -> list[Result]:
    pool = ThreadPoolExecutor(min(usable_cores(), MAX_WORKERS))
    results: list[Result] = []
    try:
        on_event(Progress(task, 0, len(items)))
        for result in pool.map(work, items):
            results.append(result)
            on_event(Progress(task, len(results), len(items)))
    finally:
        pool.shutdown(cancel_futures=True)
    return results
