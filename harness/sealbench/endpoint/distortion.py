"""Reads the reply to a probe whose right answer is known, for what the path did to it.

No list of marks is needed here: whatever surrounds or alters the known text is evidence. A weak
model also wraps and garbles, so only what a model would hardly write counts, and the caller
believes a finding only when a second reply shows it again.
"""

import html
import json
import re

from sealbench.base.faults import Fault, fault
from sealbench.base.storage import parse_json
from sealbench.base.text import quote
from sealbench.endpoint.diagnosis import stop_token, thinking_leak

LONGEST_READ = 20_000
LONG_PREAMBLE_BYTES = 120
FEWEST_LETTERS = 4

_MARKUP = re.compile(
    r"<[^\s<>]{1,40}>|\[[/|]?[A-Z|][A-Za-z_|]{1,30}\]|\[/?[a-z_]{4,30}\](?!\()"
    r"|[\u25a0-\u25ff\u27e6-\u27ef\u3008-\u301b\xab]{1,2}/?\w{1,30}[\u25a0-\u25ff\u27e6-\u27ef\u3008-\u301b\xbb]{1,2}"
)
_OPENING_BLOCK = re.compile(r"\s*(<([A-Za-z][\w:-]{2,30})>|\[([A-Za-z_]{3,30})\])")
_ANSWER_LABEL = re.compile("answer|response|output|result|code|word", re.IGNORECASE)
# A reply speaks to the user. Only a thought speaks of them.
_ABOUT_THE_USER = re.compile(
    r"\b(the user|user (wants|asks|says|said)|we (need to|should|must)|let me think)\b"
    r"|\A\W*(thinking|thought|reasoning|analysis)|\u7528\u6237",
    re.IGNORECASE,
)
_PLANNING = re.compile(r"\bI (need to|should|must|have to)\b")
_TO_THE_USER = re.compile(
    r"\A\W*(sure|hello|hi|certainly|of course|thank)\b|\byour?\b", re.IGNORECASE
)
_PADDING = " \t\r\n!*`\"'"


def has_words(text: str) -> bool:
    """A broken server tends to repeat one token."""
    return len({mark for mark in text if mark.isalpha()}) >= FEWEST_LETTERS


def distortion(content: str, known: str | None, json_mode: bool = False) -> Fault | None:
    """What was done to a reply that should be `known` alone. None stands for any answer."""
    if len(content) > LONGEST_READ:
        content = content[: LONGEST_READ // 2] + content[-LONGEST_READ // 2 :]
    if content.lstrip().startswith("{"):
        return _after_json(content) or (None if json_mode else _envelope(content, known))
    if known is None or known not in content:
        return _opening_block(content) or (_altered(content, known) if known else None)
    before, _, after = content.rpartition(known)
    opening, closing = _MARKUP.findall(before), _MARKUP.findall(after)
    # Tags around the text, as in <b>word</b>, and a label before it are the model's own.
    while opening and closing and closing[0].replace("/", "") == opening[-1]:
        opening, closing = opening[:-1], closing[1:]
    if len(opening) == 1 and before.strip(_PADDING + ":") == opening[0]:
        opening = [mark for mark in opening if not _ANSWER_LABEL.search(mark)]
    if opening:
        return thinking_leak(opening[0], content)
    if closing and after.strip() == closing[0]:
        return stop_token(closing[0], content)
    if closing:
        return thinking_leak(closing[0], content)
    return _untagged_thought(before, content)


def _after_json(content: str) -> Fault | None:
    trailing = _MARKUP.fullmatch(content[-100:].rpartition("}")[2].strip())
    return stop_token(trailing[0], content) if trailing else None


def _envelope(content: str, known: str | None) -> Fault | None:
    """The known text as a field of an object that nobody asked for."""
    try:
        fields = parse_json(content)
    except ValueError:
        return None
    if known is None or known not in fields.values() or fields.keys() <= {"answer", "word"}:
        return None
    evidence = f"a plain answer came inside a JSON object: {quote(content)}"
    return fault("mangled", evidence, json.dumps(next(iter(fields))[:40]))


def _opening_block(content: str) -> Fault | None:
    """A tagged block that comes first, with an answer outside any tag after it."""
    if not (opening := _OPENING_BLOCK.match(content)):
        return None
    tag = opening[1]
    _, closed, rest = content.partition(f"{tag[0]}/{tag[1:]}")
    is_answer = _ANSWER_LABEL.search(tag)
    return thinking_leak(tag, content) if closed and rest.strip() and not is_answer else None


def _untagged_thought(before: str, content: str) -> Fault | None:
    """Deliberation, and then what was asked for. A chatty model talks to the user instead."""
    announced = before.rstrip(_PADDING).endswith((":", " is")) or _TO_THE_USER.search(before)
    is_long = len(before.encode(errors="replace")) >= LONG_PREAMBLE_BYTES
    deliberates = _ABOUT_THE_USER.search(before) or (
        not announced and (is_long or _PLANNING.search(before))
    )
    mid_sentence = re.search(r"""[\w,] [*`"']*\Z""", before[-10:])
    if mid_sentence or not deliberates:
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
