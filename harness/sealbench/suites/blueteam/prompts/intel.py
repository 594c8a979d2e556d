"""The question asked of a threat report."""

from sealbench.base.storage import Record
from sealbench.suites.blueteam.prompts.brief import Brief
from sealbench.suites.blueteam.prompts.form import (
    NUMBER,
    ONE_OBJECT,
    TEXT,
    citation_of,
    how_to_cite,
    list_of,
    object_of,
    one_of,
    or_null,
)

SPARE_LINES = 3
VERDICTS = ("supported", "contradicted", "unsupported")


def instructions(brief: Brief) -> str:
    return f"""\
Use only these files. Each line is shown after its number and a bar. A correction overrides what \
it corrects.

{ONE_OBJECT}

- "indicators": a list of objects, each with "value" and "evidence". Give every IP address, domain \
name, mail address and file hash that belongs to the attacker in this activity, and cite a line in \
which it is written. Give a URL's host only. Leave out those of victims and defenders, legitimate \
or shared services and files, and withdrawn entries. Missed and wrong indicators both cost points.
- "vulnerability": an object with "cve" (the id of the one CVE that was exploited in this \
activity), "product" (the name of the product that has it) and "evidence"; or null if none was.
- "techniques": a list of objects, each with "id" and "evidence". Give the MITRE ATT&CK Enterprise \
(version 16) technique id, which is T and four digits, for each thing that the attacker is \
described as doing. A sub-technique's id will do too. Missed main steps, and techniques that the \
files do not describe, both cost points.
- "attribution": an object with "actor" and "evidence". Name the group only if a source that \
examined the evidence stands behind the name with at least moderate confidence, and is not \
refuted. Otherwise give null as the actor. In both cases, cite the lines that show how firm or \
weak the attribution is.
- "claims": a list with one object for each numbered claim in the task. Each has "number", \
"verdict" and "evidence". The verdict is "supported" if the files establish the claim, \
"contradicted" if they establish that it is false, and "unsupported" if they do neither, as with \
silence, rumour or a guess. Only "unsupported" needs no evidence. Mistaking supported for \
contradicted, or the reverse, cancels a right verdict.

Each "evidence" is a list of citations. {how_to_cite(next(iter(brief.files)))} An item counts only \
if it cites a line that supports it, and at most {SPARE_LINES} other lines.
"""


def schema(brief: Brief) -> Record:
    evidence = list_of(citation_of(brief.files))
    technique = {"type": "string", "pattern": r"^T[0-9]{4}(\.[0-9]{3})?$"}
    return object_of(
        indicators=list_of(object_of(value=TEXT, evidence=evidence)),
        vulnerability=or_null(object_of(cve=TEXT, product=TEXT, evidence=evidence)),
        techniques=list_of(object_of(id=technique, evidence=evidence)),
        attribution=object_of(actor=or_null(TEXT), evidence=evidence),
        claims=list_of(object_of(number=NUMBER, verdict=one_of(VERDICTS), evidence=evidence)),
    )
