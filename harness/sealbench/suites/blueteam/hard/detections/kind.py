"""Runs the model's rule on the hidden logs. Each mistake cancels one attack that it caught."""

import json
import re
from collections.abc import Mapping
from itertools import takewhile
from typing import Annotated, Any

from pydantic import BaseModel, Field

from sealbench.base.storage import Record
from sealbench.base.text import count_of
from sealbench.endpoint.messages import user_says
from sealbench.suites.blueteam.grading.marks import Marks, unreadable_answer
from sealbench.suites.blueteam.grading.reader import Fields
from sealbench.suites.blueteam.grading.reply_grade import grade_reply
from sealbench.suites.blueteam.hard.case import Drawn, Kind, with_whole_files
from sealbench.suites.blueteam.hard.detections import controls, generator, limits
from sealbench.suites.blueteam.prompts import form
from sealbench.suites.blueteam.prompts.brief import Brief
from sealbench.suites.canary.builtin.rng import Rng
from sealbench.suites.dialogue import Answer, Dialogue, Turn
from sealbench.suites.grade import Grade
from sealbench.verifier.verifier import Verifier

INSTRUCTIONS = f"""\
Your rule will run on other logs of this form, which use all that the manual allows and are full \
of near misses. Each false alarm, and each attack that it misses, cancels one attack that it \
catches.

Only the rule's `detection` is read. It may use wildcards, and the modifiers \
{", ".join(limits.MODIFIERS)}. Plain values match in any letter case. `re` is RE2, which has no \
lookaround or backreference; it is case-sensitive without `i`, and matches anywhere unless \
anchored. The rule may have {limits.MAX_RULE:,} characters and {limits.MAX_VALUES:,} values, and \
its condition {limits.MAX_CONDITION:,} characters, with brackets {limits.MAX_NESTING} deep.

Reply with one rule, as YAML in a fenced code block, or as the string "rule" of a JSON object."""
SCHEMA = form.object_of(rule=form.TEXT)
_RULE_KEYS = ("rule", "sigma_rule", "sigma", "yaml")
_FENCE = re.compile(r"^[ \t]*(?:```|~~~).*$", re.MULTILINE)
_DETECTION = re.compile(r"^( *)detection *:", re.MULTILINE | re.IGNORECASE)

_Text = Annotated[str, Field(max_length=1_000)]
_Events = Annotated[
    list[Annotated[dict[_Text, _Text], Field(max_length=10)]], Field(min_length=1, max_length=500)
]


class Truth(BaseModel, extra="forbid", frozen=True):
    attacks: _Events
    benign: _Events
    rule: str  # written from the manual and the policy


class Detections(Kind[Truth]):
    truth_model = Truth

    def generate(self, rng: Rng, level: int) -> Drawn:
        return generator.generate(rng, level)

    def ask(self, brief: Brief) -> Dialogue[Answer]:
        question = with_whole_files(brief.task, brief.files, INSTRUCTIONS)
        reply = yield Turn([user_says(question)], optional_schema=SCHEMA)
        return Answer(content=reply.content)

    def is_answer(self, found: Record) -> bool:
        return Fields(found).has("detection", *_RULE_KEYS)

    def grade(self, truth: Truth, answer: Answer) -> Grade:
        rule = yaml_rule_in(answer.content)
        content = json.dumps({"rule": rule}) if rule else answer.content
        return grade_reply(content, self.is_answer, lambda found: self._marks(truth, found))

    def _marks(self, truth: Truth, found: Record) -> Marks:
        from sealbench.suites.blueteam.hard.detections.sigma import matching

        try:
            detection = _detection(_rule_text(found))
        except ValueError as error:
            return unreadable_answer(f"the rule: {error}")
        try:
            matched = matching(detection, truth.attacks + truth.benign)
        except ValueError as error:
            return Marks(0, f"the rule cannot run: {error}")
        attacks = len(truth.attacks)
        caught = sum(number < attacks for number in matched)
        false, missed = len(matched) - caught, attacks - caught
        return Marks(
            round(max(caught - missed - false, 0) / attacks, 9),
            f"caught {caught} of {attacks} attacks, with {count_of(false, 'false alarm')}",
            {"precision": caught / (len(matched) or 1), "recall": caught / attacks},
        )

    def controls(self, brief: Brief) -> Mapping[str, Answer]:
        rules = controls.detections(brief)
        return {name: Answer(content=json.dumps({"detection": d})) for name, d in rules.items()}

    def solve(self, brief: Brief, truth: Truth, verifier: Verifier) -> Answer:
        return Answer(content=truth.rule)


def yaml_rule_in(content: str | None) -> str | None:
    """The detection of the last fenced block with one. Without a fence, all the text is a block.

    The rest of the rule is left out, so a slip in its title costs nothing.
    """
    pieces = _FENCE.split(content or "")
    for block in reversed(pieces[1::2] or pieces):
        if (start := _DETECTION.search(block)) and not block.lstrip().startswith("{"):
            first, *lines = block[start.start() :].split("\n")
            inside = re.compile(rf" {{{len(start[1]) + 1}}}|\s*(?:#|$)")
            return "\n".join([first, *takewhile(inside.match, lines)])
    return None


def _rule_text(found: Record) -> str:
    rule = found if Fields(found).has("detection") else Fields(found).one(*_RULE_KEYS)
    if isinstance(rule, str):
        return yaml_rule_in(rule) or rule
    return json.dumps(rule, ensure_ascii=False) if isinstance(rule, dict) else ""


def _detection(rule: str) -> dict[Any, Any]:
    from sealbench.suites.blueteam.grading.infra.documents import WorkflowLoader, read_yaml

    if len(rule) > limits.MAX_RULE:
        raise ValueError(f"it has over {limits.MAX_RULE:,} characters")
    documents = [each for each in read_yaml("it", rule, WorkflowLoader) if isinstance(each, dict)]
    found = [v for each in documents for k, v in each.items() if str(k).lower() == "detection"]
    if len(found) != 1 or not isinstance(found[0], dict):
        raise ValueError("it must have one detection, which is a mapping")
    return found[0]
