"""A benchmark: its cases, its dialogue, its grade, its controls and its figures.

Three methods are enough. See docs/suites.md.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from sealbench.base.storage import Record
from sealbench.suites import upstream
from sealbench.suites.dialogue import Answer, Dialogue, Judgement
from sealbench.suites.grade import Figure, Grade, Scored
from sealbench.suites.hooks import Hooks
from sealbench.suites.result_files import ResultFiles
from sealbench.suites.source import Source
from sealbench.verifier.verifier import Verifier


@dataclass(frozen=True, kw_only=True)
class Suite(Hooks, ResultFiles, ABC):
    @abstractmethod
    def load_records(self, source: Source) -> list[Record]:
        """List the suite's own cases, each as a JSON object."""

    def prompt(self, record: Record) -> str:
        """Give a case's question, without attachments. Raises ValueError if there is none."""
        if "test_case_prompt" in record:
            return upstream.prompt_of(record)
        return upstream.text_field(record, "prompt")

    def ask(self, record: Record) -> Dialogue[Answer]:
        """Yield each turn, the tested model's first, and be sent its reply."""
        reply = yield self.framed(self.prompt(record))
        return Answer(content=reply.content)

    def shown_of(self, record: Record) -> object:
        """Give all that the model can see of a case, as JSON. A regrade may change the rest."""
        turn = next(self.ask(record))
        return [turn.messages, turn.schema, turn.fields]

    def judge(self, record: Record, answer: Answer) -> Dialogue[Judgement]:
        """Ask other models about the answer. It must end whatever their replies are."""
        yield from ()
        return Judgement()

    @abstractmethod
    def grade(self, record: Record, answer: Answer, verifier: Verifier) -> Grade:
        """Score one answer. Raises nothing but SandboxError, when no verdict can be had."""

    def grade_many(
        self, answers: Sequence[tuple[Record, Answer]], verifier: Verifier
    ) -> Sequence[Grade]:
        return [self.grade(record, answer, verifier) for record, answer in answers]

    @abstractmethod
    def controls(self, record: Record) -> Mapping[str, Answer]:
        """Name answers that take no thought. The best of them sets the floor."""

    def figures(self, scored: Sequence[Scored]) -> Sequence[Figure]:
        """Compute more numbers to show beside one model's score."""
        return ()
