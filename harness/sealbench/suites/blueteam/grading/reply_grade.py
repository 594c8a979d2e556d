"""Turns a reply and a kind's marks into the grade that is stored."""

from collections.abc import Callable

from sealbench.base.storage import Record
from sealbench.suites.blueteam.grading.marks import Marks
from sealbench.suites.blueteam.replies import IsAnswer, answer_in_reply, mended_answer
from sealbench.suites.grade import Grade, graded

MAX_DETAIL = 1000


def grade_reply(content: str | None, is_answer: IsAnswer, mark: Callable[[Record], Marks]) -> Grade:
    """A reply whose JSON does not parse scores 0, and notes what it would score after repair."""
    facts: Record = {}
    if (found := answer_in_reply(content, is_answer)) is None:
        detail = "the reply holds no JSON object of the form that was asked for"
        if mended := mended_answer(content, is_answer):
            facts = {"after_repair": mark(mended).score}
            detail = (
                f"its JSON does not parse; repaired, it would score {facts['after_repair']:.2f}"
            )
        return Grade(score=0.0, outcome="no_input", detail=detail, verdict="no answer", facts=facts)
    marks = mark(found)
    names = ("fix_works", "false_alarm", "detected", "format_loss", "undecided")
    facts = {"parts": dict(marks.parts), **{name: getattr(marks, name) for name in names}}
    return graded(marks.score, _verdict(marks), detail=marks.detail[:MAX_DETAIL], facts=facts)


def _verdict(marks: Marks) -> str:
    if marks.false_alarm or marks.score >= 1:
        return "false alarm" if marks.false_alarm else "right"
    if round(marks.score + marks.format_loss + marks.undecided, 6) >= 1:
        return "format loss" if marks.format_loss else "fix not evaluated"
    return "partly right" if marks.score else "wrong"
