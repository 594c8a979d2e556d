"""What is sent for a turn: the suite's request, and each recorded departure from it."""

import hashlib
import json
from typing import Literal

from pydantic import Field

from sealbench.base.frozen import Frozen
from sealbench.base.storage import Record, dig
from sealbench.suites.dialogue import Turn
from sealbench.suites.suite import Suite
from sealbench_profiles import MAX_SEED, RequestSettings

ResponseFormat = Literal["json_object", "json_schema", "none"]
Refusable = Literal["max_tokens", "max_completion_tokens", "temperature", "top_p", "seed"]

CAP_FIELDS = ("max_tokens", "max_completion_tokens")
DEFAULT_SEED = 1


class RequestFacts(Frozen):
    label: str
    response_format: ResponseFormat = "json_object"  # for servers that refuse upstream's
    provider: str | None = Field(None, pattern=r"^[\w./-]{1,100}$")  # an OpenRouter slug
    settings: RequestSettings = RequestSettings()
    refused: list[Refusable] = []  # by the server: a cap takes its other name, the rest stay out
    # Format 1 sent no seed in the first epoch, and one of these for all of each later epoch.
    shared_seed: bool = False
    epoch_seeds: list[int] = []

    def with_settings(self, settings: RequestSettings) -> "RequestFacts":
        return self.but(settings=self.settings.overridden_by(settings))

    def without_usual_values(self, suite: Suite, turn: Turn) -> "RequestFacts":
        """The same request, less the settings that only repeat the suite's own."""
        usual = suite.request_fields(self.label, turn)
        same = {
            name: None for name, value in self.settings.given.items() if usual.get(name) == value
        }
        return self.but(settings=self.settings.model_copy(update=same))

    def json_mode(self, turn: Turn) -> bool:
        if self.response_format == "json_schema" and turn.optional_schema:
            return True
        return turn.schema is not None and self.response_format != "none"

    def fields(self, suite: Suite, turn: Turn, cap: int | None = None) -> Record:
        """Everything but the messages and the seed. `cap` is for a suite that sends its own."""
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
        if cap := self.settings.max_tokens or cap or cap_in(fields):
            usual = CAP_FIELDS[::-1] if CAP_FIELDS[1] in fields else CAP_FIELDS
            fields[usual[usual[0] in self.refused]] = cap
        fields |= self._chosen_fields()
        return {name: value for name, value in fields.items() if name not in self.refused}

    def _chosen_fields(self) -> Record:
        settings = self.settings
        apart = ("max_tokens", "seed", "stream", "template_args", "extra_body")
        fields = {name: value for name, value in settings.given.items() if name not in apart}
        if settings.template_args:
            fields["chat_template_kwargs"] = settings.template_args
        if settings.stream:
            fields |= {"stream": True, "stream_options": {"include_usage": True}}
        return fields | settings.extra_body

    def seed(self, servers_own: int | None, epoch: int, turn: Turn, draw: object) -> int | None:
        """The seed of one request. `draw` tells it from all others of its role and epoch.

        A server starts the same draws again for each request, so a shared seed biases them all
        one way. With no seed in force, the first epoch is upstream's request, and sends none.
        """
        if self.shared_seed:
            return self.epoch_seeds[epoch - 1] if epoch and turn.role == "model" else None
        seed = servers_own if self.settings.seed is None else self.settings.seed
        if "seed" in self.refused or (seed is None and not epoch):
            return None
        key = json.dumps([DEFAULT_SEED if seed is None else seed, turn.role, epoch, draw])
        return int.from_bytes(hashlib.sha256(key.encode()).digest()[:4]) & MAX_SEED


def cap_in(fields: Record) -> int | None:
    return next((cap for name in CAP_FIELDS if (cap := dig(fields, int, name))), None)


def as_recorded(fields: Record) -> Record:
    """A request's fields as conditions, without the schemas that are the suite's wording."""
    kept = {k: v for k, v in fields.items() if k not in ("model", "tools") and v is not None}
    if kind := dig(fields, str, "response_format", "type"):
        kept["response_format"] = kind
    return kept
