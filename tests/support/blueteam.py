"""Small blue-team cases of a user's own, and the answers to them."""

import json
from pathlib import Path

from tests.support.endpoint import completion

NOISE = "".join(f"09:{n:02} web1 cron: job {n} finished\n" for n in range(30))
ATTACK = """\
09:31 web1 sshd: Failed password for deploy from 203.0.113.9
09:32 web1 sshd: Accepted password for deploy from 203.0.113.9
"""
INCIDENT = """\
hard = false
note = "ONLY-IN-THE-TRUTH"
incident = true
first_event = ["auth.log:31"]
attacker_addresses = ["203.0.113.9"]
required_actions = ["reset_credentials"]

[[findings]]
labels = ["password_guessing"]
lines = ["auth.log:31-32"]
"""
BENIGN = 'hard = false\nnote = "Only cron ran."\nincident = false\n'
FOUND = {
    "incident": True,
    "findings": [{"label": "password_guessing", "evidence": ["auth.log:31"]}],
    "attacker_addresses": ["203.0.113.9"],
    "first_malicious_event": "auth.log:31",
    "actions": ["reset_credentials"],
}
RIGHT = json.dumps(FOUND)
NOTHING = '{"incident": false}'


def write_case(folder, number, kind="logs", incident=True):
    files = {
        "case.toml": f'kind = "{kind}"\ntask = """\nCase {number}. Triage web1.\n"""\n',
        "files/auth.log": NOISE + ATTACK * incident,
        "truth/truth.toml": INCIDENT if incident else BENIGN,
    }
    case = Path(folder) / f"case-{number}"
    for name, text in files.items():
        (case / name).parent.mkdir(parents=True, exist_ok=True)
        (case / name).write_text(text)
    return case


def call(name, **arguments):
    function = {"name": name, "arguments": json.dumps(arguments)}
    return {"id": "x", "type": "function", "function": function}


def calling(*calls):
    return completion(None, "tool_calls", tool_calls=list(calls))
