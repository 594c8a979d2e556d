"""Seals results into bundles, and writes the files that are made from them."""

from collections.abc import Mapping
from contextlib import ExitStack
from importlib.metadata import version
from pathlib import Path

from sealbench.base.errors import InputError
from sealbench.base.storage import Content, atomic_file, strict_json, write_atomically
from sealbench.bundle.collection import STUDY, folder_of, split_name
from sealbench.records.events import RunResult
from sealbench.records.folder import bundle_path
from sealbench.records.study import StudyRecord
from sealbench.report import render_result
from sealbench.scoring.evaluation import REPORT, Evaluation
from sealbench_bundles import open_bundle, portable_name, seal_to

REPORT_ENDINGS = (".html", ".md", ".csv")


def write_bundle(folder: Path, result: Evaluation, other_files: Mapping[str, Content]) -> RunResult:
    path = bundle_path(folder, result.summary.status == "complete")
    return RunResult(folder, result.summary, path, write_result(path, result, other_files))


def write_result(path: Path, result: Evaluation, other_files: Mapping[str, Content]) -> str:
    info = {
        "Bag-Software-Agent": f"sealbench {result.provenance.harness.version}",
        "Bagging-Date": result.provenance.finished[:10],
    }
    files = {**other_files, **result.files(), REPORT: render_result(result, "html")}
    with atomic_file(path) as file:
        return seal_to(file, path.stem, files, info)


def write_collection(
    path: Path, bundles: Mapping[str, Path], study: StudyRecord | None = None
) -> str:
    """Seal one bundle from one for each part."""
    files: dict[str, Content] = {STUDY: strict_json(study, indent=2)} if study else {}
    with ExitStack() as stack:
        for part, each in bundles.items():
            bundle = stack.enter_context(open_bundle(each))
            files |= {folder_of(part) + name: bundle.chunks(name) for name in bundle.paths}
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
