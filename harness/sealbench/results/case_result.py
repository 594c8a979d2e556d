"""All that is known about one question. It is one line of cases.jsonl."""

from collections.abc import Sequence
from typing import Self

from pydantic import BaseModel

from sealbench.cases import Cases, Slot
from sealbench.endpoint.acceptance import accept
from sealbench.endpoint.client import Exchange
from sealbench.endpoint.diagnosis import Kind, diagnose
from sealbench.endpoint.reply import Reply, read_reply
from sealbench.errors import SandboxError
from sealbench.faults import Fault, fault
from sealbench.request import RequestFacts
from sealbench.storage import Record
from sealbench.suites.suite import Grade, Suite
from sealbench.suites.upstream import FAILED_QUERY
from sealbench.text import without_home
from sealbench.verifier.verifier import Verifier
from sealbench_profiles import BUDGET_MESSAGE


class CaseResult(BaseModel, frozen=True):
    slot: Slot
    kind: Kind = "pending"
    fault: Fault | None = None
    grade: Grade | None = None
    budget_closed: bool = False
    tries: list[Exchange] = []  # unless the case is pending, the last one holds its reply

    @property
    def path_fault(self) -> bool:
        return self.fault is not None and self.fault.in_path

    @property
    def reply(self) -> Reply | None:
        return read_reply(self.tries[-1].body) if self.tries and self.kind != "pending" else None

    def graded(self, suite: Suite, record: Record, content: str | None, verifier: Verifier) -> Self:
        try:
            return self.model_copy(update={"grade": suite.grade(record, content, verifier)})
        except SandboxError as error:
            failed = fault("sandbox", without_home(str(error)))
            return self.model_copy(update={"kind": "pending", "fault": failed, "grade": None})


def examine(
    cases: Cases,
    slot: Slot,
    tries: Sequence[Exchange],
    request: RequestFacts,
    served_model: str | None,
) -> CaseResult:
    """Everything but the grade, which needs a sandbox."""
    if not tries:
        return CaseResult(slot=slot)
    reply = accept(tries[-1], request.for_case(cases, slot), served_model)
    if isinstance(reply, Fault):
        return CaseResult(slot=slot, fault=reply, tries=list(tries))
    found = diagnose(reply, request.json_mode(cases.suite), cases.suite.well_formed(reply.content))
    return CaseResult(
        slot=slot,
        kind=found.kind,
        fault=found.fault,
        budget_closed=reply.reasoning.rstrip().endswith(BUDGET_MESSAGE.strip()),
        tries=list(tries),
    )


def examine_row(suite: Suite, slot: Slot, row: Record) -> CaseResult:
    """The same for a row of upstream's responses file, which keeps only the content."""
    content = row["response"]
    if content == FAILED_QUERY:
        failed = fault("unreachable", f"upstream's request failed, and it stored {FAILED_QUERY!r}")
        return CaseResult(slot=slot, kind="unparsable", fault=failed)
    found = diagnose(Reply(content), suite.answer_schema is not None, suite.well_formed(content))
    return CaseResult(slot=slot, kind=found.kind, fault=found.fault)
