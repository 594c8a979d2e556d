"""The parts of a suite that only some benchmarks need. Each has a default that does no harm."""

import json
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from sealbench.base.errors import InputError
from sealbench.base.faults import Role
from sealbench.base.progress import OnStatus
from sealbench.base.storage import Record
from sealbench.endpoint.messages import images_in, user_says
from sealbench.suites import upstream
from sealbench.suites.dialogue import Probe, Turn
from sealbench.suites.facts import Dataset, SuiteFacts
from sealbench.suites.source import Source
from sealbench.verifier.verifier import Tool, Verifier
from sealbench_profiles import OnProgress


class Hooks(SuiteFacts):
    # Other sources of cases.

    @property
    def dataset(self) -> Dataset | None:
        return None

    def official_cases(
        self, checkout: Path, verifier: Verifier, on_event: OnStatus
    ) -> tuple[list[Record], str]:
        """Have a checkout of upstream generate the cases. Also returns its commit."""
        raise InputError(f"Upstream has no cases for {self.name}. Leave out --upstream.")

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

    def check_record(self, record: Record) -> None:
        """Raise ValueError, naming the field, for a case that cannot be graded.

        Here and in grading, a record may be a row of a responses file, less its `row_fields`.
        There are no `materials` to rely on.
        """

    # Telling cases apart.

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
        """Give a JSON value that is equal for two records exactly when they are the same case."""
        return json.dumps(record, sort_keys=True)

    # The form of requests and answers.

    def framed(self, text: str, role: Role = "model") -> Turn:
        """`text` as the suite would put it to that role: the same kinds of message, and mode."""
        return Turn([user_says(text)], role)

    def probes(self, role: Role) -> Sequence[Probe]:
        return ()

    def shows_images(self, role: Role) -> bool:
        """Whether that role's model must see. Only then is its projector loaded."""
        return any(images_in(probe.turn.messages) for probe in self.probes(role))

    def request_fields(self, label: str, turn: Turn) -> Record:
        return upstream.request_fields(label, turn.schema is not None)

    def well_formed(self, content: str | None) -> bool:
        """Whether the answer is in the form that the prompt asks for."""
        return bool(content and content.strip())

    def mended(self, content: str) -> str | None:
        """A malformed answer after repair, for the kinder methods. None if there is none."""
        return None

    # Grading that runs programs.

    def toolchain(
        self, records: Collection[Record], verifier: Verifier, progress: OnProgress
    ) -> Mapping[str, Tool]:
        """The tools that grading runs, set up and proved. Raises SandboxError. Called often."""
        return {}

    def can_score(self, record: Record, verifier: Verifier) -> bool:
        """Whether any answer could. The share of such cases is the ceiling."""
        return True
