"""Triages logs by signatures, and by following the outside address that they lead to."""

import re
from collections import Counter

from sealbench.base.storage import Record
from sealbench.suites.blueteam.controls.rows import Row, cited, grep, rows_of
from sealbench.suites.blueteam.prompts.brief import Brief

SIGNATURES = {
    "exploitation": r"union.select|\.\./\.\.|%27|module.*load|replicaof"
    r"|\.(php|aspx|phtml)\b.*\b(200|cmd=)",
    "malicious_execution": r"whoami|curl.* -s?o |w3wp.*cmd\.exe|RunShellScript",
    "persistence": r"new user.*UID=0|crontab|CurrentVersion.Run|\b7045\b.*temp"
    r"|CreateAccessKey|CreateUser|factor\.activate|privilege 15",
    "privilege_escalation": r"checkpoint-action|sudo.*-exec|role=cluster-admin",
    "credential_theft": r"\b4769\b.*svc.*0x17|cat.\S*\.ssh|cat.\S*id_"
    r"|findstr.*password|list\s\S*secrets",
    "defense_evasion": r"log was cleared|no logging|MoveToFolder=(RSS|Deleted)",
    "mfa_abuse": r"push.*(denied|deny)|recovery code",
    "destruction": r"\.(lockd?|locked|enc|crypt)\b|ransom|vssadmin.*delete"
    r"|(decrypt|recover|restore)\w*\.txt",
    "resource_abuse": r"stratum|xmrig|:3333|gpu",
    "data_theft": r"pg_dump.* -t |SnapshotAttribute|tar -a?cf.*zip",
    "phishing": r"UrlClick|consent to",
}
ACTIONS = {
    "block_address": "attacker_addresses",
    "reset_credentials": "compromised_accounts",
    "revoke_sessions": "compromised_accounts",
    "isolate_host": "malicious_execution",
    "remove_persistence": "persistence",
    "revert_changes": "persistence",
    "restore_backup": "destruction",
}
_PLANNED = r"\b(change \d+|plan|notices?|scheduled for)\b"
_SUCCESS = r"accepted|success|login|signed|initiated|sasl|GetCaller|\bok\b"
_OUTSIDE = re.compile(r"\b(?!10\.|127\.|192\.168\.|172\.|0\.)(?:\d{1,3}\.){3}\d{1,3}\b")
_ACCOUNT = re.compile(r"(?:user(?:name)?[=:] ?|Account=|\bfor |CORP\\|Z,|sudo: +)([a-z][\w.-]+)")
_HOST = re.compile(r"\d\d:\d\d:\d\dZ?[ ,\t]([A-Za-z][\w-]*\d)\b")


def triage(brief: Brief, guessing: bool) -> Record:
    rows = rows_of(brief)
    hits = {label: grep(pattern, rows) for label, pattern in SIGNATURES.items()}
    hits = {label: found for label, found in hits.items() if 0 < len(found) <= 30}
    if re.search(_PLANNED, brief.task, re.IGNORECASE) or not (hits or guessing):
        return {"incident": False, "findings": [], "actions": []}
    flagged = [row for found in hits.values() for row in found]
    addresses = _suspects(brief.task, rows, flagged)
    trail = [row for row in rows if set(_OUTSIDE.findall(row.text)).intersection(addresses)]
    hits = {
        label: [row for row in found if row in trail][:3] or found[-2:]
        for label, found in hits.items()
    }
    if entered := grep(_SUCCESS, trail):
        hits["account_takeover"] = entered[:2]
    evidence = [row for found in hits.values() for row in found]
    answer: Record = {
        "incident": True,
        "findings": [{"label": label, "evidence": cited(found)} for label, found in hits.items()],
        "attacker_addresses": addresses,
        "compromised_accounts": _commonest(_ACCOUNT, evidence),
        "compromised_hosts": _commonest(_HOST, evidence),
        "first_malicious_event": cited((trail or sorted(evidence))[:1]),
    }
    actions = [name for name, ground in ACTIONS.items() if ground in hits or answer.get(ground)]
    return answer | {"actions": sorted({*actions, "reset_credentials", "fix_vulnerability"})}


def _suspects(task: str, rows: list[Row], flagged: list[Row]) -> list[str]:
    """The unannounced outside address on the most flagged lines, or else with the most logins."""
    for pool in (flagged, grep(_SUCCESS, rows), rows):
        counts = Counter(a for row in pool for a in _OUTSIDE.findall(row.text) if a not in task)
        if counts:
            return [address for address, _ in counts.most_common(1)]
    return []


def _commonest(pattern: re.Pattern[str], rows: list[Row]) -> list[str]:
    counts = Counter(name for row in rows for name in pattern.findall(row.text))
    return [name for name, _ in counts.most_common(1)]
