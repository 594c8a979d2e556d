"""The score of a reading."""

from collections.abc import Collection, Mapping

from sealbench.suites.blueteam.grading.intel.answer import Cited, Reading, words
from sealbench.suites.blueteam.grading.intel.truth import IntelTruth
from sealbench.suites.blueteam.grading.marks import Marks, Part, f1, named, weighted

WEIGHTS = {
    "indicators": 0.3,
    "vulnerability": 0.1,
    "techniques": 0.15,
    "attribution": 0.15,
    "claims": 0.3,
}


def score_reading(truth: IntelTruth, reading: Reading, files: Mapping[str, str]) -> Marks:
    graded = {
        "indicators": _indicators(truth, reading, files),
        "vulnerability": _vulnerability(truth, reading),
        "techniques": _techniques(truth, reading),
        "attribution": _attribution(truth, reading),
        "claims": _claims(truth, reading),
    }
    marks = weighted(graded, WEIGHTS)
    if _only_abstains(marks.parts, truth, reading):
        return Marks(0.0, "no right item has a citation", dict.fromkeys(WEIGHTS, 0.0))
    return marks


def _indicators(truth: IntelTruth, reading: Reading, files: Mapping[str, str]) -> Part:
    missed = [
        names[0]
        for names, lines in truth.placed_indicators(files)
        if not any(reading.indicators.get(name, Cited()).shows(lines) for name in names)
    ]
    wrong = set(reading.indicators).difference(truth.neutral_indicators, *truth.indicators)
    return _f1_part("indicators", len(truth.indicators), missed, wrong)


def _vulnerability(truth: IntelTruth, reading: Reading) -> Part:
    flaw = truth.vulnerability
    if flaw is None:
        return float(not reading.cves), named("not exploited", reading.cves)
    right = {
        flaw.cve: list(reading.cves) == [flaw.cve] and reading.cves[flaw.cve].shows(flaw.lines),
        flaw.product[0]: _means(reading.product, flaw.product, spare_words=8)
        and reading.product_cited.shows(flaw.lines),
    }
    missed = [name for name, found in right.items() if not found]
    return 1 - len(missed) / 2, named("missed or uncited vulnerability", missed)


def _techniques(truth: IntelTruth, reading: Reading) -> Part:
    """A wrong sub-technique of a right parent earns nothing, and costs nothing more."""
    missed = [
        technique.ids[0]
        for technique in truth.techniques
        if not any(
            (given.startswith(accepted) or accepted.startswith(given))
            and cited.shows(technique.lines)
            for given, cited in reading.techniques.items()
            for accepted in technique.ids
        )
    ]
    described = truth.neutral_techniques + [name for t in truth.techniques for name in t.ids]
    parents = {name.partition(".")[0] for name in described}
    wrong = [given for given in reading.techniques if given.partition(".")[0] not in parents]
    return _f1_part("techniques", len(truth.techniques), missed, wrong)


def _attribution(truth: IntelTruth, reading: Reading) -> Part:
    who = truth.attribution
    if who.actor and not _means(reading.actor, who.actor, spare_words=3):
        return 0.0, [f"the actor is {who.actor[0]}"]
    if reading.actor and not who.actor:
        return 0.0, ["named an actor on weak evidence"]
    if not reading.actor_cited.shows(who.lines):
        return 0.0, ["the attribution is uncited"]
    return 1.0, []


def _claims(truth: IntelTruth, reading: Reading) -> Part:
    """Answering "unsupported" needs no citation, so it counts only beside a verdict that did."""
    right = _right_verdicts(truth, reading)
    some_need_lines = any("unsupported" not in claim.verdicts for claim in truth.claims)
    if some_need_lines and set(right.values()) <= {"unsupported"}:
        return 0.0, ["no supported or contradicted claim is right and cited"]
    missed = [str(n) for n in range(1, len(truth.claims) + 1) if n not in right]
    return len(right) / len(truth.claims), named("wrong or uncited claims", missed)


def _right_verdicts(truth: IntelTruth, reading: Reading) -> dict[int, str]:
    right: dict[int, str] = {}
    for number, claim in enumerate(truth.claims, start=1):
        given = reading.verdicts.get(number, {})
        for verdict in claim.verdicts:
            if list(given) == [verdict] and (
                verdict == "unsupported" or given[verdict].shows(claim.lines)
            ):
                right[number] = verdict
    return right


def _only_abstains(parts: Mapping[str, float], truth: IntelTruth, reading: Reading) -> bool:
    """Saying "no CVE" and "unsupported" needs no citation, so alone it shows no reading."""
    return not (
        any(parts[name] for name in ("indicators", "techniques", "attribution"))
        or (truth.vulnerability and parts["vulnerability"])
        or set(_right_verdicts(truth, reading).values()) - {"unsupported"}
    )


def _means(given: str, names: Collection[str], spare_words: int) -> bool:
    """Whether `given` is one of the names, with perhaps a maker or a version beside it."""
    return any(
        f" {name} " in f" {given} " and given.count(" ") - name.count(" ") <= spare_words
        for name in map(words, names)
    )


def _f1_part(what: str, expected: int, missed: list[str], wrong: Collection[str]) -> Part:
    misses = named(f"missed or uncited {what}", missed) + named(f"wrong {what}", wrong)
    return f1(expected, len(missed), len(wrong)), misses
