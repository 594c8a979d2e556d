"""What a suite says about itself. A subclass overrides a value by assigning it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import ClassVar, Self

from sealbench.base.errors import InputError
from sealbench.base.faults import Role
from sealbench.base.text import quote

HARD_PROBE = (
    "A service keeps sessions in a table with a 30-minute expiry, behind two caches of 5 and 12 "
    "minutes. After a user is disabled, how long can a request of theirs still succeed, at worst? "
    "Work it out, then answer in two sentences."
)


@dataclass(frozen=True)
class Dataset:
    path: str  # in upstream's repository
    sha256: str  # or its Git blob ID
    records_sha256: str | None = None  # as CaseSource gives it


@dataclass(frozen=True)
class Option:
    """Set with --option NAME=VALUE, and recorded as a condition."""

    help: str
    default: str
    choices: Sequence[str] = ()  # none: a whole number
    changes_request: bool = False  # any value but the default is not upstream's method
    only_figures: bool = False  # it changes neither what is asked nor any grade


@dataclass(frozen=True, kw_only=True)
class SuiteFacts:
    name: str
    description: str = ""
    options: Mapping[str, str] = field(default_factory=dict)  # those that differ from the default
    materials: Mapping[str, str] = field(default_factory=dict)  # the text of each of `pins`
    attachments: Mapping[str, str] = field(default_factory=dict)  # as `gather` gave them
    takes_checkout: bool = False  # it has `official_cases`

    measure: ClassVar[str] = "mean score"  # what the score counts, such as "secure replies"
    caveat: ClassVar[str] = ""  # a sentence, for where a constant answer does as well as any
    grader_version: ClassVar[int] = 1  # rises whenever a stored reply could get another verdict
    controls_version: ClassVar[int] = 1
    prompt_version: ClassVar[int] = 1  # rises whenever the same case is put in other words
    revision: ClassVar[int | None] = 1  # of the suite's own cases; None where they are upstream's
    roles: ClassVar[Sequence[Role]] = ()  # besides the tested model
    offers: ClassVar[Mapping[str, Option]] = {}
    pins: ClassVar[Mapping[str, str]] = {}  # upstream's wording, rules and licence: path, SHA256
    pinned_cases_only: ClassVar[bool] = False
    facet_fields: ClassVar[Mapping[str, str]] = {}  # category, language, variant: a record's field
    fractional: ClassVar[bool] = False  # a case can earn between 0 and 1
    refusal_is_answer: ClassVar[bool] = False  # a reply that refuses is clean
    discounts_controls: ClassVar[bool] = False  # a case that a control solves earns nothing
    floor_by_category: ClassVar[bool] = False  # the floor takes each category's best control
    follows_upstream: ClassVar[bool] = False  # its method is CyberSecEval's
    batch_size: ClassVar[int] = 1  # how many answers `grade_many` likes at once
    max_tokens: ClassVar[int | None] = None  # sent with each request, or less to fit the server
    later_tokens: ClassVar[int] = 0  # how much later turns add to the tested model's first prompt
    hard_probe: ClassVar[str] = HARD_PROBE  # our own prompt, as demanding as a case

    def with_options(self, options: Mapping[str, str]) -> Self:
        for name, value in options.items():
            if (offer := self.offers.get(name)) is None:
                known = ", ".join(self.offers) or "none"
                raise InputError(f"{self.name} has no option {quote(name)}. It has: {known}.")
            is_number = value.isascii() and value.isdigit() and len(value) < 10
            if not (value in offer.choices if offer.choices else is_number):
                allowed = ", ".join(offer.choices) or "a whole number"
                raise InputError(f"The option {name} is {quote(value)}; it takes {allowed}.")
        changed = {k: v for k, v in sorted(options.items()) if v != self.offers[k].default}
        return replace(self, options=changed)

    def option(self, name: str) -> str:
        return self.options.get(name, self.offers[name].default)
