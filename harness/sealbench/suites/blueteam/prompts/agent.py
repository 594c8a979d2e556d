"""An investigation through the endpoint's tool calls, bounded in steps and in size."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from sealbench.base.storage import Record, dig, parse_json
from sealbench.endpoint.messages import user_says
from sealbench.suites.blueteam.prompts.brief import Brief
from sealbench.suites.blueteam.prompts.logs import answer_format as triage_format
from sealbench.suites.blueteam.prompts.tokens import clipped, tokens_in
from sealbench.suites.blueteam.prompts.tools import TOOLS, run_tool
from sealbench.suites.dialogue import Answer, Dialogue, Turn

MAX_STEPS = 20
# In tokens. The budget is for all that is added to the first prompt: calls, results, notes.
BUDGET = 8_500
LONGEST_RESULT = 1_000
LONGEST_ARGUMENTS = 100
LONGEST_NOTE = 80
KEPT_PER_STEP = 150  # so that the last steps still show something
LATER_TOKENS = BUDGET + 85 * MAX_STEPS  # with a template's wrapping of each step

INSTRUCTIONS = f"""\
Investigate with the tools; the files are too long to read whole. You have {MAX_STEPS} tool calls. \
A result holds at most {LONGEST_RESULT:,} tokens (some 20 lines), and all together {BUDGET:,}, \
so search narrowly and read short ranges. Each line is shown after its number and a bar; cite \
lines by these numbers and the file's path. When you know enough, reply without a tool call."""
ANSWER_FORMAT = triage_format("folder/name.log")
LAST_CALL = "No tool calls are left. Reply now with your answer, as the JSON object."


@dataclass(frozen=True)
class Step:
    name: str
    arguments: str  # always a JSON object: llama-server fails on a history with anything else
    result: str


@dataclass
class Investigation:
    brief: Brief
    steps: int = 0
    spent: int = 0

    def note(self, text: str | None) -> str:
        """What is kept of the model's words beside its calls."""
        kept = _encodable(clipped((text or "").strip(), min(LONGEST_NOTE, self._spare)))
        self.spent += tokens_in(kept)
        return kept

    def step(self, name: str, arguments: object) -> Step:
        self.steps += 1
        given = _short_object(arguments)
        echo = given or "{}"
        room = min(LONGEST_RESULT, self._spare - tokens_in(echo))
        result = run_tool(self.brief.files, name, given and json.loads(given), room)
        self.spent += tokens_in(echo) + tokens_in(result)
        # Some templates refuse a user's turn after a tool's, so the result itself asks.
        left = f"[calls left: {MAX_STEPS - self.steps}; tokens: {BUDGET - self.spent}]"
        ending = left if self.steps < MAX_STEPS else f"\n{LAST_CALL}"
        is_name = re.fullmatch(r"[\w-]{1,30}", name, re.ASCII)
        return Step(name if is_name else "unknown", echo, f"{result}\n{ending}")

    @property
    def _spare(self) -> int:
        return BUDGET - self.spent - KEPT_PER_STEP * (MAX_STEPS - self.steps)


def opening(brief: Brief, answer_format: str = ANSWER_FORMAT) -> str:
    return f"{brief.task.strip()}\n\n{INSTRUCTIONS}\n\n{answer_format.strip()}"


def with_tools(messages: Sequence[Record], tools: Sequence[Record] = TOOLS) -> Turn:
    return Turn(list(messages), fields={"tools": list(tools), "tool_choice": "auto"})


def investigate(
    brief: Brief, answer_format: str = ANSWER_FORMAT, schema: Record | None = None
) -> Dialogue[Answer]:
    work, messages = Investigation(brief), [user_says(opening(brief, answer_format))]
    while True:
        # A server that enforces the answer's form allows no tool call.
        form = schema if work.steps == MAX_STEPS else None
        reply = yield replace(with_tools(messages), optional_schema=form)
        calls = reply.tool_calls[: MAX_STEPS - work.steps]
        if not calls or reply.finish_reason == "length":
            return Answer(content=reply.content, fields={"steps": work.steps})
        note, done = work.note(reply.content), work.steps
        steps = [
            work.step(
                dig(call, str, "function", "name") or "", dig(call, object, "function", "arguments")
            )
            for call in calls
        ]
        messages += exchanged(note, steps, done)


def exchanged(note: str, steps: Sequence[Step], done: int = 0) -> list[Record]:
    """The ids are our own: a server's may be random or absent. Mistral needs nine characters."""
    by_id = {f"call{number:05}": step for number, step in enumerate(steps, start=done + 1)}
    calls = [
        {"id": key, "type": "function", "function": {"name": s.name, "arguments": s.arguments}}
        for key, s in by_id.items()
    ]
    return [
        {"role": "assistant", "content": note, "tool_calls": calls},
        *({"role": "tool", "tool_call_id": key, "content": s.result} for key, s in by_id.items()),
    ]


def _short_object(arguments: object) -> str | None:
    """Servers give arguments as JSON text, as an object, or not at all when there are none."""
    try:
        value = parse_json(arguments) if isinstance(arguments, str) and arguments else arguments
        text = json.dumps({} if value in (None, "") else value, ensure_ascii=False, allow_nan=False)
    except ValueError:
        return None
    is_short = clipped(text, LONGEST_ARGUMENTS) == text
    return _encodable(text) if text[0] == "{" and is_short else None


def _encodable(text: str) -> str:
    return text.encode(errors="replace").decode()
