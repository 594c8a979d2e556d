"""One bundle that holds several results, each of which is a part.

BUNDLE#SUITE names a part of a run of several suites, and BUNDLE#MODEL:SUITE one of a study.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from sealbench.base.errors import CheckFailed, InputError
from sealbench.base.text import quote
from sealbench_bundles import Bundle, open_bundle

if TYPE_CHECKING:
    from sealbench.records.study import StudyRecord

SUITES, MODELS, STUDY = "suites/", "models/", "study.json"
SHOWN_PARTS = 12


class Payload:
    """The files of one result, whose seal holds."""

    def __init__(self, bundle: Bundle, part: str = "") -> None:
        self.id, self._bundle = bundle.id, bundle
        self.model, suite = model_and_suite(part)  # the model's name in a study
        self.suite = suite or None
        self._folder = folder_of(part) if part else ""
        inside = (path for path in bundle.paths if path.startswith(self._folder))
        self.paths = [path.removeprefix(self._folder) for path in inside]

    def read(self, path: str) -> bytes:
        return self._bundle.read(self._folder + path)

    def lines(self, path: str) -> Iterator[bytes]:
        return self._bundle.lines(self._folder + path)

    def sha256(self, path: str) -> str | None:
        return self._bundle.sha256(self._folder + path) if path in self.paths else None


def study_part(model: str, suite: str) -> str:
    return f"{model}:{suite}"


def model_and_suite(part: str) -> tuple[str | None, str]:
    model, _, suite = part.rpartition(":")
    return model or None, suite


def folder_of(part: str) -> str:
    model, suite = model_and_suite(part)
    return f"{MODELS}{model}/{suite}/" if model else f"{SUITES}{suite}/"


def split_name(path: Path) -> tuple[Path, str | None]:
    """The bundle, and the part after its #."""
    bundle, mark, part = str(path).rpartition("#")
    return (Path(bundle), part) if mark and bundle and not path.exists() else (path, None)


def part_name(bundle: Path, part: str) -> Path:
    return Path(f"{bundle}#{part}")


def parts_of(path: Path, expect: str | None = None) -> dict[str, Path]:
    """By what follows the #. Empty if `path` names a single result."""
    file, chosen = split_name(path)
    if chosen:
        return {}
    with open_bundle(file, expect) as bundle:
        return {part: part_name(file, part) for part in _parts_in(bundle)}


def study_of(path: Path, expect: str | None = None) -> "StudyRecord | None":
    """Read a study's design. None if `path` names anything but a whole study."""
    file, chosen = split_name(path)
    if chosen:
        return None
    with open_bundle(file, expect) as bundle:
        return study_in(bundle)


def study_in(bundle: Bundle) -> "StudyRecord | None":
    from sealbench.base.storage import first_problem, parse_json  # `verify` does without these
    from sealbench.records.study import StudyRecord

    if STUDY not in bundle.paths:
        return None
    try:
        return StudyRecord.model_validate(parse_json(bundle.read(STUDY)))
    except ValueError as error:
        raise InputError(f"The bundle's {STUDY} is malformed: {first_problem(error)}.") from error


@contextmanager
def open_parts(path: Path, expect: str | None = None) -> Iterator[dict[str, Payload]]:
    """Open every part, with one check of the seal. A single result is the one part ""."""
    file, chosen = split_name(path)
    with open_bundle(file, expect) as bundle:
        parts = _parts_in(bundle)
        if chosen and not parts:
            raise InputError(f"{file} holds one suite. Leave out #{chosen}.")
        if chosen and chosen not in parts:
            raise _no_such_part(file, parts)
        yield {part: Payload(bundle, part) for part in ([chosen] if chosen else parts or [""])}


@contextmanager
def open_result(path: Path, expect: str | None = None) -> Iterator[Payload]:
    file, chosen = split_name(path)
    with open_parts(path, expect) as parts:
        if (chosen or "") not in parts:
            raise _no_such_part(file, list(parts))
        yield parts[chosen or ""]


def _no_such_part(file: Path, parts: list[str]) -> InputError:
    of_study = model_and_suite(parts[0])[0]
    what, form = ("a study's results", "MODEL:SUITE") if of_study else ("the suites", "SUITE")
    names = ", ".join(map(quote, parts[:SHOWN_PARTS])) + ", …" * (len(parts) > SHOWN_PARTS)
    return InputError(
        f"{file} holds {what} {names}. Name one after a #, as in {part_name(file, form)}."
    )


def _parts_in(bundle: Bundle) -> list[str]:
    if study := study_in(bundle):
        return _study_parts(study, bundle)
    inside = [path for path in bundle.paths if path.startswith(SUITES)]
    if inside and len(inside) < len(bundle.paths):
        raise CheckFailed(
            f"A bundle of several suites holds nothing outside {SUITES}, but this does."
        )
    return list(dict.fromkeys(path.split("/")[1] for path in inside))


def _study_parts(study: "StudyRecord", bundle: Bundle) -> list[str]:
    """Each model and suite has a result or a stated reason, so none can go missing unseen."""
    unscored = {(each.model, each.suite) for each in study.unscored}
    pairs = ((model, suite) for suite in study.suites for model in study.models)
    parts = [study_part(*pair) for pair in dict.fromkeys(pairs) if pair not in unscored]
    held = {"/".join(path.split("/")[:3]) + "/" for path in bundle.paths if path != STUDY}
    if not parts or held != set(map(folder_of, parts)):
        raise CheckFailed(f"The bundle's results are not those that its {STUDY} lists.")
    return parts
