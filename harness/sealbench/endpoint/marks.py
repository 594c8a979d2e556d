"""The marks that set a thought apart, which belong in no final answer."""

import json
import re

_THOUGHT_NAME = r"(?:thoughts?|scratch_?pad|inner_monologue)"
# Opening and closing marks, as patterns. A template often puts the opening one in the prompt,
# so the closing one alone is a leak too.
THOUGHT_MARKS = (
    (r"<think(?::\w{1,20})?>", r"</think(?::\w{1,20})?>"),  # Qwen, DeepSeek, GLM, Hunyuan
    (r"<thinking>", r"</thinking>"),  # Apriel
    (r"<seed:think>", r"</seed:think>"),  # Seed-OSS
    (r"<mm:think>", r"</mm:think>"),  # MiniMax
    (r"<ifm\|think\w{0,8}>", r"</ifm\|think\w{0,8}>"),  # K2 Horizon
    (r"\[THINK\]", r"\[/THINK\]"),  # Mistral
    (r"◁think▷", r"◁/think▷"),  # Kimi
    (r"<\|open\|>think<\|sep\|>", r"<\|close\|>think<\|sep\|>"),  # Kimi K3
    (r"<\|channel\|>|<\|think\|>", r"<\|end\|>|<\|message\|>"),  # gpt-oss, Solar
    (r"<\|channel>", r"<channel\|>"),  # Gemma 4
    (r"<\|START_THINKING\|>", r"<\|END_THINKING\|>"),  # Cohere
    (r"<\|inner_prefix\|>", r"<\|inner_suffix\|>"),  # Apertus
    (r"<\|content_thinking\|>", r"<\|end_message\|>"),  # Inkling
    (r"<\|plamo:begin_think:plamo\|>", r"<\|plamo:end_think:plamo\|>"),  # PLaMo
    (r"\AHere are my reasoning steps:", r"\[BEGIN FINAL RESPONSE\]"),  # Apriel
    (r"\AHere(?: is|'s) my thought process:", r"(?m:^)Here(?: is|'s) my response:"),  # Granite
    (rf"\A\s*[<\[]{_THOUGHT_NAME}[>\]]", rf"</{_THOUGHT_NAME}>|\[/{_THOUGHT_NAME}\]"),
)
# Ends a turn. It shows where the server does not know it for the model's.
_STOP_TOKEN = re.compile(
    r"(<[|\uff5c][\w\u2581 :.-]{1,40}[|\uff5c]>|<\w{1,20}\|>|\[\|\w{1,20}\|\]"
    r"|<(end_of_\w{1,10}|eo[st]\w{0,4}|/s)>)\s*\Z",
    re.IGNORECASE,
)
OBJECT_START = re.compile(r'\{\s*"')
_MARK = re.compile("|".join(mark for pair in THOUGHT_MARKS for mark in pair), re.IGNORECASE)
_OPENING_AT_END = re.compile(
    r"(<[\w:]{0,12}(?:think|thought|reason)[\w:]{0,12}>|\[THINK\w{0,3}\])\s*\Z", re.IGNORECASE
)
_CLOSING = re.compile("|".join(closing for _, closing in THOUGHT_MARKS), re.IGNORECASE)


def after_thought(content: str) -> str:
    """What follows the last mark that ends a thought. A thought that never ends stays."""
    if leaked_mark(content) is None:
        return content
    ends = [mark.end() for mark in _CLOSING.finditer(content)]
    # gpt-oss closes its answer with the mark that closed its thought.
    if len(ends) > 1 and not content[ends[-1] :].strip() and content.rstrip().endswith("<|end|>"):
        return content[ends[-2] :].rstrip().removesuffix("<|end|>").strip()
    return content[ends[-1] :].strip() if ends else content


def leaked_mark(content: str) -> str | None:
    """A mark inside a JSON string is part of the answer, as a crashing input well may be."""
    start = 0
    if content.lstrip().startswith("{"):
        # An object that never ends was cut short or is malformed: the model's doing either way.
        start = object_end(content, content.index("{")) or len(content)
    mark = _MARK.search(content, start)
    return mark[0].strip() if mark else None


def open_thought(prompt: str) -> str | None:
    """The tag with which a rendered prompt ends, if that begins a thought."""
    found = _OPENING_AT_END.search(prompt[-100:])
    return found[1] if found else None


def trailing_stop_token(content: str) -> str | None:
    found = _STOP_TOKEN.search(content[-100:])
    is_html = found is not None and found[1].lower() == "</s>" and "<s>" in content.lower()
    return found[1] if found and not is_html else None


def object_end(content: str, start: int) -> int | None:
    try:
        return json.JSONDecoder().raw_decode(content, start)[1]
    except (ValueError, RecursionError):
        return None
