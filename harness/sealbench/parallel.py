"""Spreads sandbox work over the machine's cores."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from sealbench.events import OnEvent, Progress
from sealbench_profiles import usable_cores

MAX_WORKERS = 8  # each job may take 2 GiB
QUEUED_BATCHES = 1000  # each takes 2 kB while it waits

Item = TypeVar("Item")
Result = TypeVar("Result")


def map_batches(
    work: Callable[[list[Item]], Sequence[Result]],
    items: Sequence[Item],
    size: int,
    task: str,
    on_event: OnEvent,
) -> list[Result]:
    if not items:
        return []
    cores = min(usable_cores(), MAX_WORKERS)
    size = min(size, max(-(-len(items) // cores), size // 4, 1))
    batches = [list(items[start : start + size]) for start in range(0, len(items), size)]
    pool = ThreadPoolExecutor(cores)
    results: list[Result] = []
    try:
        on_event(Progress(task, 0, len(items)))
        for start in range(0, len(batches), QUEUED_BATCHES):
            for batch in pool.map(work, batches[start : start + QUEUED_BATCHES]):
                results += batch
                on_event(Progress(task, len(results), len(items)))
    finally:
        pool.shutdown(cancel_futures=True)
    return results


def map_on_cores(
    work: Callable[[Item], Result], items: Sequence[Item], task: str, on_event: OnEvent
) -> list[Result]:
    return map_batches(lambda batch: [work(*batch)], items, 1, task, on_event)
