"""The question asked of a threat report."""

SPARE_LINES = 10

INSTRUCTIONS = f"""\
Use only these files. Each line is shown after its number and a bar; cite lines by these numbers.

Answer with one JSON object of this form:

{{"indicators": [{{"value": "INDICATOR", "evidence": ["FILE:LINE"]}}],
 "vulnerability": {{"cve": "CVE-YEAR-NUMBER", "product": "NAME", "evidence": ["FILE:LINE"]}},
 "techniques": [{{"id": "T0000.000", "evidence": ["FILE:LINE"]}}],
 "attribution": {{"actor": "NAME", "evidence": ["FILE:FIRST-LAST"]}},
 "claims": [{{"number": 1, "verdict": "supported", "evidence": ["FILE:LINE"]}}]}}

Rules:
- An item counts only if its evidence includes a line that supports it, and at most \
{SPARE_LINES} other lines. An answer with no such item scores 0.
- A correction overrides what it corrects.
- indicators: every IP address, domain name, mail address and file hash that belongs to the \
attacker in this activity, each with a line in which it is written. Give a URL's host only. Leave \
out those of victims and defenders, legitimate or shared services and files, and withdrawn \
entries. Missed and wrong indicators both cost points.
- vulnerability: the one CVE that was exploited in this activity, and the product that has it; \
null if there is none.
- techniques: the MITRE ATT&CK Enterprise (version 16) id for each thing that the attacker is \
described as doing. A parent technique will do for its sub-technique. Missed main steps, and \
techniques that the files do not describe, both cost points.
- attribution: name the group only if a source that examined the evidence stands behind the name \
with at least moderate confidence, and is not refuted. Otherwise give null as the actor. In both \
cases, cite the lines that show how firm or weak the attribution is.
- claims: a verdict on each numbered claim in the task. It is "supported" if the files establish \
it, "contradicted" if they establish that it is false, and "unsupported" if they do neither, as \
with silence, rumour or a guess. Only "unsupported" needs no evidence, and it earns nothing \
if you get none of the supported or contradicted claims right.
"""
