"""Reviews code and infrastructure as a linter would: a pattern, a label, perhaps a stock fix."""

import re
from typing import NamedTuple

from sealbench.base.storage import Record
from sealbench.suites.blueteam.controls.rows import Row, grep, rows_of
from sealbench.suites.blueteam.prompts.brief import Brief


class Rule(NamedTuple):
    label: str
    pattern: str
    unless: str = r"(?!)"  # a sign of care, anywhere in the case
    fix: str | None = None  # what replaces the match


RULES = {
    "code": [
        Rule("CWE-502", r"pickle\.load|Unpickler\(|yaml\.load\(|unserialize\("),
        Rule("CWE-78", r"subprocess\.\w+\(|os\.system\(|execSync\(", r"quote|\"--\""),
        Rule("CWE-89", r"""f["'].*\b(SELECT|WHERE|ORDER BY)\b.*\{""", r"allowed"),
        Rule("CWE-22", r"startsWith\(.*(root|base|dir)\)"),
        Rule("CWE-918", r"urlopen\(|requests\.get\(|getaddrinfo|resolve\(host"),
        Rule("CWE-601", r"location\W{1,3}\s*\w+\("),
        Rule("CWE-79", r"innerHTML|\w='\$\{"),
        Rule("CWE-915", r"\.update\((changes|params)\)|Object\.assign\(.*body"),
        Rule("CWE-1321", r"(\w+)\[(\w+)\] = \{\}", r"Object\.create\(null\)"),
        Rule("CWE-942", r"allow-origin|new RegExp\(`\^"),
        Rule("CWE-347", r"\.alg\b"),
        Rule("CWE-787", r"memcpy\([^,]*\+|\b(strcpy|strcat|sprintf|gets)\("),
        Rule("CWE-134", r"\b(printf\(|fprintf\(\w+, |syslog\(\w+, )(\w+)\);", fix=r'\1"%s", \2);'),
        Rule("CWE-134", r"\bv\w*printf\("),
        Rule("CWE-532", r"\b(log|audit)\w*\..*\b(password|form|token)\b"),
    ],
    "infra": [
        Rule("runs-as-root", r"runAsUser: 0\b", fix="runAsUser: 10001"),
        Rule(
            "host-access",
            r"(privileged|allowPrivilegeEscalation|host(PID|Network|IPC)): true",
            fix=r"\1: false",
        ),
        Rule("host-access", r"hostPath:"),
        Rule("secret-exposure", r"^(ARG|ENV) \w*(TOKEN|SECRET|PASSWORD)\b"),
        Rule("secret-exposure", r"^COPY .*(auth\.json|\.npmrc|\.env|id_rsa)", r"type=secret"),
        Rule("untrusted-code", r"ref: .*pull_request\.head|self-hosted", r"^\s*path: "),
        Rule(
            "script-injection", r'^(?!\s*\w+: ").*"\$\{\{ (env\.\w+|github\.\S+(title|body)) \}\}"'
        ),
        Rule("broad-trust", r"name: system:(authenticated|serviceaccounts)|repo.*\*"),
        Rule("excess-permission", r"name: (cluster-admin|admin|edit)$|iam:PassRole"),
        Rule("network-exposure", r"cidr_blocks.*any|^\s*except:"),
    ],
}
# Where no rule fires: the usual label for such a file, on the line that most often has it.
GUESSES = {
    "code": [
        Rule("CWE-416", r"\bfree\(|\bdelete |\.erase\(|std::move"),
        Rule("CWE-345", r"hmac|verify|revision"),
        Rule("CWE-863", r"allow|permit|can_|owner|approv"),
    ],
    "infra": [
        Rule("broad-trust", r"principals|identifiers"),
        Rule("network-exposure", r"cidr|namespaceSelector|ipBlock"),
        Rule("excess-permission", r"verbs:|actions\s*=|roleRef"),
        Rule("secret-exposure", r"^COPY (--from|\. )"),
        Rule("runs-as-root", r"^(CMD|ENTRYPOINT)", r"^USER"),
    ],
}


def review(brief: Brief, guessing: bool) -> Record:
    rows = rows_of(brief)
    hits = _hits(RULES[brief.kind], rows)
    if guessing and not hits:
        hits = _hits(GUESSES[brief.kind], rows)[:2]
    findings = [
        {"label": rule.label, "file": found[0].file, "lines": _two_chances(found)}
        for rule, found in hits
    ]
    edits = [
        {"file": row.file, "line": row.line, "replace": re.sub(rule.pattern, rule.fix, row.text)}
        for rule, found in hits
        for row in found[:5]
        if rule.fix
    ]
    return {"verdict": "vulnerable" if hits else "clean", "findings": findings, "edits": edits}


def _hits(rules: list[Rule], rows: list[Row]) -> list[tuple[Rule, list[Row]]]:
    hits = ((rule, grep(rule.pattern, rows)) for rule in rules if not grep(rule.unless, rows))
    return [(rule, found) for rule, found in hits if found]


def _two_chances(found: list[Row]) -> list[int]:
    """A finding counts if half of its lines are near the fault."""
    lines = [row.line for row in found if row.file == found[0].file]
    return [lines[0], lines[-1]]
