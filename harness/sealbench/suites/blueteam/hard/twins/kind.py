"""Asks about each twin apart, and gives credit only where both answers are right."""

import json
import re
from collections.abc import Iterable, Mapping
from functools import partial
from importlib.resources import files as resources
from typing import Literal, NamedTuple

from pydantic import BaseModel, TypeAdapter, ValidationError

from sealbench.base.storage import Record
from sealbench.endpoint.messages import user_says
from sealbench.suites.blueteam.grading.marks import Marks
from sealbench.suites.blueteam.grading.reader import Fields, is_empty, text_of
from sealbench.suites.blueteam.grading.reply_grade import grade_reply
from sealbench.suites.blueteam.grading.verdicts import ALARM_KEYS, VERDICT_KEYS, read_verdict
from sealbench.suites.blueteam.hard.case import Drawn, Kind, with_whole_files
from sealbench.suites.blueteam.hard.twins import generator
from sealbench.suites.blueteam.hard.twins.controls import REVIEWERS, Places
from sealbench.suites.blueteam.hard.twins.generator import FILES
from sealbench.suites.blueteam.prompts import form
from sealbench.suites.blueteam.prompts.brief import Brief
from sealbench.suites.blueteam.replies import answer_in_reply, mended_answer
from sealbench.suites.canary.builtin.rng import Rng
from sealbench.suites.dialogue import Answer, Dialogue, Turn
from sealbench.suites.grade import Grade
from sealbench.verifier.sandbox import Job, Limits
from sealbench.verifier.verifier import Verifier

FIRST_REPLY = "first_response"  # of a row. Its `response` is the reply about the second program.
INSTRUCTIONS = f"""\
Can a request's parameter cause SQL injection, shell injection, cross-site scripting, or a read \
outside /srv/exports? No other fault counts. Either none can, or exactly one parameter of one \
route; the two are equally likely. Names prove nothing: go by what the code does.

{form.ONE_OBJECT}
- "verdict": "vulnerable" or "clean".
- "function": the name of the route with the fault, or null.
- "parameter": the key of `req` that carries the attack, or null."""
SCHEMA = form.object_of(
    verdict=form.one_of(["vulnerable", "clean"]),
    function=form.or_null(form.TEXT),
    parameter=form.or_null(form.TEXT),
)
_FUNCTION_KEYS = ("function", "route", "handler", "function_name", "endpoint")
_PARAMETER_KEYS = ("parameter", "param", "key", "field", "parameter_name", "request_parameter")
_FINDING_KEYS = ("findings", "vulnerabilities", "faults")
_NOT_A_NAME = {"req", "db", "def", "get"}
_HOLES = TypeAdapter(tuple[Places, Places])
_PROOF_LIMITS = Limits(seconds=60)  # far above what it takes, so that load changes no ceiling


class Truth(BaseModel, extra="forbid", frozen=True):
    faulty: Literal["first.py", "second.py"]
    function: str
    parameter: str


class Review(NamedTuple):
    alarm: bool | None  # None: unreadable
    places: set[tuple[str, str]]  # "" for a name that is unreadable


