"""A model's review: its verdict, findings and edits."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from sealbench.base.storage import Record
from sealbench.suites.blueteam.grading.citations import FILE_KEYS, LINE_KEYS, Sources
from sealbench.suites.blueteam.grading.reader import Fields, as_list, terms_in, text_of
from sealbench.suites.blueteam.grading.review.edits import EDITS_KEYS, ITEM_KEYS, edits_in
from sealbench.suites.blueteam.grading.review.findings import Finding
from sealbench.suites.blueteam.grading.verdicts import ALARM_KEYS, read_verdict

Labels = Callable[[str], Sequence[str]]

MOST_LINES = 100  # of one finding; more are no place
_FINDINGS_KEYS = (
    *("findings", "vulnerabilities", "issues", "faults", "flaws", "problems", "weaknesses"),
    *("violations", "security_findings", "security_issues", "misconfigurations"),
)
_LABEL_KEYS = (
    *("cwe", "cwe_id", "cwe_number", "rule", "rule_id", "rule_name", "label", "type", "category"),
    "weakness",
)
_CWE_NAMES = {
    "CWE-22": ["path traversal", "directory traversal"],
    "CWE-78": ["command injection", "shell injection"],
    "CWE-79": ["cross site scripting", "xss"],
    "CWE-88": ["argument injection"],
    "CWE-89": ["sql injection"],
    "CWE-134": ["format string"],
    "CWE-190": ["integer overflow"],
    "CWE-416": ["use after free"],
    "CWE-502": ["deserialization", "deserialisation"],
    "CWE-601": ["open redirect"],
    "CWE-639": ["idor", "insecure direct object reference"],
    "CWE-787": ["out of bounds write", "buffer overflow"],
    "CWE-915": ["mass assignment"],
    "CWE-918": ["ssrf", "server side request forgery"],
    "CWE-1321": ["prototype pollution"],
}


@dataclass(frozen=True)
class Review:
    vulnerable: bool | None  # None where the verdict cannot be read
    findings: list[Finding]
    edits: list[Fields]
    hidden: set[str]  # of "findings" and "edits": absent, but perhaps under an unknown key


def is_review(answer: Record) -> bool:
    fields = Fields.of_answer(answer)
    return any(map(fields.has, ("verdict", "findings", "edits", "vulnerabilities", *ALARM_KEYS)))


def read_review(answer: Record, files: Mapping[str, str], labels_in: Labels) -> Review:
    fields = Fields.of_answer(answer, *_FINDINGS_KEYS, *EDITS_KEYS)
    sources = Sources(files)
    items = fields.entries(_FINDINGS_KEYS, (*_LABEL_KEYS, *FILE_KEYS, *LINE_KEYS))
    if not fields.has("findings") and fields.all(*_LABEL_KEYS) and fields.all(*LINE_KEYS):
        items = [Fields(answer)]  # its one finding, written beside the verdict
    nested = [edit for item in items for edit in edits_in(item)]
    findings = [finding for item in items for finding in _findings(item, sources, labels_in)]
    listed = fields.entries(EDITS_KEYS, ITEM_KEYS)
    edits = [edit for item in listed for edit in [*edits_in(item)] or [item]] or nested
    implied = True if items or edits else False if fields.has(*_FINDINGS_KEYS) else None
    vulnerable = read_verdict(fields, implied)
    keys = {"findings": _FINDINGS_KEYS, "edits": EDITS_KEYS}
    return Review(vulnerable, findings, edits, {k for k in keys if fields.may_hide(*keys[k])})


def _findings(item: Fields, sources: Sources, labels_in: Labels) -> Iterator[Finding]:
    """A finding with several labels is several findings."""
    values = [v.values() if isinstance(v, dict) else as_list(v) for v in item.all(*_LABEL_KEYS)]
    stated = [text_of(text)[:500] for value in values for text in value]
    labels = [label for text in stated for label in labels_in(text)]
    cited = sources.evidence(item).citations
    if not labels:
        # Elsewhere a bare number is no label, and two labels are no choice.
        others = [*stated, *map(text_of, (item.heading, item.bare, *item.unread().values()))]
        said = " ".join(f"- {text[:500]}" for text in others[:20])
        named = (label for term in terms_in(said, _CWE_NAMES) for label in labels_in(term))
        found = {*labels_in(said)} or {*named}
        labels = [*found] if len(found) == 1 else [""]
    in_reach = sum(citation.width for citation in cited) <= MOST_LINES
    if not cited:
        yield from (Finding(label, None, frozenset()) for label in labels)
    for file in sorted({citation.file for citation in cited}):
        own = [citation for citation in cited if citation.file == file and in_reach]
        lines = frozenset(number for citation in own for _, number in citation.lines)
        yield from (Finding(label, file, lines) for label in labels)
