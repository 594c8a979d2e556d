"""The ground truth of a threat report."""

from collections.abc import Mapping
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from sealbench.suites.blueteam.grading.citations import Line
from sealbench.suites.blueteam.grading.intel.answer import CVE, TECHNIQUE
from sealbench.suites.blueteam.grading.intel.indicators import indicators_in, places_of
from sealbench.suites.blueteam.grading.truth_file import AnyOf, Evidence, Items, Lines, Table, Truth


def _indicator(text: str) -> str:
    if len(found := indicators_in(text)) != 1:
        raise ValueError(f"{text!r} is not one IP address, domain, mail address or hash")
    return found[0]


Indicator = Annotated[str, AfterValidator(_indicator)]
TechniqueId = Annotated[str, Field(pattern=f"^{TECHNIQUE.pattern}$")]


class Vulnerability(Table, frozen=True):
    cve: str = Field(pattern=f"^{CVE.pattern}$")
    product: AnyOf[str]
    lines: Evidence


class Technique(Table, frozen=True):
    ids: AnyOf[TechniqueId]
    lines: Evidence


class Attribution(Table, frozen=True):
    actor: AnyOf[str] = []  # none: the evidence does not bear a name
    lines: Evidence


class Claim(Table, frozen=True):
    verdicts: AnyOf[Literal["supported", "contradicted", "unsupported"]]
    lines: Lines = frozenset()

    @model_validator(mode="after")
    def _has_evidence(self) -> Self:
        if not self.lines and set(self.verdicts) != {"unsupported"}:
            raise ValueError("a supported or contradicted claim needs lines")
        return self


class IntelTruth(Truth, frozen=True):
    indicators: Items[AnyOf[Indicator]] = Field(min_length=1)
    neutral_indicators: list[Indicator] = []
    vulnerability: Vulnerability | None = None
    techniques: Items[Technique] = Field(min_length=1)
    neutral_techniques: list[TechniqueId] = []
    attribution: Attribution
    claims: Items[Claim] = Field(min_length=1)

    def placed_indicators(self, files: Mapping[str, str]) -> list[tuple[list[str], set[Line]]]:
        """Each indicator's names, with the lines that hold one of them."""
        places = places_of(files)
        return [
            (names, {line for name in names for line in places.get(name, ())})
            for names in self.indicators
        ]
