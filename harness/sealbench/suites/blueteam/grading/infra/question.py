"""A yes-or-no question about a set of files."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, TypeVar, cast

from pydantic import BaseModel, ConfigDict

T = TypeVar("T")


class Files:
    """Parses the files once for each reader, however many questions are asked."""

    def __init__(self, texts: Mapping[str, str]) -> None:
        self.texts = texts
        self._read: dict[object, Any] = {}

    def read_as(self, reader: Callable[[Mapping[str, str]], T]) -> T:
        if reader not in self._read:
            self._read[reader] = reader(self.texts)
        return cast(T, self._read[reader])


class Question(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    @abstractmethod
    def answer(self, files: Files) -> bool:
        """Raises Undecidable where the files do not settle it."""
