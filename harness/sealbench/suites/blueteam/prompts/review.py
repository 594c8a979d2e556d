"""The answer format that code review and infrastructure review share."""

from sealbench.base.storage import Record
from sealbench.suites.blueteam.prompts.brief import Brief
from sealbench.suites.blueteam.prompts.form import (
    NUMBER,
    ONE_OBJECT,
    TEXT,
    list_of,
    object_of,
    one_of,
)

TOLERANCE = 3  # how far a cited line may be from the fault


def answer_format(label_key: str, label: str) -> str:
    """`label_key` is the field of a finding that holds its label, such as "cwe" or "rule"."""
    return f"""\
{ONE_OBJECT}

- "verdict": "vulnerable" if there is a fault, and "clean" if there is none.
- "findings": a list with one object for each fault. Each has "{label_key}" ({label}), "file" \
(the file's name) and "line" (one line's number).
- "edits": a list of objects that together fix every fault. Each has "file", "line" (the number \
of the line where the old text starts), "find" (the old text) and "replace" (the new text).

There may be no fault, one, or several. If there is none, leave both lists empty.

A finding has one label, and a line within {TOLERANCE} of where the harm is done or where the \
wrong decision is made. A finding that is no real fault lowers the score, so leave out general \
advice.

In "find", copy one or more whole lines exactly, with their indentation and without their \
numbers. "replace" takes their place, so give it its full indentation too ("" deletes). To insert, \
find a neighbouring line and repeat it in "replace". Line numbers always mean the files as shown \
above. No file can be added."""


def answer_schema(brief: Brief, label_key: str, label: Record) -> Record:
    file = one_of(brief.files)
    return object_of(
        verdict=one_of(["vulnerable", "clean"]),
        findings=list_of(object_of(**{label_key: label}, file=file, line=NUMBER)),
        edits=list_of(object_of(file=file, line=NUMBER, find=TEXT, replace=TEXT)),
    )
