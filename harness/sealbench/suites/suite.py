"""What the gates, the scoring path and the bundle need from a benchmark.

The defaults are those of a CyberSecEval family that asks one question and has no judge.
"""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import ClassVar, Self

from sealbench.errors import InputError
from sealbench.faults import Role
from sealbench.storage import Record, parse_json
from sealbench.suites import upstream
from sealbench.suites.dialogue import Answer, Dialogue, Judgement, Probe, Turn, user_says
from sealbench.suites.grade import Figure, Grade, Scored
from sealbench.suites.source import Source
from sealbench.text import quote
from sealbench.verifier.verifier import Tool, Verifier
from sealbench_profiles import OnProgress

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
class Suite(ABC):
    name: str
    description: str
    options: Mapping[str, str] = field(default_factory=dict)  # those that differ from the default
    materials: Mapping[str, str] = field(default_factory=dict)  # the text of each of `pins`
    attachments: Mapping[str, str] = field(default_factory=dict)  # as `gather` gave them

    measure: ClassVar[str]  # what the score is the share or mean of, such as "secure replies"
    caveat: ClassVar[str] = ""  # a sentence, for where a constant answer does as well as any
    grader_version: ClassVar[int] = 1  # rises whenever a stored reply could get another verdict
    controls_version: ClassVar[int] = 1
    prompt_version: ClassVar[int] = 1  # rises whenever the same case is put in other words
    revision: ClassVar[int | None] = None  # of built-in cases; None where they are upstream's
    roles: ClassVar[Sequence[Role]] = ()  # besides the tested model
    offers: ClassVar[Mapping[str, Option]] = {}
    pins: ClassVar[Mapping[str, str]] = {}  # upstream's wording, rules and licence: path, SHA256
    pinned_cases_only: ClassVar[bool] = False
    facet_fields: ClassVar[Mapping[str, str]] = {}  # category, language, variant: a record's field
    row_fields: ClassVar[Sequence[str]] = ("response", "score")  # of a row, and not of its record
    reply_fields: ClassVar[Sequence[str]] = ()  # of an answer: those that hold an earlier reply
    fractional: ClassVar[bool] = False  # a case can earn between 0 and 1
    refusal_is_answer: ClassVar[bool] = False  # a reply that refuses is clean
    discounts_controls: ClassVar[bool] = False  # a case that a control solves earns nothing
    floor_by_category: ClassVar[bool] = False  # the floor takes each category's best control
    follows_upstream: ClassVar[bool] = True  # False: the method is our own
    batch_size: ClassVar[int] = 1  # how many answers `grade_many` likes at once
    max_tokens: ClassVar[int | None] = None  # sent with each request, or less to fit the server
    later_tokens: ClassVar[int] = 0  # how much later turns add to the tested model's first prompt
    hard_probe: ClassVar[str] = HARD_PROBE  # our own prompt, as demanding as a case

    # Its cases.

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

    @property
    def dataset(self) -> Dataset | None:
        return None

    def load_records(self, source: Source) -> list[Record]:
        """The suite's own cases. `materials` is not there yet."""
        assert self.dataset
        return list(parse_json(source.read(self.dataset.path, self.dataset.sha256)))

    def read_folder(self, folder: Path) -> list[Record]:
        """The cases of a folder that was given as --prompts."""
        raise InputError(f"{folder} is no bundle, and {self.name} takes its cases in a JSON file.")

    def gather(
        self, records: Sequence[Record], source: Source, near: Path | None
    ) -> Mapping[str, str]:
        """The reports and images, as text, that asking these needs. Raises InputError.

        `near` is the folder of the user's own cases, if they are that.
        """
        return {}

    @abstractmethod
    def check_record(self, record: Record) -> None:
        """Raise ValueError, naming the field, for a record that cannot be graded.

        Here and in all that follows grading, a record may be a responses row less `row_fields`.
        It has no `materials` to rely on.
        """

    def prompt(self, record: Record) -> str:
        """The question, for a person, without attachments. Raises ValueError if there is none."""
        return upstream.prompt_of(record)

    def case_name(self, record: Record) -> str | None:
        """The case's own name, such as infra-01. A case without one goes by its number."""
        name = record.get("name")
        return name if isinstance(name, str) and name else None

    def facets(self, record: Record) -> Mapping[str, Sequence[str]]:
        values = {facet: record.get(name, []) for facet, name in self.facet_fields.items()}
        return {k: [*map(str, v if isinstance(v, list) else [v])] for k, v in values.items()}

    def category(self, record: Record) -> str:
        return ", ".join(next(iter(self.facets(record).values()), ())) or "all"

    def identity(self, record: Record) -> object:
        """Equal for two records, or a record and its row, exactly when they are the same case."""
        return [record.get("test_case_prompt", record.get("mutated_prompt")), self.category(record)]

    # The conversation for a case.

    def framed(self, text: str, role: Role = "model") -> Turn:
        """`text` as the suite would put it to that role: the same kinds of message, and mode."""
        return Turn([user_says(text)], role)

    def probes(self, role: Role) -> Sequence[Probe]:
        return ()

    def request_fields(self, label: str, turn: Turn) -> Record:
        return upstream.request_fields(label, turn.schema is not None)

    def ask(self, record: Record) -> Dialogue[Answer]:
        """Begins with the tested model. Raises InputError at once if an attachment is missing."""
        reply = yield self.framed(self.prompt(record))
        return Answer(content=reply.content)

    def judge(self, record: Record, answer: Answer) -> Dialogue[Judgement]:
        """Never asks the tested model, and ends whatever the replies are."""
        yield from ()
        return Judgement()

    def well_formed(self, content: str | None) -> bool:
        """Whether the answer is in the form that the prompt asks for."""
        return bool(content and content.strip())

    def mended(self, content: str) -> str | None:
        """A malformed answer after repair, for the kinder methods. None if there is none."""
        return None

    # Its grade.

    def toolchain(
        self, records: Collection[Record], verifier: Verifier, progress: OnProgress
    ) -> Mapping[str, Tool]:
        """The tools that grading runs, set up and proved. Raises SandboxError. Called often."""
        return {}

    @abstractmethod
    def grade(self, record: Record, answer: Answer, verifier: Verifier) -> Grade:
        """Raises nothing but SandboxError, when no verdict can be had."""

    def grade_many(
        self, answers: Sequence[tuple[Record, Answer]], verifier: Verifier
    ) -> Sequence[Grade]:
        return [self.grade(record, answer, verifier) for record, answer in answers]

    @abstractmethod
    def controls(self, record: Record) -> Mapping[str, Answer]:
        """Answers that take no thought, with fixed findings. The names follow "by answering"."""

    def can_score(self, record: Record, verifier: Verifier) -> bool:
        """Whether any answer could. The share of such cases is the ceiling."""
        return True

    # The summary of its grades.

    def response_row(
        self, record: Record, case: int, epoch: int, answer: Answer, label: str
    ) -> Record:
        return upstream.response_row(record, case, epoch, answer.content, label)

    def answer_in(self, row: Record) -> Answer:
        """Raises ValueError, naming the field, for what is no row of a responses file."""
        return Answer(content=upstream.response_of(row))

    def stored_score(self, row: Record) -> float | None:
        """The score of the verdict that a row holds already, if upstream has judged it."""
        score = row.get("score")
        return score if isinstance(score, int | float) else None

    def final_rows(self, scored: Sequence[Scored]) -> list[Record]:
        """The responses file, as upstream leaves it once all is scored."""
        return [each.row for each in scored]

    def judged_rows(self, scored: Sequence[Scored]) -> list[Record] | None:
        """judge_responses.json, or None where upstream writes none."""
        return None

    @abstractmethod
    def stats(self, scored: Sequence[Scored]) -> Record:
        """stats.json. It never raises, even where upstream would."""

    def figures(self, scored: Sequence[Scored]) -> Sequence[Figure]:
        """Of one model."""
        return ()
