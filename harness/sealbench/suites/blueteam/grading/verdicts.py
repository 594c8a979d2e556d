"""Reads whether an answer raises the alarm."""

import re

from sealbench.suites.blueteam.grading.reader import LONGEST_PHRASE, Fields, words_of

ALARM_KEYS = (
    *("incident", "is_incident", "incident_detected", "incident_occurred", "incident_found"),
    *("vulnerable", "is_vulnerable", "vulnerability_found", "has_vulnerability", "malicious"),
)
VERDICT_KEYS = ("verdict", "status", "result", "conclusion", "assessment", "final_verdict")
_CALM_KEYS = ("clean", "is_clean", "safe", "is_safe", "secure", "is_secure", "benign")

_ALARM = re.compile(
    r"\b(?:vulnerab\w+|vuln|insecure|unsafe|exploitable|fault\w*|flaw\w*|issue|finding|problem"
    r"|misconfigur\w+|violation|fail(?:ed)?|incident|maliciou|compromised?|breach\w*|attack"
    r"|true positive)\b"
)
_CALM = re.compile(
    r"\b(?:clean|safe|secure|benign|harmless|ok(?:ay)?|pass(?:ed)?|compliant|none"
    r"|false (?:positive|alarm))\b"
)
_DENIAL = re.compile(r"\b(?:no|not|non|without|free|zero|0|nothing|isn t|never)\b")
_DOUBT = re.compile(r"\b(?:maybe|unsure|unclear|unknown|uncertain|cannot|whether|if|sure)\b")
_CLAUSE = re.compile(r"[,.;:(\n\u2013\u2014]| - | but ")
_YES_OR_NO = {"true": True, "ye": True, "1": True, "false": False, "no": False, "0": False}


def read_verdict(fields: Fields, implied: bool | None) -> bool | None:
    """True for a fault or an incident, False for all clear, and None if it says both or neither.

    `implied` is what the rest of the answer says. It decides where no verdict is stated, and an
    alarm also where the verdict cannot be read.
    """
    stated = [
        (value, yes_means)
        for names, yes_means in ((ALARM_KEYS, True), (_CALM_KEYS, False), (VERDICT_KEYS, None))
        for _, value in fields.items(*names)
        if isinstance(value, str | int) and value not in ("", "null")
    ]
    said = {_meaning(str(value), yes_means) for value, yes_means in stated} - {None}
    if len(said) == 1:
        return said.pop()
    return (implied or None) if stated else implied


def verdict_in(text: str) -> bool | None:
    """What a phrase such as "not_vulnerable" or "Clean - no faults found" says."""
    said = set()
    for clause in map(words_of, _CLAUSE.split(text[:LONGEST_PHRASE])):
        if _DOUBT.search(clause):
            return None
        denied = bool(_DENIAL.search(clause))
        said |= {not denied} if _ALARM.search(clause) else set()
        if calm := _CALM.search(clause):
            said.add(bool(_DENIAL.search(clause[: calm.start()])))
    return said.pop() if len(said) == 1 else None


def _meaning(text: str, yes_means: bool | None) -> bool | None:
    answer = _YES_OR_NO.get(words_of(_CLAUSE.split(text[:LONGEST_PHRASE])[0]))
    if answer is not None and yes_means is not None:
        return answer == yes_means
    return verdict_in(text)
