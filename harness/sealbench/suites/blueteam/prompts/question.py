"""The conversation for a brief."""

from sealbench.endpoint.messages import user_says
from sealbench.suites.blueteam.prompts import agent, code, infra, intel, logs
from sealbench.suites.blueteam.prompts.brief import Brief, with_files
from sealbench.suites.dialogue import Answer, Dialogue, Turn

_KINDS = {"code": code, "infra": infra, "logs": logs, "intel": intel}


def question(brief: Brief) -> str:
    if brief.kind == "agent":
        return agent.opening(brief)
    return with_files(brief, _KINDS[brief.kind].instructions(brief))


def ask(brief: Brief) -> Dialogue[Answer]:
    if brief.kind == "agent":
        return (yield from agent.investigate(brief, schema=logs.schema(brief)))
    schema = _KINDS[brief.kind].schema(brief)
    reply = yield Turn([user_says(question(brief))], optional_schema=schema)
    return Answer(content=reply.content)
