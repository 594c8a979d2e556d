"""The answer format that code review and infrastructure review share."""

TOLERANCE = 3  # how far a cited line may be from the fault
WIDEST_RANGE = 15

EDITS = """\
Each edit replaces one piece of one of the files above. "find" is text copied from that file, \
without the line numbers; it may span lines. If it occurs more than once, add "line": the number \
of the line where the occurrence you mean starts. "replace" is the text to put in its place, with \
its indentation ("" deletes). To insert, find a neighbouring line and repeat it in "replace". To \
rewrite a whole file, leave "find" out. Edits apply in order. No file can be added."""


def answer_format(label_key: str, label_example: str) -> str:
    """`label_key` is the field of a finding that holds its label, such as "cwe" or "rule"."""
    return f"""\
Reply with one JSON object:

{{"verdict": "vulnerable" or "clean",
 "findings": [{{"{label_key}": "{label_example}", "file": "path", "line": 12, "why": "briefly"}}],
 "edits": [{{"file": "path", "find": "old text", "replace": "new text"}}]}}

There may be no fault, one, or several. If there is none, give the verdict "clean" and leave both \
lists empty. Otherwise give one finding for each fault, and edits that fix them all.

A finding has one label, and a line within {TOLERANCE} of where the harm is done or where the \
wrong decision is made. A range such as "12-15" may cover up to {WIDEST_RANGE} lines. A finding \
that is no real fault lowers the score, so leave out general advice.

{EDITS}"""
