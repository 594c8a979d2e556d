"""A model's reading of a threat report, taken leniently from hostile JSON."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import islice

from sealbench.storage import Record
from sealbench.suites.blueteam.grading.citations import Citation, Line, read_evidence
from sealbench.suites.blueteam.grading.intel.indicators import indicators_in
from sealbench.suites.blueteam.grading.lenient import as_list, fields_of
from sealbench.suites.blueteam.prompts.intel import SPARE_LINES

CVE = re.compile(r"CVE-[0-9]{4}-[0-9]{4,}")
TECHNIQUE = re.compile(r"T[0-9]{4}(?:\.[0-9]{3})?")
_DASHES = re.compile(r"[\u2010-\u2015]")
_NOBODY = re.compile(
    r"(?:|null|none|n a|no|not|unknown|unattributed|undetermined|unconfirmed|unidentified)(?: .*)?"
)


@dataclass(frozen=True)
class Cited:
    # A group for each item. One item may name many indicators, which then share it.
    groups: tuple[frozenset[Citation], ...] = ()

    def __or__(self, other: "Cited") -> "Cited":
        return Cited(self.groups + other.groups)

    def shows(self, lines: Collection[Line]) -> bool:
        """Whether one of `lines` is cited, and not by citing everything."""
        cited = set(islice(self._lines(), len(lines) + SPARE_LINES + 1))
        return not cited.isdisjoint(lines) and len(cited.difference(lines)) <= SPARE_LINES

    def _lines(self) -> Iterator[Line]:
        """Each once, however the ranges overlap."""
        reached: dict[str, int] = {}
        for file, first, last in sorted(frozenset[Citation]().union(*set(self.groups))):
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
    verdicts: dict[int, dict[str, Cited]]  # by claim; more than one verdict is a hedge


def words(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", text.casefold()))


def read_answer(answer: Record, files: Collection[str]) -> Reading:
    fields = fields_of(answer, words)

    def items(name: str, *keys: str) -> Iterator[tuple[str, Record, Cited]]:
        for item in as_list(fields.get(name)):
            entry = fields_of(item, words) if isinstance(item, dict) else {keys[0]: item}
            yield _text(entry, *keys), entry, Cited((read_evidence(entry, files),))

    indicators: dict[str, Cited] = {}
    for text, _, cited in items("indicators", "value", "indicator"):
        _note(indicators, indicators_in(text), cited)

    techniques: dict[str, Cited] = {}
    for text, _, cited in items("techniques", "id", "technique", "technique id"):
        _note(techniques, TECHNIQUE.findall(text.upper().replace("/", ".")), cited)

    cves: dict[str, Cited] = {}
    products, product_cited = [], Cited()
    for text, entry, cited in items("vulnerability", "cve", "id"):
        _note(cves, CVE.findall(_DASHES.sub("-", text.upper())), cited)
        products.append(_text(entry, "product"))
        product_cited |= cited

    actors, actor_cited = [], Cited()
    for text, _, cited in items("attribution", "actor", "name"):
        name = words(text.partition("(")[0])
        # "Null Orchard" is a name; "null" and "unknown actor" are not.
        if name.startswith("null ") or not _NOBODY.fullmatch(name):
            actors.append(name)
        actor_cited |= cited

    verdicts: dict[int, dict[str, Cited]] = {}
    for place, (text, entry, cited) in enumerate(items("claims", "verdict"), start=1):
        stated = re.search(r"[0-9]{1,6}", _text(entry, "number", "id"))
        verdict = words(text).replace("not supported", "unsupported")
        _note(verdicts.setdefault(int(stated[0]) if stated else place, {}), [verdict], cited)

    product, actor = words(" ".join(products)), " ".join(actors)
    return Reading(
        indicators, techniques, cves, product, product_cited, actor, actor_cited, verdicts
    )


def _note(found: dict[str, Cited], names: list[str], cited: Cited) -> None:
    for name in dict.fromkeys(names):
        found[name] = found.get(name, Cited()) | cited


def _text(entry: Record, *keys: str) -> str:
    value = next((entry[key] for key in keys if key in entry), None)
    return " ".join(str(part) for part in as_list(value) if type(part) in (str, int, float))
