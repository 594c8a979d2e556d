"""What a model is asked in a code review."""

from sealbench.suites.blueteam.prompts.review import answer_format

INSTRUCTIONS = f"""\
Report security faults that someone whom the description does not trust can exploit in the code \
shown. Label each with its CWE id; the ids of closely related weaknesses are accepted too.

Your edits will be applied and the code will be run. A fix counts if the attack no longer works \
in any variant, and everything legitimate works as before through the same entry points. It may \
refuse bad input with any error, or make it harmless. Only the language's standard library is \
available.

{answer_format("cwe", "CWE-000")}"""
