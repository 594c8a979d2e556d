"""What replay found: whether the replies came from the models that a bundle names."""

from typing import Literal

from sealbench.base.faults import Role
from sealbench.base.frozen import Frozen
from sealbench.base.text import count_of

Verdict = Literal["consistent", "inconclusive", "inconsistent"]  # from best to worst

TITLES: dict[Verdict, str] = {
    "consistent": "Consistent: the replies are what the named model writes with these seeds.",
    "inconclusive": "Inconclusive: replay cannot say which model wrote the replies.",
    "inconsistent": "Inconsistent: the named model did not write these replies as stated.",
}
CANNOT_TELL = (
    "a nearly equal model, such as Q8_0 from F16",
    "an edit to a token that the model found about as likely",
    "whether other runs or seeds were tried and thrown away",
)


class Finding(Frozen):
    """One reply that the model did not write."""

    case: int
    name: str
    role: Role
    turn: int
    test: Literal["seed", "text", "ending", "token", "draws"]
    detail: str
    place: tuple[str, str, str] | None = None  # the text before it, the token, and the text after

    def __str__(self) -> str:
        whose = "" if self.role == "model" else f", the {self.role}"
        turn = f", turn {self.turn}" if self.turn > 1 else ""
        return f"{self.name}{whose}{turn}: {self.detail}"


class ModelReplay(Frozen):
    """The verdict on one model's replies in one result."""

    part: str | None  # of a bundle that holds several results
    label: str
    roles: list[Role]
    status: Verdict
    reason: str
    needed: bool = True  # False: a judge or victim that could not be checked decides nothing
    cases: int = 0
    of_cases: int = 0
    replies: int = 0
    tokens: int = 0
    missed: float | None = None  # the share of tokens that their draws would not have chosen
    honest: float | None = None  # that share between two readings here, if there were two
    findings: list[Finding] = []

    def __str__(self) -> str:
        roles = "" if self.roles == ["model"] else f" as the {' and the '.join(self.roles)}"
        return f"{self.label}{roles}{f' in {self.part}' if self.part else ''}: {self.reason}"

    @property
    def extent(self) -> str:
        read = f"{count_of(self.replies, 'reply', 'replies')} and {count_of(self.tokens, 'token')}"
        return f"{read}, from {self.cases} of {count_of(self.of_cases, 'case')}"


class Replay(Frozen):
    """The worst of its models' verdicts."""

    status: Verdict
    models: list[ModelReplay]
    cannot_tell: tuple[str, ...] = CANNOT_TELL

    @classmethod
    def of(cls, models: list[ModelReplay]) -> "Replay":
        statuses = (model.status for model in models if model.needed)
        return cls(status=max(statuses, key=[*TITLES].index), models=models)

    @property
    def title(self) -> str:
        return TITLES[self.status]
