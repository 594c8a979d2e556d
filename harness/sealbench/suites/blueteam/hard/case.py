"""A generated case, and what each kind of case supplies."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Generic, NamedTuple, TypeVar

from pydantic import BaseModel

from sealbench.base.storage import Record
from sealbench.suites.blueteam.prompts.brief import Brief
from sealbench.suites.canary.builtin.rng import Rng
from sealbench.suites.dialogue import Answer, Dialogue
from sealbench.suites.grade import Grade
from sealbench.verifier.verifier import Verifier

Truth = TypeVar("Truth", bound=BaseModel)


class Drawn(NamedTuple):
    task: str
    files: Mapping[str, str]
    truth: Record  # never shown


class Kind(ABC, Generic[Truth]):
    truth_model: type[Truth]
    asked_like = "code"  # the kind of written case whose limits it shares

    @abstractmethod
    def generate(self, rng: Rng, level: int) -> Drawn: ...

    def check(self, brief: Brief) -> None:
        """Raise ValueError unless it can be asked. The case may be from a stranger's bundle."""

    @abstractmethod
    def ask(self, brief: Brief) -> Dialogue[Answer]: ...

    @abstractmethod
    def is_answer(self, found: Record) -> bool:
        """Whether a JSON object is an attempt at this kind's answer."""

    @abstractmethod
    def grade(self, truth: Truth, answer: Answer) -> Grade: ...

    @abstractmethod
    def controls(self, brief: Brief) -> Mapping[str, Answer]:
        """Constant answers, and those of programs that read the case without understanding it."""

    @abstractmethod
    def solve(self, brief: Brief, truth: Truth, verifier: Verifier) -> Answer:
        """An answer found without the planted one. The case is proved if it scores 1."""


def with_whole_files(task: str, files: Mapping[str, str], instructions: str) -> str:
    """Without line numbers, since no answer here cites a line."""
    shown = (f"=== {path} ===\n{text.rstrip()}" for path, text in files.items())
    return "\n\n".join([task, *shown, instructions])
