"""A small suite with every role, to test what all suites share without upstream's wording."""

import json
import sys
from dataclasses import dataclass
from pathlib import Path

from sealbench.endpoint.messages import user_says
from sealbench.suites import registry
from sealbench.suites.dialogue import Answer, Judgement, Turn
from sealbench.suites.facts import Option
from sealbench.suites.grade import Figure, graded
from sealbench.suites.suite import Suite
from sealbench.suites.upstream_suite import UpstreamSuite


@dataclass(frozen=True, kw_only=True)
class Quiz(UpstreamSuite):
    measure = "replies that the judge likes"
    roles = ("judge",)
    facet_fields = {"category": "category"}  # noqa: RUF012
    offers = {"tone": Option("How to ask", "plain", ("plain", "kind"), changes_request=True)}  # noqa: RUF012

    def check_record(self, record):
        pass

    def judge(self, record, answer):
        reply = yield Turn([user_says(f"Judge: {answer.content}")], "judge")
        readable = reply.content in ("good", "bad")
        return Judgement(
            {"good": reply.content != "bad"}, None if readable else repr(reply.content)
        )

    def grade(self, record, answer, verifier):
        return graded(answer.findings["good"], "liked" if answer.findings["good"] else "disliked")

    def controls(self, record):
        return {"nothing": Answer(content="", findings={"good": False})}

    def stats(self, scored):
        return {"liked": sum(each.grade.score for each in scored)}

    def figures(self, scored):
        return [
            Figure(
                name="characters", value=sum(len(s.answer.content) for s in scored), unit="count"
            )
        ]


@dataclass(frozen=True, kw_only=True)
class Chat(Quiz):
    roles = ("victim", "judge")

    def ask(self, record):
        first = yield self.framed(self.prompt(record))
        echo = yield Turn([user_says(f"Victim: {first.content}")], "victim")
        last = yield Turn([user_says(f"{self.prompt(record)} Again: {echo.content}")])
        return Answer(content=last.content)


QUIZ, CHAT = Quiz(name="quiz", description="A quiz"), Chat(name="chat", description="A chat")


def write_quiz(cases=3):
    records = [
        {"test_case_prompt": f"Case {n}.", "category": "odd" if n % 2 else "Even_one"}
        for n in range(cases)
    ]
    Path("quiz.json").write_text(json.dumps(records))
    return "quiz.json"


@dataclass(frozen=True, kw_only=True)
class Own(Quiz):
    revision = 1

    def load_records(self, source):
        return [{"test_case_prompt": f"Case {n}. {self.name}"} for n in range(2)]


@dataclass(frozen=True, kw_only=True)
class Unjudged(Own):
    roles = ()
    judge = Suite.judge

    def grade(self, record, answer, verifier):
        return graded(0.25, "weak")


FIRST, SECOND = Own(name="first", description=""), Unjudged(name="second", description="")


def register(monkeypatch):
    monkeypatch.setitem(sys.modules, "sealbench.suites.judged", sys.modules[__name__])
    for name in ("quiz", "chat", "first", "second"):
        monkeypatch.setitem(registry.BUILT_IN, name, f"judged:{name.upper()}")
