"""Keeps long replies on disk, so that a run's memory does not grow with its reasoning."""

import contextlib
import json
import os
import tempfile
import threading
import weakref
from abc import ABC, abstractmethod
from functools import cached_property
from typing import IO, Any, Generic, TypeVar

from platformdirs import user_cache_path

SHORTEST_SPOOLED = 2048

Value = TypeVar("Value")


class Spool:
    """A file with no name, which lasts as long as anything in it is referred to."""

    def __init__(self) -> None:
        self._lock = threading.Lock()

    @cached_property
    def _file(self) -> IO[bytes]:
        folder = user_cache_path("sealbench", ensure_exists=True)  # /tmp may be memory too
        file = tempfile.TemporaryFile(dir=folder, buffering=0)  # noqa: SIM115
        weakref.finalize(self, file.close)
        return file

    def keep(self, value: Any) -> Any:
        """A stand-in for a long JSON value, or a short one as it is."""
        data = json.dumps(value).encode()
        if len(data) < SHORTEST_SPOOLED:
            return value
        # Where the cache is full or read-only, the value stays in memory.
        with self._lock, contextlib.suppress(OSError):
            start = self._file.tell()
            if self._file.write(data) == len(data):
                return Spooled(self, start, len(data))
        return value

    def read(self, start: int, length: int) -> Any:
        return json.loads(os.pread(self._file.fileno(), length, start))


class Lazy(ABC):
    """Stands for a JSON value, which `load` gives."""

    __slots__ = ()

    @abstractmethod
    def load(self) -> Any: ...


class Spooled(Lazy):
    __slots__ = ("_length", "_spool", "_start")

    def __init__(self, spool: Spool, start: int, length: int) -> None:
        self._spool, self._start, self._length = spool, start, length

    def load(self) -> Any:
        return self._spool.read(self._start, self._length)


def loaded(value: Any) -> Any:
    return value.load() if isinstance(value, Lazy) else value


class LazyField(Generic[Value]):
    """A dataclass field that may be given a stand-in, and is always read as the value."""

    def __init__(self, default: Value) -> None:
        self._default = default

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, instance: object, owner: type) -> Value:
        return self._default if instance is None else loaded(vars(instance)[self._name])

    def __set__(self, instance: object, value: Value) -> None:
        vars(instance)[self._name] = value
