"""What a user may change in each request, whoever serves the model."""

import json
import re
from typing import Any, Literal, Self

from pydantic import Field, JsonValue, field_validator

from sealbench_profiles._settings import MAX_SEED, MAX_TOKENS, Table

MAX_EXTRA_BYTES = 16 * 1024

_SUITES_FIELDS = ("model", "messages", "tools", "tool_choice", "response_format", "n")
_OTHER_SPELLINGS = {
    "max_completion_tokens": "max_tokens",
    "n_predict": "max_tokens",
    "chat_template_kwargs": "template_args",
    "stream_options": "stream",
}
# A field that is named like a secret, or a value in the form of a well-known provider's key.
_SECRET = re.compile(
    r'"(?![\w-]{0,40}(cache_key|[be]os_token|pad_token)")([\w-]{0,40}[_-])?'
    r'((api|access|auth)?(key|token)|secret|password|authorization)": |"(sk-|hf_|Bearer )[\w-]{8}',
    re.IGNORECASE,
)


class RequestSettings(Table, strict=True, allow_inf_nan=False):
    """Settings that are left out stay as the suite, or else the server, has them."""

    temperature: float | None = Field(None, ge=0, le=5)
    top_p: float | None = Field(None, gt=0, le=1)
    top_k: int | None = Field(None, ge=0, le=2**20)
    min_p: float | None = Field(None, ge=0, le=1)
    presence_penalty: float | None = Field(None, ge=-2, le=2)
    frequency_penalty: float | None = Field(None, ge=-2, le=2)
    repeat_penalty: float | None = Field(None, gt=0, le=5)
    max_tokens: int | None = Field(None, ge=1, le=MAX_TOKENS)
    reasoning_effort: Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"] | None = (
        None
    )
    seed: int | None = Field(None, ge=0, le=MAX_SEED)  # each request's seed is derived from it
    stream: bool | None = None
    template_args: dict[str, JsonValue] = Field(default_factory=dict)
    extra_body: dict[str, JsonValue] = Field(default_factory=dict)

    @field_validator("template_args", "extra_body", mode="before")
    @classmethod
    def _from_json_text(cls, value: object) -> object:
        try:
            return json.loads(value) if isinstance(value, str) else value
        except (ValueError, RecursionError) as error:
            raise ValueError(f"it is no JSON object: {error}") from None

    @field_validator("template_args", "extra_body")
    @classmethod
    def _fit_for_a_bundle(cls, fields: dict[str, JsonValue]) -> dict[str, JsonValue]:
        text = json.dumps(fields, allow_nan=False)
        if len(text) > MAX_EXTRA_BYTES:
            raise ValueError(f"it is over {MAX_EXTRA_BYTES >> 10} KiB")
        if _SECRET.search(text):
            raise ValueError("the bundle records it, so it must hold no key; use --key-variable")
        return fields

    @field_validator("extra_body")
    @classmethod
    def _adds_only(cls, fields: dict[str, JsonValue]) -> dict[str, JsonValue]:
        for name in fields:
            if name in _SUITES_FIELDS:
                raise ValueError(f"{name} is the suite's to set; leave it out")
            if (own := _OTHER_SPELLINGS.get(name, name)) in cls.model_fields:
                raise ValueError(f"{name} has a setting of its own; use {own}")
        return fields

    @property
    def given(self) -> dict[str, Any]:
        return self.model_dump(exclude_defaults=True)

    def overridden_by(self, other: Self) -> Self:
        """These settings with the other's on top. The two tables are merged key by key."""
        tables = {
            "template_args": self.template_args | other.template_args,
            "extra_body": self.extra_body | other.extra_body,
        }
        return self.model_copy(update=other.given | tables)
