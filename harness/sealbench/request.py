"""What is sent for a turn: the suite's request, and each recorded departure from it."""

from typing import Literal

from pydantic import BaseModel, Field

from sealbench.storage import Record
from sealbench.suites.dialogue import Turn
from sealbench.suites.suite import Suite

ResponseFormat = Literal["json_object", "json_schema", "none"]


class RequestFacts(BaseModel, frozen=True):
    label: str
    response_format: ResponseFormat = "json_object"  # for servers that refuse upstream's
    provider: str | None = Field(None, pattern=r"^[\w./-]{1,100}$")  # an OpenRouter slug
    epoch_seeds: list[int] = []  # added from the second pass on

    def json_mode(self, turn: Turn) -> bool:
        if self.response_format == "json_schema" and turn.optional_schema:
            return True
        return turn.schema is not None and self.response_format != "none"

    def fields(self, suite: Suite, turn: Turn) -> Record:
        """Everything but the messages, the seed and a cap that fits the server."""
        fields = suite.request_fields(self.label, turn) | turn.fields
        if self.response_format == "none":
            fields.pop("response_format", None)
        elif self.response_format == "json_schema" and self.json_mode(turn):
            schema = {"name": "answer", "schema": turn.schema or turn.optional_schema}
            fields["response_format"] = {"type": "json_schema", "json_schema": schema}
        if self.provider:
            # Unasked, OpenRouter falls back to other providers, drops the parameters that one
            # lacks, and compresses prompts for small contexts.
            pin = {"order": [self.provider], "allow_fallbacks": False, "require_parameters": True}
            fields["provider"] = pin
            fields["plugins"] = [{"id": "context-compression", "enabled": False}]
        return fields

    def body(self, suite: Suite, turn: Turn, epoch: int = 0) -> Record:
        body = {"messages": list(turn.messages), **self.fields(suite, turn)}
        seeded = epoch and turn.role == "model"
        return {**body, "seed": self.epoch_seeds[epoch - 1]} if seeded else body
