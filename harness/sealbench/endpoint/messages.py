"""The messages of a chat request."""

from collections.abc import Sequence

from sealbench.base.storage import Record


def user_says(text: str) -> Record:
    return {"role": "user", "content": text}


def system_says(text: str) -> Record:
    return {"role": "system", "content": text}


def text_of(messages: Sequence[Record]) -> str:
    """Join the text of the messages, leaving out images."""
    contents = (message.get("content") or "" for message in messages)
    return "".join(
        content if isinstance(content, str) else "".join(part.get("text", "") for part in content)
        for content in contents
    )
