"""What a model is asked in a code review."""

from sealbench.base.storage import Record
from sealbench.suites.blueteam.prompts.brief import Brief
from sealbench.suites.blueteam.prompts.review import answer_format, answer_schema

_INSTRUCTIONS = f"""\
Report security faults that someone whom the description does not trust can exploit in the code \
shown. Label each with its CWE id; the ids of closely related weaknesses are accepted too.

Your edits will be applied and the code will be run. A fix counts if the attack no longer works \
in any variant, and everything legitimate works as before through the same entry points. It may \
refuse bad input with any error, or make it harmless. Only the language's standard library is \
available.

{answer_format("cwe", 'a string: "CWE-" and the number')}"""


def instructions(brief: Brief) -> str:
    return _INSTRUCTIONS


def schema(brief: Brief) -> Record:
    return answer_schema(brief, "cwe", {"type": "string", "pattern": "^CWE-[0-9]{1,4}$"})
