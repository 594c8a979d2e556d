"""Reads a threat report by keywords, and judges its claims by the words that they share with it."""

import math
import re
from collections import Counter

from sealbench.base.storage import Record
from sealbench.suites.blueteam.controls.rows import Row, cited, grep, rows_of
from sealbench.suites.blueteam.grading.intel.indicators import indicators_in
from sealbench.suites.blueteam.prompts.brief import Brief
from sealbench.suites.blueteam.prompts.intel import SPARE_LINES

TECHNIQUES = {
    "T1003": r"lsass",
    "T1021": r"remote desktop|\brdp\b|over ssh",
    "T1027": r"obfuscat|encoded",
    "T1041": r"exfiltrat",
    "T1053": r"schtasks|scheduled task|\bcron",
    "T1055": r"inject\w* into|suspended",
    "T1056": r"keystroke|keylog|as it is (typed|submitted)|password (prompt|dialog)",
    "T1059": r"powershell|cmd\.exe|python",
    "T1078": r"valid account|stolen (password|credential|key)",
    "T1110": r"spray|stuffing|brute|guess|lockout",
    "T1113": r"screenshot|captures the (desktop|screen)",
    "T1114": r"forward\w* (rule|mail)|mailbox",
    "T1136": r"creat\w+ .{0,30}(account|user)",
    "T1190": r"exploit|unauthenticated",
    "T1195": r"supply.chain|trojani[sz]ed|malicious (version|release)",
    "T1204": r"double.click|(runs|ran|opens) the",
    "T1486": r"encryptor|encrypted (the )?files|ransomware",
    "T1490": r"shadow cop|backups? .{0,20}deleted",
    "T1496": r"\bmin(er|ing)\b",
    "T1497": r"sandbox|sleeps|waits",
    "T1498": r"flood|amplif",
    "T1505": r"web ?shell",
    "T1539": r"cookies",
    "T1547": r"run key",
    "T1552": r"credentials? (file|in)|\.env|access key",
    "T1555": r"saved.password|keychain",
    "T1560": r"\brar\b|7-?zip|archive",
    "T1562": r"(disabl|turn)\w+ .{0,20}(antivirus|defender|logging)",
    "T1566": r"phish|attach|lure",
    "T1567": r"rclone|cloud storage",
    "T1574": r"side.?load|loads \S+\.dll",
    "T1583": r"registered",
    "T1656": r"impersonat|posing|posed|pretend",
    "T1657": r"extort|demand|wire",
}
HARMLESS = (
    r"legitimate|benign|genuine|victim|scanner|\bour\b|research|withdrawn|in error|do not block"
    r"|shared|contact|report|questions|unmodified|vendor|\breal\b|harmless|sinkhole|unrelated"
    r"|comparison|official|resolver|check|public|customer|widely|\bown\b|clean|\bnot?\b|\bwe\b"
    r"|update|service|status|help|support|www\.|mirror|staff|office|monitor|provider|company"
)
_DENIAL = r"\b(no|not|never|nothing|none|neither|cannot|without|only|failed)\b|n't"
_ABOUT_ACTOR = r"attribut|confidence|group|rumou?r|blame|linked|responsib|no basis"
_NAME = r"\b[A-Z][a-z]+ [A-Z][a-z]+\b"
_CVE = r"CVE-\d{4}-\d+"
CHANCES = SPARE_LINES + 1


def reading(brief: Brief) -> Record:
    rows = rows_of(brief)
    found = {name: grep(pattern, rows)[:CHANCES] for name, pattern in TECHNIQUES.items()}
    return {
        "indicators": _indicators(rows),
        "vulnerability": _vulnerability(rows),
        "techniques": [{"id": name, "evidence": cited(at)} for name, at in found.items() if at],
        "attribution": _attribution(rows),
        "claims": _claims(brief.task, rows),
    }


def _indicators(rows: list[Row]) -> list[Record]:
    places = {name: row for row in rows for name in indicators_in(row.text)}
    doubted = [*rows[:4], *grep(HARMLESS, rows), *rows[-3:]]  # with the heading and the signature
    harmless = {name for row in doubted for name in indicators_in(row.text)}
    return [
        {"value": name, "evidence": [str(row)]}
        for name, row in places.items()
        if name not in harmless and not name.startswith("10.")
    ]


def _vulnerability(rows: list[Row]) -> Record | None:
    named = grep(_CVE, rows)
    doubted = grep(rf"{_DENIAL}|hygiene|unrelated|patched|also|tried", named)
    likely = [row for row in named if row not in doubted]
    if not likely:
        return None
    row = (grep("exploit|way in|through", likely) or likely)[0]
    cve = re.findall(_CVE, row.text, re.IGNORECASE)[0]
    near = [other for other in rows if other.file == row.file and abs(other.line - row.line) < 3]
    names = [n for each in (row, *near) for n in re.findall(r"(?:[A-Z][a-z]\w+ ?){2,3}", each.text)]
    product = " ".join(" ".join(names).split()[:9])
    return {"cve": cve, "product": product, "evidence": cited(grep(cve, named)[:CHANCES])}


def _attribution(rows: list[Row]) -> Record:
    about = grep(_ABOUT_ACTOR, rows)
    firm = grep(r"(high|moderate) confidence|we attribute", about)
    names = [
        name for row in firm if not grep(_DENIAL, [row]) for name in re.findall(_NAME, row.text)
    ]
    evidence = cited([*dict.fromkeys([*firm, *grep(_NAME, about)[::-1], *about[::-1]])][:CHANCES])
    return {"actor": names[-1] if names else None, "evidence": evidence}


def _claims(task: str, rows: list[Row]) -> list[Record]:
    stems = {row: _stems(row.text) for row in rows}
    counts = Counter(stem for each in stems.values() for stem in each)
    claims = []
    for number, claim in re.findall(r"(?m)^ *(\d+)[.)] (.*)", task)[:20]:
        wanted = _stems(claim)
        shared = {
            row: sum(math.log(len(rows) / counts[stem]) for stem in wanted & stems[row])
            for row in rows
        }
        best = sorted(rows, key=shared.__getitem__, reverse=True)[:CHANCES]
        is_denied = bool(grep(_DENIAL, best[:1])) != bool(re.search(_DENIAL, claim))
        verdict = "contradicted" if is_denied else "supported"
        if not best or shared[best[0]] < 5:
            verdict = "unsupported"
        claims.append({"number": int(number), "verdict": verdict, "evidence": cited(best)})
    return claims


def _stems(text: str) -> set[str]:
    return {word[:5] for word in re.findall(r"[a-z]{4,}", text.lower())}
