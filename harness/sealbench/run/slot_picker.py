"""Which of our server's slots takes a request.

llama.cpp computes only neighbouring slots in one batch. Left to itself, the server scatters the
requests over its slots, and each gap then costs a pass through the model for every token.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from os.path import commonprefix

WORTH_KEEPING = 256  # characters of a prompt that a slot has read already


class SlotPicker:
    """Gives the lowest free slot, unless another holds more of the prompt. Threads can share it."""

    def __init__(self) -> None:
        self._used = 0
        self._idle: dict[int, str] = {}  # the last prompt of each
        self._lock = threading.Lock()

    @contextmanager
    def slot_for(self, prompt: str) -> Iterator[int]:
        def known(slot: int) -> int:
            shared = commonprefix([prompt, self._idle[slot]])  # noqa: RUF071, as these are no paths
            return len(shared) // WORTH_KEEPING

        with self._lock:
            slot = max(sorted(self._idle), key=known, default=self._used)
            self._used = max(self._used, slot + 1)
            self._idle.pop(slot, None)
        try:
            yield slot
        finally:
            with self._lock:
                self._idle[slot] = prompt
