"""The ground truth of a log case or an agent case."""

import tomllib
from collections.abc import Collection
from typing import Annotated, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    model_validator,
)

from sealbench.suites.blueteam.case import Case
from sealbench.suites.blueteam.grading.citations import Line, cited_lines
from sealbench.suites.blueteam.prompts.logs import ACTIONS, LABELS

HARMLESS_ACTIONS = frozenset({"notify_owner", "preserve_evidence", "monitor", "close_alert"})


def _one_of(vocabulary: Collection[str]) -> AfterValidator:
    def check(word: str) -> str:
        if word not in vocabulary:
            raise ValueError(f"{word!r} is not one of {', '.join(vocabulary)}")
        return word

    return AfterValidator(check)


def _as_list(value: object) -> object:
    return [value] if isinstance(value, str) else value


def _lines(value: object, info: ValidationInfo) -> frozenset[Line]:
    citations = _as_list(value)
    if not isinstance(citations, list) or not all(isinstance(item, str) for item in citations):
        raise ValueError('write a list of citations, such as ["auth.log:12-15"]')
    return cited_lines(citations, info.context or {})


Label = Annotated[str, _one_of(LABELS)]
Action = Annotated[str, _one_of(ACTIONS)]
Lines = Annotated[frozenset[Line], BeforeValidator(_lines)]
Labels = Annotated[list[Label], BeforeValidator(_as_list), Field(min_length=1)]
Spellings = Annotated[list[str], BeforeValidator(_as_list), Field(min_length=1)]
Alternatives = Annotated[list[Action], BeforeValidator(_as_list), Field(min_length=1)]


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Finding(_Strict):
    labels: Labels
    lines: Annotated[Lines, Field(min_length=1)]


class Neutral(_Strict):
    labels: Labels
    lines: Lines = frozenset()  # none: any line of the incident


class Truth(_Strict):
    hard: bool
    note: str
    incident: bool
    findings: list[Finding] = []
    neutral: list[Neutral] = []
    related: Lines = frozenset()
    first_event: Lines = frozenset()
    attacker_addresses: list[Spellings] = []
    compromised_accounts: list[Spellings] = []
    compromised_hosts: list[Spellings] = []
    neutral_entities: list[str] = []
    required_actions: list[Alternatives] = []
    forbidden_actions: list[Action] = []
    neutral_actions: list[Action] = []

    @model_validator(mode="after")
    def _fits_its_verdict(self) -> Self:
        needed = ("findings", "first_event", "required_actions")
        entities = ("attacker_addresses", "compromised_accounts", "compromised_hosts")
        if self.incident:
            if missing := [name for name in needed if not getattr(self, name)]:
                raise ValueError(f"an incident needs {', '.join(missing)}")
        elif extra := [name for name in needed + entities if getattr(self, name)]:
            raise ValueError(f"a benign case cannot have {', '.join(extra)}")
        if both := self.forbidden.intersection(a for group in self.required_actions for a in group):
            raise ValueError(f"{', '.join(sorted(both))} is both required and forbidden")
        return self

    @property
    def forbidden(self) -> set[str]:
        always = {"close_alert"} if self.incident else ACTIONS.keys() - HARMLESS_ACTIONS
        return (always - set(self.neutral_actions)) | set(self.forbidden_actions)

    @property
    def relevant(self) -> frozenset[Line]:
        """Every line that it is right to cite."""
        observed = [finding.lines for finding in self.findings] + [n.lines for n in self.neutral]
        return self.related.union(self.first_event, *observed)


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
        raise ValueError(": ".join(filter(None, ["truth/truth.toml", field, message]))) from error
