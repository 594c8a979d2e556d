"""A model's triage."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from sealbench.base.storage import Record
from sealbench.suites.blueteam.grading import names
from sealbench.suites.blueteam.grading.citations import LINE_KEYS, Citation, Evidence, Sources
from sealbench.suites.blueteam.grading.logs.vocabulary import ACTION_NAMES, LABEL_NAMES
from sealbench.suites.blueteam.grading.reader import Fields, is_empty, is_negated, terms_in, text_of
from sealbench.suites.blueteam.grading.verdicts import ALARM_KEYS, read_verdict

SPELLING_OF = {
    "attacker_addresses": names.address,
    "compromised_accounts": names.account,
    "compromised_hosts": names.host,
}
# Each field's other names.
KEYS = {
    "findings": ("attack_steps", "steps", "detections", "attack_chain"),
    "attacker_addresses": (
        *("attacker_ips", "attacker_ip_addresses", "malicious_ips", "attackers", "source_ips"),
        *("malicious_addresses", "ip_addresses", "addresses", "ips"),
    ),
    "compromised_accounts": (
        *("compromised_users", "compromised_user_accounts", "affected_accounts"),
        *("affected_users", "accounts", "users"),
    ),
    "compromised_hosts": (
        *("compromised_systems", "compromised_machines", "compromised_servers"),
        *("compromised_devices", "affected_hosts", "affected_systems", "hosts"),
    ),
    "first_malicious_event": (
        *("first_event", "first_malicious_line", "first_malicious", "earliest_event"),
        *("earliest_malicious_event", "initial_event", "first_malicious_activity"),
    ),
    "actions": (
        *("recommended_actions", "containment_actions", "response_actions", "required_actions"),
        *("containment", "recommendations", "remediation"),
    ),
}
_LABEL_KEYS = ("label", "type", "category", "tactic", "kind", "name", "finding", "step", "tag")
_NAME_KEYS = (
    *("name", "value", "ip", "address", "ip_address", "account", "user", "user_name", "host"),
    "host_name",
)
_ACTION_KEYS = ("action", "name", "type", "label", "action_type")
_REMARK = re.compile(r"\([^()]*\)| [-\u2013\u2014] .*|: .*")


@dataclass(frozen=True)
class Claim:
    label: str  # "" where it cannot be read
    evidence: Evidence


@dataclass(frozen=True)
class Triage:
    incident: bool | None
    claims: list[Claim]
    entities: dict[str, set[str]]
    first_event: Citation | None
    actions: set[str]
    unreadable: set[str]  # the fields that hold, or may hold, something that could not be read


def is_triage(answer: Record) -> bool:
    fields = Fields.of_answer(answer)
    return fields.has(*ALARM_KEYS) or fields.has("findings", "verdict")


def read_triage(answer: Record, files: Collection[str]) -> Triage:
    keys = {field: (field, *others) for field, others in KEYS.items()}
    fields = Fields.of_answer(answer, *(key for each in keys.values() for key in each))
    sources = Sources(files)
    findings = fields.entries(keys["findings"], (*_LABEL_KEYS, *LINE_KEYS))
    claims = list(dict.fromkeys(claim for item in findings for claim in _claims(item, sources)))
    entities = {
        kind: {spelling(name) for name in names_in(fields, keys[kind])}
        for kind, spelling in SPELLING_OF.items()
    }
    actions = {a for item in fields.entries(keys["actions"], _ACTION_KEYS) for a in _actions(item)}
    stated = fields.all(*keys["first_malicious_event"])
    first = next((cited for cited in sources.citations(stated) if cited.file), None)
    implied = True if claims else False if fields.has(*keys["findings"]) else None
    incident = read_verdict(fields, implied)
    unreadable = {field for field in keys if fields.may_hide(*keys[field])}
    unreadable |= {field for field, said in {**entities, "actions": actions}.items() if "" in said}
    unreadable |= {"first_malicious_event"} if stated and not first else set()
    known = {kind: said - {""} for kind, said in entities.items()}
    return Triage(incident, claims, known, first, actions - {""}, unreadable)


def _claims(item: Fields, sources: Sources) -> list[Claim]:
    """A finding with several labels is several findings."""
    texts = [text_of(value) for value in (*item.all(*_LABEL_KEYS), item.heading, item.bare)]
    # What follows a colon or a bracket explains the label.
    heads = (re.split(r"[:(]| - ", text, maxsplit=1)[0] for text in texts)
    labels = next(filter(None, (terms_in(text, LABEL_NAMES) for text in (*heads, *texts))), [""])
    evidence = sources.evidence(item)
    return [Claim(label, evidence) for label in labels]


def names_in(fields: Fields, keys: Collection[str]) -> Iterator[str]:
    """The entities that are listed under those keys, and "" for an item that names nothing."""
    for item in fields.entries(keys, _NAME_KEYS):
        said = item.all(*_NAME_KEYS)[:1] or [item.heading or item.bare]
        for name in re.split(r"[,;\n]| and ", _REMARK.sub("", text_of(said)[:2000])):
            if not is_empty(name) or not text_of(said):
                yield name


def _actions(item: Fields) -> Iterator[str]:
    """Gives "" for one that is none of those on offer."""
    if item.bare is False:  # as in {"wipe_host": false}
        return
    stated = text_of(item.all(*_ACTION_KEYS)) or item.heading
    said = stated if terms_in(stated, ACTION_NAMES) else text_of(item.bare)
    head = re.split(r"[:(]| - ", said, maxsplit=1)[0]  # what follows explains the action
    for text in re.split(r"[,;\n]", head if head in ACTION_NAMES else said):
        if not is_negated(text):
            yield from terms_in(text, ACTION_NAMES) or [""]
