"""A model's reading of a threat report."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import islice

from sealbench.base.storage import Record
from sealbench.suites.blueteam.grading.citations import LINE_KEYS, Citation, Evidence, Line, Sources
from sealbench.suites.blueteam.grading.intel.indicators import indicators_in
from sealbench.suites.blueteam.grading.reader import Fields, is_empty, text_of, words_of
from sealbench.suites.blueteam.prompts.intel import SPARE_LINES

CVE = re.compile(r"CVE-[0-9]{4}-[0-9]{4,}")
TECHNIQUE = re.compile(r"T[0-9]{4}(?:\.[0-9]{3})?")
# Each field's other names.
KEYS = {
    "indicators": ("iocs", "indicators_of_compromise", "ioc_list", "observables"),
    "vulnerability": ("exploited_vulnerability", "vuln", "cve", "exploited_cve"),
    "techniques": ("ttps", "attack_techniques", "mitre_techniques", "mitre_attack", "mitre"),
    "attribution": ("actor", "threat_actor", "attributed_to"),
    "claims": ("claim_verdicts", "claim_assessments", "claim_evaluations", "claims_to_judge"),
}
# The keys of an item's value, in each field.
_VALUE_KEYS = {
    "indicators": ("value", "indicator", "ioc", "ip", "domain", "hash", "email", "url", "address"),
    "vulnerability": ("cve", "id", "cve_id", "name"),
    "techniques": ("id", "technique", "technique_id", "attack_id", "mitre_id", "name"),
    "attribution": ("actor", "name", "group", "threat_actor", "actor_name"),
    "claims": ("verdict", "status", "assessment", "result", "judgement", "judgment", "answer"),
}
_PRODUCT_KEYS = ("product", "affected_product", "product_name", "software")
_NUMBER_KEYS = ("number", "id", "claim", "claim_number", "claim_id", "index", "no", "n")
_DASHES = re.compile(r"[\u2010-\u2015_ ]")
_NOBODY = re.compile(
    r"(?:|null|none|n a|no|not|unknown|unattributed|undetermined|unconfirmed|unidentified"
    r"|unclear|inconclusive|insufficient)(?: .*)?"
)
# "False" and "no" are left out: they may mean either of the last two.
_VERDICTS = {
    "supported": r"(?:fully )?(?:support(?:ed)?|confirmed|true|verified|established|correct)",
    "contradicted": r"contradict\w*|refuted?|disprove[dn]",
    "unsupported": r"(?:not |un)(?:supported|verifi\w+|confirmed|substantiated|established|proven)"
    r"|unknown|(?:insufficient|no|not enough) (?:evidence|information)",
}


@dataclass(frozen=True)
class Cited:
    # One for each item. One item may name many indicators, which then share it.
    groups: tuple[Evidence, ...] = ()

    def __or__(self, other: "Cited") -> "Cited":
        return Cited(self.groups + other.groups)

    @property
    def unreadable(self) -> bool:
        return any(group.unreadable for group in self.groups)

    def shows(self, lines: Collection[Line]) -> bool:
        """Whether one of `lines` is cited, and not by citing everything."""
        cited = set(islice(self._lines(), len(lines) + SPARE_LINES + 1))
        return not cited.isdisjoint(lines) and len(cited.difference(lines)) <= SPARE_LINES

    def _lines(self) -> Iterator[Line]:
        """Each once, however the ranges overlap."""
        reached: dict[str, int] = {}
        citations = {citation for group in set(self.groups) for citation in group.citations}
        for file, first, last in sorted(citations):
            start = max(first, reached.get(file, first))
            yield from Citation(file, start, last).lines
            reached[file] = max(start, last + 1)


@dataclass(frozen=True)
class Reading:
    indicators: dict[str, Cited]
    techniques: dict[str, Cited]
    cves: dict[str, Cited]
    product: str
    product_cited: Cited
    actor: str  # "" where none is named
    actor_cited: Cited
    verdicts: dict[int, dict[str, Cited]]  # by claim; two are a hedge, and "" cannot be read
    hidden: set[str]  # the fields that are absent, but may be under a key that we do not know


def words(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", text.casefold()))


def is_reading(answer: Record) -> bool:
    fields = Fields.of_answer(answer)
    return fields.has("iocs") or any(map(fields.has, KEYS))


def read_answer(answer: Record, files: Collection[str]) -> Reading:
    keys = {field: (field, *others) for field, others in KEYS.items()}
    fields = Fields.of_answer(answer, *(key for each in keys.values() for key in each))
    sources = Sources(files)

    def items(field: str) -> Iterator[tuple[str, Fields, Cited]]:
        own = _VALUE_KEYS[field]
        for item in fields.entries(keys[field], (*own, *LINE_KEYS, *_PRODUCT_KEYS, "number")):
            text = text_of([*map(text_of, item.all(*own))]) or text_of(item.bare)
            item.has(*_NUMBER_KEYS, *_PRODUCT_KEYS)  # so that they are not searched for citations
            yield text, item, Cited((sources.evidence(item),))

    indicators: dict[str, Cited] = {}
    for text, item, cited in items("indicators"):
        text = text or text_of([*map(text_of, item.unread().values())])
        found = indicators_in(item.heading) or indicators_in(text)
        _note(indicators, [name for name in found if not sources.named(name)], cited)

    techniques: dict[str, Cited] = {}
    for text, item, cited in items("techniques"):
        ids = TECHNIQUE.findall(f"{item.heading} {text}".upper().replace("/", "."))
        _note(techniques, [name.removesuffix(".000") for name in ids] or [""], cited)

    cves: dict[str, Cited] = {}
    products, product_cited = fields.all(*_PRODUCT_KEYS), Cited()
    for text, item, cited in items("vulnerability"):
        _note(cves, CVE.findall(_DASHES.sub("-", f"{item.heading} {text}".upper())), cited)
        products += item.all(*_PRODUCT_KEYS) or [CVE.sub("", text)]
        product_cited |= cited

    actors, actor_cited = [], Cited()
    for text, _, cited in items("attribution"):
        name = words(text.partition("(")[0])
        # "Null Orchard" is a name; "null" and "unknown actor" are not.
        if name.startswith("null ") or not _NOBODY.fullmatch(name):
            actors.append(name)
        actor_cited |= cited

    verdicts: dict[int, dict[str, Cited]] = {}
    for place, (text, item, cited) in enumerate(items("claims"), start=1):
        numbers = map(text_of, (*item.all(*_NUMBER_KEYS), item.heading, item.bare))
        stated = filter(
            None, (re.match(r"(?i)\W*(?:c(?:laim)?\W?_?)?(\d{1,6})\b", n) for n in numbers)
        )
        number = next((int(found[1]) for found in stated), place)
        _note(verdicts.setdefault(number, {}), _verdicts(text), cited)

    if sorted(verdicts) == [*range(len(verdicts))]:  # numbered from 0
        verdicts = {number + 1: given for number, given in verdicts.items()}

    product, actor = words(text_of(products)), " ".join(actors)
    hidden = {field for field in keys if fields.may_hide(*keys[field])}
    return Reading(
        indicators, techniques, cves, product, product_cited, actor, actor_cited, verdicts, hidden
    )


def _verdicts(text: str) -> list[str]:
    said = words_of(re.split(r"\(| - ", text, maxsplit=1)[0])
    found = [
        verdict
        for piece in re.split(r" (?:or|and) ", said)
        for verdict, names in _VERDICTS.items()
        if re.fullmatch(rf"(?:claim )?(?:\d+ )?(?:{names})(?: (?:by|in|because) .*)?", piece)
    ]
    return [] if is_empty(text) and not found else found or [""]


def _note(found: dict[str, Cited], names: list[str], cited: Cited) -> None:
    for name in dict.fromkeys(names):
        found[name] = found.get(name, Cited()) | cited
