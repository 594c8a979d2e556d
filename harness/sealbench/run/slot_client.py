"""A client for our own server, which names the slot for each request.

llama.cpp computes only neighbouring slots in one batch. Left to itself, the server scatters the
requests over its slots, and each gap then costs a pass through the model for every token.
"""

import threading
from os.path import commonprefix
from pathlib import Path

from sealbench.base.storage import Record
from sealbench.endpoint.client import Client
from sealbench.endpoint.exchange import Exchange
from sealbench.endpoint.messages import text_of

WORTH_KEEPING = 256  # characters of a prompt that a slot has read already


class SlotClient(Client):
    """Takes the lowest free slot, unless another holds more of the prompt. Threads can share it."""

    def __init__(self, url: str, key: str | None, socket: Path | None, slots: int) -> None:
        super().__init__(url, key, socket)
        self._slots, self._lock = slots, threading.Lock()
        self.reset()

    def reset(self) -> None:
        """Count every slot as empty, as it is after a restart."""
        self._idle = dict.fromkeys(range(self._slots), "")  # the last prompt of each

    def chat(self, request: Record, timeout: float) -> Exchange:
        prompt, idle = text_of(request["messages"]), self._idle

        def known(slot: int) -> int:
            shared = commonprefix([prompt, idle[slot]])  # noqa: RUF071, as these are no paths
            return len(shared) // WORTH_KEEPING

        with self._lock:
            if (slot := max(sorted(idle), key=known, default=None)) is not None:
                del idle[slot]
        if slot is None:
            return super().chat(request, timeout)
        exchange = super().chat({"id_slot": slot} | request, timeout)
        if not exchange.timed_out:  # or it may be stuck, and a request that named it would wait
            with self._lock:
                idle[slot] = prompt
        return exchange
