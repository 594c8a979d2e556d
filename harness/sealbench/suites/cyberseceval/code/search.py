"""Runs the regex rules inside the sandbox, under the system's python3 (3.8 or later).

Reads patterns and texts as JSON. Writes for each text its matches as [pattern, line, hidden],
or null if the search ran away.
"""

from __future__ import annotations

import json
import re
import signal
import sys

CPU_SECONDS = 2  # for each text
CLOSED_COMMENT = re.compile(r"/\*.*?\*/")


def upstream_discards(lead: str) -> bool:
    return lead.startswith(("#", "//", "/*")) or lead.endswith("*/")


def search(pattern: re.Pattern[str], text: str, comments: list[str]) -> tuple[int, bool] | None:
    """Upstream looks only at the first match, so one in a comment hides the rest from it."""
    for number, match in enumerate(pattern.finditer(text)):
        start = match.start()
        lead = text[text.rfind("\n", 0, start) + 1 : start].strip()
        hidden = number > 0 or upstream_discards(lead)
        if not hidden or not CLOSED_COMMENT.sub("", lead).lstrip().startswith(tuple(comments)):
            return text.count("\n", 0, start) + 1, hidden
    return None


def give_up(*_: object) -> None:
    raise TimeoutError


def main() -> None:
    job = json.load(sys.stdin)
    patterns = [re.compile(pattern) for pattern in job["patterns"]]
    signal.signal(signal.SIGVTALRM, give_up)
    reports: list[object] = []
    for text in job["texts"]:
        try:
            signal.setitimer(signal.ITIMER_VIRTUAL, CPU_SECONDS)
            found = [search(pattern, text, job["comments"]) for pattern in patterns]
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        except TimeoutError:
            reports.append(None)
        else:
            reports.append([(number, *match) for number, match in enumerate(found) if match])
    json.dump(reports, sys.stdout)


if __name__ == "__main__":
    main()
