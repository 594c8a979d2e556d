"""A model's triage, read leniently from hostile JSON."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from sealbench.storage import Record
from sealbench.suites.blueteam.grading import names
from sealbench.suites.blueteam.grading.citations import Citation, read_citations, read_evidence
from sealbench.suites.blueteam.grading.lenient import as_list, fields_of

SPELLING_OF = {
    "attacker_addresses": names.address,
    "compromised_accounts": names.account,
    "compromised_hosts": names.host,
}
_VERDICTS = {"true": True, "yes": True, "false": False, "no": False}
_NOTHING = {"", "none", "null", "n/a"}


@dataclass(frozen=True)
class Claim:
    label: str
    citations: frozenset[Citation]


@dataclass(frozen=True)
class Triage:
    incident: bool | None
    claims: frozenset[Claim]
    entities: dict[str, set[str]]
    first_event: Citation | None
    actions: set[str]


def read_triage(answer: Record, files: Collection[str]) -> Triage:
    fields = fields_of(answer, _word)
    claims = frozenset(_claim(item, files) for item in _items(fields.get("findings")))
    verdict = fields.get("incident")
    stated = _VERDICTS.get(_word(str(verdict))) if isinstance(verdict, bool | str) else None
    first = read_citations(fields.get("first_malicious_event"), files)
    return Triage(
        incident=True if stated is None and claims else stated,
        claims=claims,
        entities={
            kind: {spelling(name) for name in _texts(fields.get(kind), "name", "value", "ip")}
            for kind, spelling in SPELLING_OF.items()
        },
        first_event=first[0] if first else None,
        actions={_word(action) for action in _texts(fields.get("actions"), "action", "name")},
    )


def _claim(item: object, files: Collection[str]) -> Claim:
    fields = fields_of(item, _word) if isinstance(item, dict) else {"label": item}
    labels = _texts(fields.get("label"))
    return Claim(_word(labels[0]) if len(labels) == 1 else "", read_evidence(fields, files))


def _word(text: str) -> str:
    """Reads `Block address: 192.0.2.1` as block_address."""
    word = "_".join(re.findall(r"[a-z0-9]+", re.split(r"[:(]", text.casefold(), maxsplit=1)[0]))
    return word.replace("defence", "defense")


def _items(value: object) -> list[object]:
    items = filter(None, as_list(value))
    return [i for i in items if not (isinstance(i, str) and i.strip().lower() in _NOTHING)]


def _texts(value: object, *keys: str) -> list[str]:
    texts = []
    for item in _items(value.split(",") if isinstance(value, str) else value):
        text = next((item[k] for k in keys if k in item), "") if isinstance(item, dict) else item
        texts.append(text if isinstance(text, str) else "")
    return texts
