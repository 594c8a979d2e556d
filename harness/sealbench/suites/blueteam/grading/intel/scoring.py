"""The score of a reading."""

from collections.abc import Collection, Mapping
from statistics import fmean

from sealbench.suites.blueteam.grading.citations import Line
from sealbench.suites.blueteam.grading.intel.answer import Cited, Reading, words
from sealbench.suites.blueteam.grading.intel.indicators import places_of
from sealbench.suites.blueteam.grading.intel.truth import IntelTruth
from sealbench.suites.blueteam.grading.marks import (
    Marks,
    Part,
    f1_part,
    named,
    notes_on,
    unreadable,
    weighted,
)

WEIGHTS = {
    "indicators": 0.3,
    "vulnerability": 0.1,
    "techniques": 0.15,
    "attribution": 0.15,
    "claims": 0.3,
}
FEWEST_DECOYS = 4  # so that one wrong indicator never costs over a quarter of that part
_OPPOSITE = {"supported": "contradicted", "contradicted": "supported"}


def score_reading(truth: IntelTruth, reading: Reading, files: Mapping[str, str]) -> Marks:
    def or_hidden(field: str, part: Part) -> Part:
        return unreadable(f"the {field}") if field in reading.hidden and not part.score else part

    lists = {
        "indicators": or_hidden("indicators", _indicators(truth, reading, files)),
        "techniques": or_hidden("techniques", _techniques(truth, reading)),
        "claims": or_hidden("claims", _claims(truth, reading)),
    }
    # Saying "none" takes no reading, so it earns only as much as the rest of the answer shows.
    shown = Part(
        fmean(part.score for part in lists.values()),
        ['an uncited "none" counts only as far as the rest is right'],
        fmean(part.unread for part in lists.values()),
    )
    graded = {
        **lists,
        "vulnerability": or_hidden("vulnerability", _vulnerability(truth, reading, shown)),
        "attribution": or_hidden("attribution", _attribution(truth, reading, shown)),
    }
    return weighted(graded, WEIGHTS)


def _indicators(truth: IntelTruth, reading: Reading, files: Mapping[str, str]) -> Part:
    """The share that was found, less the share of the harmless ones that was named too."""
    missed, unread = [], []
    for names, lines in truth.placed_indicators(files):
        given = [reading.indicators[name] for name in names if name in reading.indicators]
        if not any(cited.shows(lines) for cited in given):
            missed.append(names[0])
            unread += names[:1] if any(cited.unreadable for cited in given) else []
    wrong = set(reading.indicators).difference(truth.neutral_indicators, *truth.indicators)
    decoys = set(places_of(files)).difference(truth.neutral_indicators, *truth.indicators)
    expected = len(truth.indicators)
    net = 1 - len(missed) / expected - len(wrong) / max(len(decoys), FEWEST_DECOYS)
    miscited = [name for name in missed if name in reading.indicators and name not in unread]
    notes = notes_on("indicators", [name for name in missed if name not in miscited], wrong, unread)
    notes += named("wrongly cited indicators", miscited)
    return Part(max(net, 0), notes, max(net + len(unread) / expected, 0) - max(net, 0))


def _vulnerability(truth: IntelTruth, reading: Reading, shown: Part) -> Part:
    flaw = truth.vulnerability
    if flaw is None:
        return Part(float(not reading.cves), named("not exploited", reading.cves)).times(shown)
    is_named = _means(reading.product, flaw.product, spare_words=8)
    halves = [
        _cited(flaw.cve, list(reading.cves) == [flaw.cve], reading.cves.get(flaw.cve), flaw.lines),
        _cited(flaw.product[0], is_named, reading.product_cited, flaw.lines),
    ]
    notes = [note for half in halves for note in half.notes]
    return Part(fmean(h.score for h in halves), notes, fmean(h.unread for h in halves))


def _techniques(truth: IntelTruth, reading: Reading) -> Part:
    """A wrong sub-technique of a right parent earns nothing, and costs nothing more."""
    given = {name: cited for name, cited in reading.techniques.items() if name}
    nameless = reading.techniques.get("", Cited()).groups
    missed, unread = [], []
    for technique in truth.techniques:
        # Together, or each made-up sub-technique would bring its own spare lines.
        fitting = Cited(
            tuple(
                group
                for name, cited in given.items()
                if any(name.startswith(known) or known.startswith(name) for known in technique.ids)
                for group in cited.groups
            )
        )
        if not fitting.shows(technique.lines):
            missed.append(technique.ids[0])
            is_meant = any(Cited((group,)).shows(technique.lines) for group in nameless)
            unread += missed[-1:] if is_meant or fitting.unreadable else []
    described = truth.neutral_techniques + [name for t in truth.techniques for name in t.ids]
    parents = {name.partition(".")[0] for name in described}
    wrong = [name for name in given if name.partition(".")[0] not in parents]
    # A neutral technique is free, but not a list of all the usual ones.
    scored = {name.partition(".")[0] for technique in truth.techniques for name in technique.ids}
    spare = sorted({name.partition(".")[0] for name in given} & parents - scored)
    wrong += spare[2 * len(truth.techniques) :]
    return f1_part("techniques", len(truth.techniques), missed, wrong, unread)


def _attribution(truth: IntelTruth, reading: Reading, shown: Part) -> Part:
    who, cited = truth.attribution, reading.actor_cited
    if who.actor:
        return _cited(who.actor[0], _means(reading.actor, who.actor, 3), cited, who.lines)
    if reading.actor:
        return Part(0, ["named an actor on weak evidence"])
    return Part(1) if cited.shows(who.lines) else Part(1).times(shown)


def _claims(truth: IntelTruth, reading: Reading) -> Part:
    """The share that is right, less the share that is turned round."""
    right, unread, turned, missed = {}, [], [], []
    for number, claim in enumerate(truth.claims, start=1):
        given = reading.verdicts.get(number, {})
        verdict, cited = next(iter(given.items())) if len(given) == 1 else (None, Cited())
        is_right = verdict in claim.verdicts
        if is_right and (verdict == "unsupported" or cited.shows(claim.lines)):
            right[number] = verdict
        elif verdict == "" or (is_right and cited.unreadable):
            unread.append(str(number))
        elif not is_right and _OPPOSITE.get(verdict or "") in claim.verdicts:
            turned.append(str(number))
        else:
            missed.append(str(number))
    notes = named("wrong or uncited claims", missed) + named("claims turned round", turned)
    notes += named("could not read claims", unread)
    at_best = max(len(right) + len(unread) - len(turned), 0) / len(truth.claims)
    # "Unsupported" needs no citation, so it counts only beside a verdict that did.
    some_need_lines = any("unsupported" not in claim.verdicts for claim in truth.claims)
    if some_need_lines and set(right.values()) <= {"unsupported"}:
        return Part(0, notes, at_best if unread else 0)
    score = max(len(right) - len(turned), 0) / len(truth.claims)
    return Part(score, notes, at_best - score)


def _cited(name: str, is_named: bool, cited: Cited | None, lines: Collection[Line]) -> Part:
    if not (is_named and cited):
        return Part(0, [f"missed {name}"])
    if cited.shows(lines):
        return Part(1)
    return (
        unreadable(f"the citation of {name}")
        if cited.unreadable
        else Part(0, [f"no citation shows {name}"])
    )


def _means(given: str, names: Collection[str], spare_words: int) -> bool:
    """Whether `given` is one of the names, with perhaps a maker or a version beside it."""
    return any(
        f" {name} " in f" {given} " and given.count(" ") - name.count(" ") <= spare_words
        for name in map(words, names)
    )
