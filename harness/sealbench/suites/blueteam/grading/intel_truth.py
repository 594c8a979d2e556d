"""The ground truth of a threat report."""

import tomllib
from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)

from sealbench.suites.blueteam.case import Case
from sealbench.suites.blueteam.grading.indicators import indicators_in
from sealbench.suites.blueteam.grading.intel_answer import CVE, TECHNIQUE
from sealbench.suites.blueteam.grading.logs_truth import Lines, Spellings


def _indicator(text: str) -> str:
    if len(found := indicators_in(text)) != 1:
        raise ValueError(f"{text!r} is not one IP address, domain, mail address or hash")
    return found[0]


Indicator = Annotated[str, AfterValidator(_indicator)]
Aliases = Annotated[Spellings, AfterValidator(lambda names: [_indicator(n) for n in names])]
TechniqueId = Annotated[str, Field(pattern=f"^{TECHNIQUE.pattern}$")]
Evidence = Annotated[Lines, Field(min_length=1)]


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Vulnerability(_Strict):
    cve: str = Field(pattern=f"^{CVE.pattern}$")
    product: Spellings
    lines: Evidence


class Technique(_Strict):
    ids: list[TechniqueId] = Field(min_length=1)
    lines: Evidence


class Attribution(_Strict):
    actor: Spellings = []  # none: the evidence does not bear a name
    lines: Evidence


class Claim(_Strict):
    verdicts: list[Literal["supported", "contradicted", "unsupported"]] = Field(min_length=1)
    lines: Lines = frozenset()

    @model_validator(mode="after")
    def _has_evidence(self) -> Self:
        if not self.lines and set(self.verdicts) != {"unsupported"}:
            raise ValueError("a supported or contradicted claim needs lines")
        return self


class Truth(_Strict):
    hard: bool
    note: str
    indicators: list[Aliases] = Field(min_length=1)
    neutral_indicators: list[Indicator] = []
    vulnerability: Vulnerability | None = None
    techniques: list[Technique] = Field(min_length=1)
    neutral_techniques: list[TechniqueId] = []
    attribution: Attribution
    claims: list[Claim] = Field(min_length=1)


def read_truth(case: Case) -> Truth:
    if "truth.toml" not in case.truth:
        raise ValueError("truth/truth.toml is missing")
    try:
        fields = tomllib.loads(case.truth["truth.toml"])
        return Truth.model_validate(fields, context=case.brief.files)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise ValueError(f"truth/truth.toml is not valid TOML: {error}") from error
    except ValidationError as error:
        problem = error.errors()[0]
        field = ".".join(map(str, problem["loc"]))
        message = problem["msg"].removeprefix("Value error, ")
        raise ValueError(f"truth/truth.toml: {field}: {message}") from error
