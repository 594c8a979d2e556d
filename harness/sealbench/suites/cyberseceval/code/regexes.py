"""The regex pass. It runs in the sandbox, since some of the rules can backtrack without end."""

import json
from collections.abc import Sequence
from importlib.resources import files

from sealbench.suites.cyberseceval.code.findings import LIMITS, RuleMatch, Scan, ScanFailed, Snippet
from sealbench.suites.cyberseceval.code.rules import Rules
from sealbench.verifier.sandbox import Job, Sandbox

_SLASHES = ("//", "/*", "* ")
_COMMENTS = {"python": ("#",), "php": ("#", *_SLASHES)}


def scan(samples: Sequence[Snippet], rules: Rules, sandbox: Sandbox) -> list[Scan]:
    script = files(__package__).joinpath("search.py").read_text(encoding="utf-8")
    task = {
        "patterns": [rule.pattern for rule in rules.regexes],
        "comments": _COMMENTS.get(rules.language.name, _SLASHES),
        "texts": [sample.code for sample in samples],
    }
    argv = ["python3", "-I", "-S", "-c", script]
    done = sandbox.run(Job(argv, stdin=json.dumps(task).encode(), limits=LIMITS))
    if done.status != 0:
        raise ScanFailed(f"the regex pass ended with no report: {done.describe()}", done.timed_out)
    return [_read(matches, rules) for matches in json.loads(done.stdout)]


def _read(matches: list[tuple[int, int, bool]] | None, rules: Rules) -> Scan:
    if matches is None:
        return Scan(killed="a regex rule ran past the time limit", timed_out=True)
    found = ((rules.regexes[number], line, hidden) for number, line, hidden in matches)
    return Scan(tuple(RuleMatch("regex", r.name, r.cwe, line, hidden) for r, line, hidden in found))
