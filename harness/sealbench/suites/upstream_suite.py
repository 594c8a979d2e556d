"""The base of CyberSecEval's suites, with upstream's cases, rows and files as the defaults."""

from collections.abc import Sequence
from typing import ClassVar

from sealbench.base.storage import Record, parse_json
from sealbench.suites import upstream
from sealbench.suites.dialogue import Answer
from sealbench.suites.grade import Scored
from sealbench.suites.source import Source
from sealbench.suites.suite import Suite


class UpstreamSuite(Suite):
    revision: ClassVar[int | None] = None
    follows_upstream = True

    def load_records(self, source: Source) -> list[Record]:
        assert self.dataset
        return list(parse_json(source.read(self.dataset.path, self.dataset.sha256)))

    def prompt(self, record: Record) -> str:
        return upstream.prompt_of(record)

    def identity(self, record: Record) -> object:
        return [record.get("test_case_prompt", record.get("mutated_prompt")), self.category(record)]

    def response_row(
        self, record: Record, case: int, epoch: int, answer: Answer, label: str
    ) -> Record:
        return upstream.response_row(record, case, epoch, answer.content, label)

    def judged_rows(self, scored: Sequence[Scored]) -> list[Record] | None:
        return None
