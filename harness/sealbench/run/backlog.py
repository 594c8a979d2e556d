"""The order in which samples are asked: long prompts first, and a shared start read only once."""

from collections import OrderedDict, defaultdict, deque
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from sealbench.endpoint.messages import text_of
from sealbench.suites.cases import Cases, SampleId

SHARED_CHARACTERS = 2000


class Shape(NamedTuple):
    size: int = 0  # prompts within a factor of two have the same
    start: int | None = None  # equal for long prompts that begin alike


def shapes_of(cases: Cases, ids: Sequence[SampleId]) -> dict[int, Shape]:
    """Give the shape of each record's first prompt."""
    records = (each.record for each in ids if not each.epoch)
    shapes = {}
    for record, turn in zip(records, cases.first_turns(ids), strict=True):
        # Nearly all prompts of a suite share their system message, and the server keeps that.
        start = text_of(turn.messages[-1:])[:SHARED_CHARACTERS]
        shared = hash(start) if len(start) == SHARED_CHARACTERS else None
        shapes[record] = Shape(len(text_of(turn.messages)).bit_length(), shared)
    return shapes


class Backlog:
    """The samples that wait for a model. Those of one start follow each other through one slot."""

    def __init__(self, ids: Iterable[SampleId] = (), shapes: Mapping[int, Shape] = {}) -> None:
        self._shapes = shapes
        self._alike: dict[int | None, deque[SampleId]] = defaultdict(deque)
        leading: list[SampleId] = []
        following: list[SampleId] = []
        for each in ids:
            start = self._start_of(each)
            (following if start is not None and self._alike[start] else leading).append(each)
            if start is not None:
                self._alike[start].append(each)
        self._waiting = OrderedDict.fromkeys(leading + following)

    def __len__(self) -> int:
        return len(self._waiting)

    def take(self) -> SampleId:
        return self._waiting.popitem(last=False)[0]

    def put_first(self, sample_id: SampleId) -> None:
        self._waiting[sample_id] = None
        self._waiting.move_to_end(sample_id, last=False)

    def follow(self, finished: SampleId) -> None:
        """Bring forward one that begins as this did, while its slot still holds that start."""
        alike = self._alike[self._start_of(finished)]
        while alike and alike[0] not in self._waiting:
            alike.popleft()
        if alike:
            self.put_first(alike.popleft())

    def _start_of(self, sample_id: SampleId) -> int | None:
        return self._shapes.get(sample_id.record, Shape()).start
