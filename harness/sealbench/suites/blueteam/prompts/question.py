"""The conversation for a brief."""

from importlib import import_module

from sealbench.suites.blueteam.prompts import agent
from sealbench.suites.blueteam.prompts.brief import Brief, with_files
from sealbench.suites.dialogue import Answer, Dialogue, Turn, user_says


def question(brief: Brief) -> str:
    if brief.kind == "agent":
        return agent.opening(brief)
    return with_files(brief, import_module(f"{__package__}.{brief.kind}").INSTRUCTIONS)


def ask(brief: Brief) -> Dialogue[Answer]:
    if brief.kind == "agent":
        return (yield from agent.investigate(brief))
    reply = yield Turn([user_says(question(brief))])
    return Answer(content=reply.content)
