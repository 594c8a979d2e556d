"""One bundle that holds the results of several suites. BUNDLE#SUITE names one of them."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sealbench.base.errors import CheckFailed, InputError
from sealbench.base.text import quote
from sealbench_bundles import Bundle, open_bundle

SUITES = "suites/"


class Payload:
    """The files of one result, whose seal holds."""

    def __init__(self, bundle: Bundle, suite: str | None = None) -> None:
        self.id, self.suite, self._bundle = bundle.id, suite, bundle
        self._folder = f"{SUITES}{suite}/" if suite else ""
        inside = (path for path in bundle.paths if path.startswith(self._folder))
        self.paths = [path.removeprefix(self._folder) for path in inside]

    def read(self, path: str) -> bytes:
        return self._bundle.read(self._folder + path)

    def lines(self, path: str) -> Iterator[bytes]:
        return self._bundle.lines(self._folder + path)

    def sha256(self, path: str) -> str | None:
        return self._bundle.sha256(self._folder + path) if path in self.paths else None


def split_name(path: Path) -> tuple[Path, str | None]:
    """The bundle, and the suite after its #."""
    bundle, mark, suite = str(path).rpartition("#")
    return (Path(bundle), suite) if mark and bundle and not path.exists() else (path, None)


def part_name(bundle: Path, suite: str) -> Path:
    return Path(f"{bundle}#{suite}")


def parts_of(path: Path, expect: str | None = None) -> dict[str, Path]:
    """By suite. Empty if `path` names a single result."""
    file, chosen = split_name(path)
    if chosen:
        return {}
    with open_bundle(file, expect) as bundle:
        return {suite: part_name(file, suite) for suite in _suites_in(bundle)}


@contextmanager
def open_result(path: Path, expect: str | None = None) -> Iterator[Payload]:
    file, chosen = split_name(path)
    with open_bundle(file, expect) as bundle:
        suites = _suites_in(bundle)
        if chosen in suites or not (suites or chosen):
            yield Payload(bundle, chosen)
        elif suites:
            raise InputError(
                f"{file} holds the suites {', '.join(map(quote, suites))}. "
                f"Name one after a #, as in {part_name(file, 'SUITE')}."
            )
        else:
            raise InputError(f"{file} holds one suite. Leave out #{chosen}.")


def _suites_in(bundle: Bundle) -> list[str]:
    inside = [path for path in bundle.paths if path.startswith(SUITES)]
    if inside and len(inside) < len(bundle.paths):
        raise CheckFailed(
            f"A bundle of several suites holds nothing outside {SUITES}, but this does."
        )
    return list(dict.fromkeys(path.split("/")[1] for path in inside))
