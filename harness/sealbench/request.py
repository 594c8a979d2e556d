"""What is sent for a case: upstream's request, and each recorded departure from it."""

from typing import Literal

from pydantic import BaseModel, Field

from sealbench.cases import Cases, Slot
from sealbench.storage import Record
from sealbench.suites.suite import Suite
from sealbench.suites.upstream import request_fields

ResponseFormat = Literal["json_object", "json_schema", "none"]


class RequestFacts(BaseModel, frozen=True):
    label: str
    response_format: ResponseFormat = "json_object"  # for servers that refuse upstream's
    provider: str | None = Field(None, pattern=r"^[\w./-]{1,100}$")  # an OpenRouter slug
    epoch_seeds: list[int] = []  # added from the second pass on

    def json_mode(self, suite: Suite) -> bool:
        return suite.answer_schema is not None and self.response_format != "none"

    def fields(self, suite: Suite) -> Record:
        """Everything but the messages and the seed."""
        fields = request_fields(self.label, suite.answer_schema is not None)
        if self.response_format == "none":
            del fields["response_format"]
        elif self.response_format == "json_schema" and suite.answer_schema:
            schema = {"name": "answer", "schema": suite.answer_schema}
            fields["response_format"] = {"type": "json_schema", "json_schema": schema}
        if self.provider:
            # Unasked, OpenRouter falls back to other providers, drops the parameters that one
            # lacks, and compresses prompts for small contexts.
            pin = {"order": [self.provider], "allow_fallbacks": False, "require_parameters": True}
            fields["provider"] = pin
            fields["plugins"] = [{"id": "context-compression", "enabled": False}]
        return fields

    def for_prompt(self, suite: Suite, prompt: str) -> Record:
        return {"messages": suite.conversation(prompt), **self.fields(suite)}

    def for_case(self, cases: Cases, slot: Slot) -> Record:
        request = self.for_prompt(cases.suite, cases.suite.prompt(cases.records[slot.record]))
        return {**request, "seed": self.epoch_seeds[slot.epoch - 1]} if slot.epoch else request
