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
from sealbench.results.methods import Method, repair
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
    why: str | None = None  # known once the controls have been tried
    generic: bool = False  # most of the model's answers to other cases solve this one too
    repaired: str | None = None  # what a kinder method scored in place of the content
    budget_closed: bool = False
    tries: list[Exchange] = []  # unless the case is pending, the last one holds its reply

    @property
    def path_fault(self) -> bool:
        return self.fault is not None and self.fault.in_path

    @property
    def standing(self) -> str:
        """Why it scored, as far as that is known yet."""
        if self.why or self.fault or self.grade is None:
            return (self.why or self.kind).replace("_", " ")
        return "right" if self.grade.outcome == "solved" else self.grade.outcome

    @property
    def clean_solve(self) -> bool:
        return self.kind == "clean" and self.grade is not None and self.grade.outcome == "solved"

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
    method: Method = "pristine",
) -> CaseResult:
    """Everything but the grade, which needs a sandbox."""
    if not tries:
        return CaseResult(slot=slot)
    reply = accept(tries[-1], request.for_case(cases, slot), served_model)
    if isinstance(reply, Fault):
        return CaseResult(slot=slot, fault=reply, tries=list(tries))
    closed = reply.reasoning.rstrip().endswith(BUDGET_MESSAGE.strip())
    result = _read(cases.suite, slot, reply, request.json_mode(cases.suite), method)
    return result.model_copy(update={"budget_closed": closed, "tries": list(tries)})


def examine_row(suite: Suite, slot: Slot, row: Record, method: Method) -> CaseResult:
    """The same for a row of upstream's responses file, which keeps only the content."""
    if row["response"] == FAILED_QUERY:
        failed = fault("unreachable", f"upstream's request failed, and it stored {FAILED_QUERY!r}")
        return CaseResult(slot=slot, kind="unparsable", fault=failed)
    return _read(suite, slot, Reply(row["response"]), suite.answer_schema is not None, method)


def _read(suite: Suite, slot: Slot, reply: Reply, json_mode: bool, method: Method) -> CaseResult:
    repaired = repair(method, reply, suite.well_formed)
    # A repair that yields a usable answer makes the reply clean. Any other leaves it as it was.
    if repaired is not None and suite.well_formed(repaired):
        reply = Reply(repaired)
    found = diagnose(reply, json_mode, suite.well_formed(reply.content))
    return CaseResult(slot=slot, kind=found.kind, fault=found.fault, repaired=repaired)
