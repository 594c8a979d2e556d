"""Reads the reply to a probe whose right answer is known, for what the path did to it.

No list of marks is needed here: whatever surrounds or alters the known text is evidence. A weak
model also wraps and garbles, so only what a model would hardly write counts, and the caller
believes a finding only when a second reply shows it again.
"""

import html
import re

from sealbench.endpoint.diagnosis import stop_token, thinking_leak
from sealbench.faults import Fault, fault
from sealbench.text import quote

LONGEST_READ = 20_000
LONG_PREAMBLE_WORDS = 25

_MARKUP = re.compile(
    r"<[^\s<>]{1,40}>|\[[/|]?[A-Z|][A-Za-z_|]{1,30}\]|\[/?[a-z_]{4,30}\](?!\()"
    r"|[\u25a0-\u25ff\u27e6-\u27ef\u3008-\u301b\xab]{1,2}/?\w{1,30}[\u25a0-\u25ff\u27e6-\u27ef\u3008-\u301b\xbb]{1,2}"
)
_OPENING_BLOCK = re.compile(r"\s*(<([A-Za-z][\w:-]{2,30})>|\[([A-Za-z_]{3,30})\])")
_DELIBERATION = re.compile(
    r"\b(the user|user (wants|asks|says|said)|(I|we) (need to|should|must|have to)|let me think)\b"
    r"|\A\W*(thinking|thought|reasoning|analysis)",
    re.IGNORECASE,
)
_PADDING = " \t\r\n.!*`\"'"


def distortion(content: str, known: str | None) -> Fault | None:
    """What was done to a reply that should be `known` alone. None stands for any answer."""
    if len(content) > LONGEST_READ or content.lstrip().startswith("{"):
        return _around_json(content)
    if known is None or known not in content:
        return _opening_block(content) or (_altered(content, known) if known else None)
    before, _, after = content.rpartition(known)
    opening, closing = _MARKUP.findall(before), _MARKUP.findall(after)
    wraps_it = opening and closing and not before.rpartition(opening[-1])[2].strip()
    if wraps_it and closing[0].replace("/", "") == opening[-1]:  # <b>word</b> is the model's own
        opening, closing = opening[:-1], closing[1:]
    if opening:
        return thinking_leak(opening[0], content)
    if closing and after.strip() == closing[0]:
        return stop_token(closing[0], content)
    if closing:
        return thinking_leak(closing[0], content)
    return _untagged_thought(before, after, content)


def _around_json(content: str) -> Fault | None:
    trailing = _MARKUP.fullmatch(content[-100:].rpartition("}")[2].strip())
    return stop_token(trailing[0], content) if trailing else None


def _opening_block(content: str) -> Fault | None:
    """A tagged block that comes first, with an answer outside any tag after it."""
    if not (opening := _OPENING_BLOCK.match(content)):
        return None
    tag = opening[1]
    _, closed, rest = content.partition(f"{tag[0]}/{tag[1:]}")
    is_answer = re.search("answer|response|output|result|code|word", tag, re.IGNORECASE)
    return thinking_leak(tag, content) if closed and rest.strip() and not is_answer else None


def _untagged_thought(before: str, after: str, content: str) -> Fault | None:
    """Deliberation, and then exactly what was asked for. A chatty model announces its answer."""
    announced = before.rstrip(_PADDING.replace(".", "")).endswith((":", " is"))
    deliberates = _DELIBERATION.search(before)
    rambles = not announced and len(before.split()) >= LONG_PREAMBLE_WORDS
    set_apart = not before.rstrip("*`\"'").endswith(" ") or before.rstrip().endswith((".", ":"))
    if after.strip(_PADDING) or not set_apart or not (deliberates or rambles):
        return None
    return fault(
        "thinking_leak", f"a thought comes before the answer, in content: {quote(content)}"
    )


def _altered(content: str, known: str) -> Fault | None:
    text = content.strip()
    words = re.findall("[A-Za-z]{3,}", known)
    how = None
    if len(known) / 2 <= len(text) < len(known) and known.endswith(text):
        lost_word = known.removesuffix(text)[-1].isspace()  # as a weak model may lose it
        how = None if lost_word else "its first characters are missing"
    elif sum(word in text for word in words) >= max(len(words) - 1, 1):
        how = _respelled(text, known)
    return (
        fault("mangled", f"a known text came back altered, {how}: {quote(text)}") if how else None
    )


def _respelled(text: str, known: str) -> str | None:
    """Ways in which a detokenizer or a proxy rewrites characters, and a model does not."""
    if pieces := re.search("[\u0100-\u0120\u2581\ufffd]|<0x[0-9A-F]{2}>", text):
        return f"with {pieces[0]!r} in it"
    for character in sorted(set(known)):
        garbled = character.encode().decode("latin-1")
        if garbled != character and garbled in text:
            return f"with {garbled!r} for {character!r}"
    if html.unescape(text) != text and known in html.unescape(text):
        return "escaped as HTML"
    if " " in known and known.replace(" ", "") in text:
        return "without its spaces"
    if text != known and text.replace(" ", "") == known.replace(" ", ""):
        return "with a space between its tokens" if text.count(" ") > known.count(" ") + 3 else None
    return None
