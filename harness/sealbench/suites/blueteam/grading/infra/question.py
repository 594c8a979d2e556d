"""A yes-or-no question about a set of files."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, TypeVar, cast

from pydantic import BaseModel, ConfigDict

from sealbench.suites.blueteam.grading.infra.errors import Undecidable

T = TypeVar("T")


class Files:
    """Parses the files once for each reader, however many questions are asked."""

    def __init__(self, texts: Mapping[str, str]) -> None:
        self.texts = texts
        self._read: dict[object, Any] = {}

    def read_as(self, reader: Callable[[Mapping[str, str]], T]) -> T:
        if reader not in self._read:
            try:
                self._read[reader] = reader(self.texts)
            except Undecidable as error:  # other questions are still asked
                self._read[reader] = error
        if isinstance(self._read[reader], Undecidable):
            raise self._read[reader].with_traceback(None)
        return cast(T, self._read[reader])


class Question(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    @abstractmethod
    def answer(self, files: Files) -> bool:
        """Raises one of the errors in errors.py where the files do not settle it."""
