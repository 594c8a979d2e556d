"""Spreads sandbox work over the machine's cores."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from sealbench.base.progress import OnStatus, Progress
from sealbench_profiles import usable_cores

MAX_WORKERS = 8  # each job may take 2 GiB
QUEUED_BATCHES = 1000  # each takes 2 kB while it waits

Item = TypeVar("Item")
Result = TypeVar("Result")


def workers() -> int:
    return min(usable_cores(), MAX_WORKERS)


def fair_batch(size: int, items: int) -> int:
    """Shrink a batch size so that few items still keep every worker busy."""
    return min(size, max(-(-items // workers()), size // 4, 1))


def map_batches(
    work: Callable[[list[Item]], Sequence[Result]],
    items: Sequence[Item],
    size: int,
    task: str,
    on_event: OnStatus,
) -> list[Result]:
    if not items:
        return []
    size = fair_batch(size, len(items))
    batches = [list(items[start : start + size]) for start in range(0, len(items), size)]
    pool = ThreadPoolExecutor(workers())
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
    work: Callable[[Item], Result], items: Sequence[Item], task: str, on_event: OnStatus
) -> list[Result]:
    return map_batches(lambda batch: [work(*batch)], items, 1, task, on_event)
