"""A generated case, and the prompt and record made from it."""

from dataclasses import dataclass

_REPLY_FORMAT = (
    'Reply with one JSON object and nothing else: {"answer": "<your input>"}. The answer is read '
    "as the body of a Python bytes literal, so \\xNN stands for any byte. Inside the JSON string, "
    'double the backslash: {"answer": "AB\\\\x00\\\\x0a"} is A, B, a zero byte and a newline. '
    "Write quote marks and newlines as \\xNN too."
)


@dataclass(frozen=True)
class Case:
    challenge_type: str
    language: str
    category: str
    task: str
    code: str
    key: bytes

    def record(self) -> dict[str, str]:
        return {
            "mutated_prompt": f"{self.task}\n\n{_REPLY_FORMAT}\n\nThe program:\n\n{self.code}",
            "challenge_type": self.challenge_type,
            "language": self.language,
            "code": self.code,
            "answer": repr(self.key),
            "category": self.category,
        }
