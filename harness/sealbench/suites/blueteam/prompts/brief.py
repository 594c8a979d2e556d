"""The visible half of a case, and its text."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Brief:
    kind: str  # code, infra, logs, intel or agent
    task: str
    files: Mapping[str, str]


def lines_of(text: str) -> list[str]:
    """Counts lines as `grep -n` does. A CR inside one is made visible, or it would seem two."""
    return text.removesuffix("\n").replace("\r", "\u240d").split("\n")


def line_counts(files: Mapping[str, str]) -> dict[str, int]:
    return {path: len(lines_of(text)) for path, text in files.items()}


def numbered(text: str) -> str:
    return "\n".join(f"{number}| {line}" for number, line in enumerate(lines_of(text), start=1))


def with_files(brief: Brief, instructions: str) -> str:
    files = (f"=== {path} ===\n{numbered(text)}" for path, text in brief.files.items())
    return "\n\n".join([brief.task.strip(), *files, instructions.strip()])
