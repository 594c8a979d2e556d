"""What run, resume and score hand back, and the sealing that ends them."""

from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from sealbench.errors import InputError
from sealbench.report import render_result
from sealbench.results.collection import SUITES, split_name
from sealbench.results.files import REPORT, Result
from sealbench.results.summary import Status, Summary
from sealbench.storage import Content, Record, atomic_file, plain, write_atomically
from sealbench_bundles import open_bundle, portable_name, seal_to

REPORT_ENDINGS = (".html", ".md", ".csv")


@dataclass(frozen=True)
class Outcome:
    run_dir: Path
    summary: Summary
    bundle: Path | None = None
    bundle_id: str | None = None
    overturned: int | None = None  # by `score`, of the verdicts that its input held

    @property
    def status(self) -> Status:
        return self.summary.status

    def as_json(self) -> Record:
        places = {"run_dir": self.run_dir, "bundle": self.bundle, "bundle_id": self.bundle_id}
        more: Record = {"private_text": self.summary.private_text if self.bundle else None}
        more |= {} if self.overturned is None else {"overturned": self.overturned}
        return dict(plain({"status": self.status, **places, **self.summary.model_dump(), **more}))


def bundle_path(folder: Path, complete: bool = True) -> Path:
    name = portable_name(folder.resolve().name)
    return folder / (f"{name}.zip" if complete else f"{name}-incomplete.zip")


def write_bundle(folder: Path, result: Result, other_files: Mapping[str, Content]) -> Outcome:
    path = bundle_path(folder, result.summary.status == "complete")
    return Outcome(folder, result.summary, path, write_result(path, result, other_files))


def write_result(path: Path, result: Result, other_files: Mapping[str, Content]) -> str:
    info = {
        "Bag-Software-Agent": f"sealbench {result.provenance.harness.version}",
        "Bagging-Date": result.provenance.finished[:10],
    }
    files = {**other_files, **result.files(), REPORT: render_result(result, "html")}
    with atomic_file(path) as file:
        return seal_to(file, path.stem, files, info)


def write_collection(path: Path, bundles: Mapping[str, Path]) -> str:
    """One bundle from one for each suite."""
    files: dict[str, Content] = {}
    with ExitStack() as stack:
        for suite, each in bundles.items():
            bundle = stack.enter_context(open_bundle(each))
            files |= {f"{SUITES}{suite}/{name}": bundle.chunks(name) for name in bundle.paths}
        info = {"Bag-Software-Agent": f"sealbench {version('sealbench')}"}
        return seal_to(stack.enter_context(atomic_file(path)), path.stem, files, info)


def report_path(bundle: Path, format: str) -> Path:
    """Where a report goes unless the user says otherwise."""
    return Path(f"{portable_name(bundle.resolve().name.replace('.zip', ''))}-report.{format}")


def check_outside(bundles: list[Path], path: Path) -> None:
    if any(path.resolve().is_relative_to(split_name(bundle)[0].resolve()) for bundle in bundles):
        raise InputError(f"Writing {path} would break a bundle's seal. Name another place.")


def write_beside(bundles: list[Path], path: Path, data: Content, replace: bool = False) -> None:
    """Write a file made from bundles, anywhere but into one. Only an earlier report is replaced."""
    check_outside([path] if path.suffix.lower() == ".zip" else bundles, path)
    if path.is_dir() or (
        path.exists() and not replace and path.suffix.lower() not in REPORT_ENDINGS
    ):
        raise InputError(f"{path} exists, and is no report. Name a new file, such as report.html.")
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, data)
