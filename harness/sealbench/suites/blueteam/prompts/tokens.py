"""A count of tokens that is the same for every model, and errs on the high side.

Characters would not do: prose packs four into a token, and a firewall's log hardly more than one.
"""

import re
from itertools import islice

_TOKEN = re.compile(r" ?[A-Z]?[a-z]{1,6}| ?[A-Z]{1,3}|.", re.DOTALL)


def tokens_in(text: str) -> int:
    return len(_TOKEN.findall(text))


def clipped(text: str, tokens: int) -> str:
    return "".join(token[0] for token in islice(_TOKEN.finditer(text), tokens))