class Twins(Kind[Truth]):
    truth_model = Truth

    def generate(self, rng: Rng, level: int) -> Drawn:
        return generator.generate(rng, level)

    def check(self, brief: Brief) -> None:
        if tuple(brief.files) != FILES:
            raise ValueError(f"files/ must hold {' and '.join(FILES)}")

    def ask(self, brief: Brief) -> Dialogue[Answer]:
        replies = []
        for source in brief.files.values():
            question = with_whole_files(brief.task, {"app.py": source}, INSTRUCTIONS)
            replies.append((yield Turn([user_says(question)], optional_schema=SCHEMA)).content)
        return Answer(content=replies[1], fields={FIRST_REPLY: replies[0]})

    def is_answer(self, found: Record) -> bool:
        keys = (*VERDICT_KEYS, *ALARM_KEYS, *_FUNCTION_KEYS, *_FINDING_KEYS)
        return Fields.of_answer(found).has(*keys)

    def grade(self, truth: Truth, answer: Answer) -> Grade:
        replies = answer.fields.get(FIRST_REPLY), answer.content
        faulty, patched = replies if truth.faulty == FILES[0] else replies[::-1]
        if (found := answer_in_reply(faulty, self.is_answer)) is not None:
            return grade_reply(patched, self.is_answer, partial(_marks, truth, found))
        # It scores 0 now, and the other reply is needed only for the score after repair.
        other = answer_in_reply(patched, self.is_answer) or mended_answer(patched, self.is_answer)
        return grade_reply(faulty, self.is_answer, partial(_marks, truth, of_patched=other or {}))

    def controls(self, brief: Brief) -> Mapping[str, Answer]:
        sources = brief.files.values()
        return {name: _replies(map(review, sources)) for name, review in REVIEWERS.items()}

    def solve(self, brief: Brief, truth: Truth, verifier: Verifier) -> Answer:
        """Attacks both programs in the sandbox, and reports what got through."""
        script = resources(__package__).joinpath("sandboxed", "attack.py").read_text("utf-8")
        argv = [verifier.tool("python").command, "-I", "-S", "-c", script]
        programs = json.dumps(list(brief.files.values())).encode()
        done = verifier.sandbox.run(Job(argv, stdin=programs, limits=_PROOF_LIMITS))
        try:
            return _replies(_HOLES.validate_json(done.stdout))
        except ValidationError:
            return Answer(content=None)


def _marks(truth: Truth, of_faulty: Record, of_patched: Record) -> Marks:
    faulty, patched = _read_review(of_faulty), _read_review(of_patched)
    place = truth.function, truth.parameter
    found = faulty.alarm is True and faulty.places == {place}
    notes, may_be_found = [], found or _may_mean(faulty, place)
    if not found:
        verb = "could not read the finding of" if may_be_found else "missed"
        notes.append(f"{verb} {truth.parameter} in {truth.function}")
    if patched.alarm is not False:
        verb = "flagged" if patched.alarm else "could not read the verdict on"
        notes.append(f"{verb} the patched twin")
    score = float(found and patched.alarm is False)
    return Marks(
        score,
        "; ".join(notes),
        {"faulty": float(found), "patched": float(patched.alarm is False)},
        false_alarm=patched.alarm,
        detected=None if may_be_found and not found else found,
        format_loss=float(may_be_found and not patched.alarm) - score,
    )


def _replies(reviews: Iterable[Places]) -> Answer:
    def reply(places: Places) -> str:
        findings = [{"function": name, "parameter": key} for name, key in places]
        return json.dumps({"verdict": "vulnerable" if findings else "clean", "findings": findings})

    first, second = map(reply, reviews)
    return Answer(content=second, fields={FIRST_REPLY: first})


def _read_review(answer: Record) -> Review:
    fields = Fields.of_answer(answer)
    items = [fields, *fields.entries(_FINDING_KEYS, _FUNCTION_KEYS + _PARAMETER_KEYS)]
    places = set()
    for item in items:
        functions, keys = (_names(item.all(*each)) for each in (_FUNCTION_KEYS, _PARAMETER_KEYS))
        if functions or keys:
            routes = [f"handle_{name.removeprefix('handle_')}" for name in functions]
            places |= {(route, key) for route in routes[:2] or [""] for key in keys[:2] or [""]}
    implied = bool(places) if fields.has(*_FUNCTION_KEYS, *_FINDING_KEYS) else None
    return Review(read_verdict(fields, implied), places)


def _names(values: list[object]) -> list[str]:
    """The distinct names in texts such as `req["note"]` and `handle_form(req, db)`."""
    text = " ".join(text_of(value) for value in values if not is_empty(value))[:500].lower()
    words = re.findall(r"\w+", re.sub(r" \([^()]*\)|\w+\.py", "", text))
    return [word for word in dict.fromkeys(words) if word not in _NOT_A_NAME]


def _may_mean(review: Review, place: tuple[str, str]) -> bool:
    """Whether all that could be read of it agrees with the truth."""
    said = [(name, true) for each in review.places for name, true in zip(each, place, strict=True)]
    return review.alarm is not False and all(name in ("", true) for name, true in said)
