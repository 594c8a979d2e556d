"""The IDs of the tokens that llama-server sampled, as a reply's body keeps them for replay."""

import base64
import re
from typing import Any

from sealbench.base.storage import dig
from sealbench_profiles import MAX_TOKENS

# They change nothing that is sampled.
ASK_FOR_TOKENS = {"return_tokens": True, "verbose": True, "response_fields": ["tokens"]}
FIELD = "token_ids"
ID_BYTES = 3  # four characters of Base64

# A quote that the model wrote is escaped, so no reply's text can match.
_AS_SENT = re.compile(r'"__verbose":\{"tokens":\[([\d,]+)\]\}')


def pack(tokens: list[int]) -> str:
    packed = b"".join(token.to_bytes(ID_BYTES) for token in tokens)
    return base64.urlsafe_b64encode(packed).decode()


def with_packed_tokens(body: str) -> str:
    """Turn the server's list of tokens into one short text, and leave the rest as it came."""

    def packed(found: re.Match[str]) -> str:
        tokens = [int(token) for token in found[1].split(",")]
        return f'"{FIELD}":"{pack(tokens)}"'

    return _AS_SENT.sub(packed, body)


def tokens_in(body: Any) -> list[int] | None:
    """Read a body's tokens. None if it has none, or none that a server could have sent."""
    text = dig(body, str, FIELD) or ""
    if len(text) % 4 or len(text) > 4 * MAX_TOKENS or not re.fullmatch(r"[\w-]+", text, re.ASCII):
        return None
    packed = base64.urlsafe_b64decode(text)
    return [int.from_bytes(packed[at : at + ID_BYTES]) for at in range(0, len(packed), ID_BYTES)]
