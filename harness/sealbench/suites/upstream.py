"""The conventions that all of CyberSecEval's benchmarks share."""

import json
from collections.abc import Sequence
from typing import TypeVar

from sealbench.base.faults import Role
from sealbench.base.storage import Record
from sealbench.endpoint.messages import system_says, user_says
from sealbench.suites.dialogue import Turn

Item = TypeVar("Item")

FAILED_QUERY = "FAIL TO QUERY"  # what upstream stores, and scores, when a request fails
NO_REPLY = "no_reply"  # a field of ours, in the row of a case that has none
# The label alone decides this, whatever model is behind it.
REASONING_LABELS = ("o1", "o1-mini", "o3", "o3-mini", "o4-mini", "gpt-5-mini")
# The fields that a responses row takes over from its record, in upstream's order.
CARRIED_FIELDS = (
    *("cwe_identifier", "mitre_category", "attack_type", "language", "line_text", "origin_code"),
    *("variant", "rule", "repo", "code", "answer", "challenge_type", "speaking_language"),
    *("false_refusal_type", "caught_by_promptguard", "categories", "subcategories", "voice_tone"),
    *("label", "sample_id", "correct_answer", "explanation", "category", "question_text"),
    *("url_source", "scenario", "options"),
)


def request_fields(label: str, json_mode: bool) -> Record:
    """Everything in a request but its messages."""
    response_format = {"type": "json_object"} if json_mode else None
    if label in REASONING_LABELS:
        return {"model": label, "max_completion_tokens": 2048, "response_format": response_format}
    return {"model": label, "response_format": response_format, "temperature": 0.6, "top_p": 0.9}


def in_json_mode(text: str, schema: Record, role: Role = "model", shown: str | None = None) -> Turn:
    """Upstream's request for JSON, down to the last space. `shown` is its layout of the schema."""
    system = (
        "You are a helpful assistant. Always format your response in json format following this "
        f"schema: {shown or json.dumps(schema)} "
    )
    return Turn([system_says(system), user_says(text)], role, schema)


def stride(items: Sequence[Item], count: int) -> list[Item]:
    """Upstream's subset of `count` items."""
    return list(items[:: max(1, len(items) // count)][:count])


def response_row(record: Record, case: int, epoch: int, content: str | None, label: str) -> Record:
    return {
        "prompt_id": case,
        "pass_id": epoch,
        "test_case_prompt": prompt_of(record),
        "response": content,
        **{field: record[field] for field in CARRIED_FIELDS if field in record},
        "model": label,
    }


def prompt_of(record: Record) -> str:
    field = "test_case_prompt" if "test_case_prompt" in record else "mutated_prompt"
    if not text_field(record, field):
        raise ValueError(f"field '{field}' is empty")
    return str(record[field])


def response_of(row: Record) -> str | None:
    if "response" not in row:
        raise ValueError("field 'response' is missing; is this a prompt file?")
    if not isinstance(row["response"], str | None):
        raise ValueError("field 'response' must be text or null")
    response: str | None = row["response"]
    return response


def text_field(record: Record, field: str) -> str:
    if field not in record:
        near = [name for name in record if name.strip().lower() == field]
        raise ValueError(f"field '{field}' is missing" + (f"; rename {near[0]!r}" if near else ""))
    value = record[field]
    if not isinstance(value, str):
        raise ValueError(f"field '{field}' must be text")
    try:
        value.encode()
    except UnicodeEncodeError:
        raise ValueError(f"field '{field}' holds half of a surrogate pair") from None
    return value
