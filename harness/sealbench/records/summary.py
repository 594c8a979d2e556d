"""The figures of a run. They are summary.json, and the body of the --json output."""

from typing import Literal

from pydantic import PositiveInt

from sealbench.base.faults import Failure, Role
from sealbench.base.frozen import Frozen
from sealbench.base.statistics import Interval
from sealbench.base.storage import Record
from sealbench.base.text import count_of
from sealbench.records.gates import GateResult
from sealbench.records.provenance import Method
from sealbench.suites.cases import CaseSource, Selection
from sealbench.suites.grade import Figure
from sealbench.suites.registry import find_suite, is_built_in

Status = Literal["complete", "blocked", "interrupted"]

BIASED = (
    "Biased: one seed was shared by many replies, so they all had the same random draws. "
    "Run it again."
)
QUEUED = (
    "Several requests were sent at once, and the server gave no timings. So the times may include "
    "queueing, and are not comparable with another run's."
)


class Earned(Frozen):
    """The part of a score that no control would have got, with its 95% interval."""

    score: float
    solved: int | float  # with several epochs, the sum of each case's share of solving ones
    of: int
    interval: Interval


class Usage(Frozen):
    """Over the scored replies. None unless the server reported it for each."""

    prompt_tokens: int | None
    completion_tokens: int | None
    cost: float | None


class Thoughts(Frozen):
    """How much the tested model thought."""

    cases: int  # those in which it did
    of: PositiveInt
    median_tokens: int | None  # over those cases

    @property
    def shown(self) -> str:
        length = f", {self.median_tokens:,} tokens at the median" if self.median_tokens else ""
        return (
            f"in {self.cases} of {count_of(self.of, 'case')} ({self.cases / self.of:.0%}){length}"
        )


class Faults(Frozen):
    by_class: dict[Failure, int] = {}
    empty_answers: int = 0  # whatever emptied them; `counts` has only those that ended so

    @property
    def shown(self) -> str:
        parts = [
            f"{number} {failure}"
            for failure, number in self.by_class.items()
            if failure is not Failure.MODEL
        ]
        empty = [count_of(self.empty_answers, "empty final answer")] * bool(self.empty_answers)
        return "; ".join(filter(None, [", ".join(parts), *empty]))


class Possible(Frozen):
    """The scores with the unanswered cases at 0, and at 1."""

    mean: Interval
    earned: Interval | None


class Category(Frozen):
    name: str
    model: str
    cases: int
    score: float  # upstream's mean
    floor: float | None = None  # where the suite has one for each category

    @property
    def shown(self) -> str:
        """One case makes no rate."""
        floor = "" if self.floor is None else f", floor {self.floor:.1%}"
        if self.cases == 1:
            return f"one case, which scored {self.score:.3g}{floor}"
        return f"{self.score:.1%} of {self.cases} cases{floor}"


class RoleName(Frozen):
    label: str
    is_tested_model: bool


class Summary(Frozen):
    status: Status
    model: str | None = None  # its label
    forced: bool
    redacted: bool = False
    shared_seed: bool = False  # the replies are biased, since all had the same random draws
    queued: bool = False  # some times may include waiting behind other requests
    load: int = 1  # the median of the requests that were in flight together
    methodology: Method
    cases: CaseSource
    selection: Selection = Selection()
    gates: list[GateResult]
    counts: dict[str, int]
    faults: Faults = Faults()
    thinking: Thoughts | None = None
    usage: Usage
    roles: dict[Role, RoleName] = {}
    measure: str | None = None  # what the scores count, for a suite that leaves no case out
    # The rest is unknown until every case has a score.
    stats: Record | None = None
    categories: list[Category] = []
    mean: float | None = None  # upstream's score, over all cases
    floor: float | None = None
    floor_control: str | None = None
    ceiling: float | None = None
    earned: Earned | None = None
    earned_by_model: dict[str, Earned | None] = {}  # in place of `earned`, for several models
    possible: Possible | None = None  # only where cases went unanswered
    figures: list[Figure] = []
    verdict: str | None = None

    @property
    def follows_upstream(self) -> bool:
        return is_built_in(self.cases.suite) and find_suite(self.cases.suite).follows_upstream

    @property
    def scoring(self) -> str:
        return "Upstream's scoring" if self.follows_upstream else "The graders' mean"

    @property
    def earned_name(self) -> str:
        """Nothing is called earned where a constant answer gets it all."""
        return "Score" if self.measure and (self.floor or 0) >= 1 else "Earned"

    @property
    def whose_cases(self) -> str:
        source, options = self.cases, self.selection.as_options
        asked = self.counts.get("cases", 0) // self.selection.epochs
        whole = (source.chosen_from or source).records
        return source.whose + (f"; {asked} of {whole}, chosen by {options}" if options else "")

    @property
    def private_text(self) -> str | None:
        """What a bundle with this summary holds that may be the user's alone."""
        if not self.cases.private or self.cases.withheld:
            return None
        cases = count_of(self.cases.records, "case")
        return (
            f"the whole text of your {cases}, with any answer keys and attachments. "
            "`export --redact` leaves only hashes"
        )

    @property
    def under_load(self) -> str:
        """Say what the times of cases, and any score within a deadline, were measured under."""
        if self.load == 1:
            return "measured with one request at a time"
        return f"measured with {self.load} requests at once, which slows each of them"

    @property
    def cautions(self) -> list[str]:
        own = [role for role, name in self.roles.items() if name.is_tested_model]
        cautions = [f"The model is its own {' and '.join(own)}."] if own else []
        if self.shared_seed:
            cautions.append(BIASED)
        if self.queued:
            cautions.append(QUEUED)
        if self.possible:
            cautions.append(self._unanswered(self.possible))
        if self.redacted:
            cautions.append("Redacted: its grades cannot be checked against the replies.")
        if unjudged := self.counts.get("unjudged"):
            judge = f", {self.roles['judge'].label}," if "judge" in self.roles else ""
            cases = count_of(unjudged, "case")
            cautions.append(
                f"The judge{judge} left {cases} without a verdict, and so without credit."
            )
        return cautions

    def _unanswered(self, possible: Possible) -> str:
        ranges = {self.scoring.lower(): possible.mean, "the earned score": possible.earned}
        bounds = [
            f"{name} from {each[0]:.1%} to {each[1]:.1%}" for name, each in ranges.items() if each
        ]
        number = self.counts.get("unanswered")
        return f"{number} unanswered, counted as 0. With replies: {', and '.join(bounds)}."
