"""The bundles at hand, each by its model, suite and score."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from rich.text import Text
from textual import work

from sealbench.base.errors import SealbenchError
from sealbench.base.storage import dig
from sealbench.bundle.collection import Payload, open_parts
from sealbench.bundle.read import read_json, read_summary
from sealbench.scoring.evaluation import PROVENANCE
from sealbench_bundles import BundleError
from sealbench_tui.app.survey import nearby_bundles
from sealbench_tui.app.widgets.path_list import PathList
from sealbench_tui.output import QUIET, line
from sealbench_tui.views.leaderboard import GAP, TextColumn

About = tuple[str, str, str]  # model, suite and score
Version = tuple[Path, float]  # a file, and when it was written


class BundleList(PathList):
    """Reading a bundle checks its seal, which takes time. So the names come first."""

    def __init__(self) -> None:
        title = "Bundles, with the score that each claims"
        super().__init__(
            title, "Or the path of another", nearby_bundles, "c compares two; l ranks them all"
        )
        self._known: dict[Version, About] = {}

    def labels(self, paths: Sequence[Path]) -> list[Text]:
        versions = [*map(_version, paths)]
        if unread := [version for version in versions if version not in self._known]:
            self._read(unread)
        rows = [self._known.get(version, ("…", "", "")) for version in versions]
        columns = [TextColumn.of("", (row[n] for row in rows), left=n < 2) for n in range(3)]
        cells = [*zip(*(column.cells for column in columns), strict=True)][2:]  # less the heading
        return [
            line(GAP.join(row), (f"{GAP}{path}", QUIET))
            for row, path in zip(cells, paths, strict=True)
        ]

    @work(thread=True, exclusive=True, exit_on_error=False)
    def _read(self, versions: Sequence[Version]) -> None:
        for version in versions:
            if version not in self._known:
                self._known[version] = _about(version[0])
        self.app.call_from_thread(lambda: self.reload(self.marked))


def _version(path: Path) -> Version:
    with suppress(OSError):
        return path, path.stat().st_mtime
    return path, 0


def _name_of(part: Payload) -> str:
    return part.model or dig(read_json(part, PROVENANCE), str, "model", "label") or ""


def _about(path: Path) -> About:
    """Of several results, give the best one on the first suite."""
    try:
        with open_parts(path) as parts:
            found = [(_name_of(part), read_summary(part)) for part in parts.values()]
    except (SealbenchError, BundleError, OSError):
        return "cannot be read", "", ""
    results = [(name, each.cases.suite, each.earned) for name, each in found]
    models, suites = {model for model, _, _ in results}, {suite for _, suite, _ in results}
    first = results[0][1]
    scores = [(e.score if e else -1, model) for model, suite, e in results if suite == first]
    score, best = max(scores)
    return (
        best if len(models) == 1 else f"{best}, best of {len(models)}",
        first if len(suites) == 1 else f"{first} +{len(suites) - 1}",
        f"{score:.1%}" if score >= 0 else "none",
    )
