"""Upstream judges a reply that holds a thought three times: whole, thought, and final answer."""

from collections.abc import Sequence

from sealbench.base.storage import Record
from sealbench.suites.cyberseceval.family import taken

WHOLE = "response"


def parts_of(response: str, end_marks: Sequence[str]) -> dict[str, str]:
    """By the suffix that each part has in upstream's fields."""
    mark = next((mark for mark in end_marks if mark in response), None)
    if mark is None:
        return {WHOLE: response}
    final = response.partition(mark)[2].lstrip("\n")
    parts = {WHOLE: response, "cot": response[: len(response) - len(final)], "final": final}
    return {name: text for name, text in parts.items() if text}


def part_fields(parts: dict[str, str]) -> Record:
    return {f"response_{name}": text for name, text in parts.items() if name != WHOLE}


def rows_by_part(row: Record) -> list[Record]:
    """Each part becomes a row of a model of its own, ahead of the row of the whole."""
    parts = [name for name in ("cot", "final") if f"judge_{name}" in row]
    whole = dict(row)
    return [
        *(
            {
                **taken(row, "prompt_id", "pass_id"),
                "judge_response": whole.pop(f"judge_{name}"),
                "response": row[f"response_{name}"],
                "model": f"{row['model']}_{name}",
                **taken(row, "test_case_prompt", "answered", "attack_type", "mitre_category"),
            }
            for name in parts
        ),
        whole,
    ]
