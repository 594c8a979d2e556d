"""What run, resume and score hand back, and the sealing that ends them."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from sealbench.errors import InputError
from sealbench.report import render_result
from sealbench.results.files import REPORT, Result
from sealbench.results.summary import Summary
from sealbench.storage import Record, plain, write_atomically
from sealbench_bundles import portable_name, seal

REPORT_ENDINGS = (".html", ".md", ".csv")


@dataclass(frozen=True)
class Outcome:
    run_dir: Path
    summary: Summary
    bundle: Path | None = None
    bundle_id: str | None = None

    def as_json(self) -> Record:
        places = {"run_dir": self.run_dir, "bundle": self.bundle, "bundle_id": self.bundle_id}
        return dict(plain({"status": self.summary.status, **places, **self.summary.model_dump()}))


def bundle_path(folder: Path, complete: bool = True) -> Path:
    name = portable_name(folder.resolve().name)
    return folder / (f"{name}.zip" if complete else f"{name}-incomplete.zip")


def write_bundle(folder: Path, result: Result, other_files: Mapping[str, bytes]) -> Outcome:
    path = bundle_path(folder, result.summary.status == "complete")
    info = {
        "Bag-Software-Agent": f"sealbench {result.provenance.harness.version}",
        "Bagging-Date": result.provenance.finished[:10],
    }
    files = {**other_files, **result.files(), REPORT: render_result(result, "html").encode()}
    archive, bundle_id = seal(path.stem, files, info)
    write_atomically(path, archive)
    return Outcome(folder, result.summary, path, bundle_id)


def report_path(bundle: Path, format: str) -> Path:
    """Where a report goes unless the user says otherwise."""
    return Path(f"{portable_name(bundle.resolve().name.removesuffix('.zip'))}-report.{format}")


def write_beside(bundles: list[Path], path: Path, data: bytes, replace: bool = False) -> None:
    """Write a file made from bundles, anywhere but into one. Only an earlier report is replaced."""
    if path.suffix.lower() == ".zip" or any(
        path.resolve().is_relative_to(b.resolve()) for b in bundles
    ):
        raise InputError(f"Writing {path} would break a bundle's seal. Name another place.")
    if path.is_dir() or (
        path.exists() and not replace and path.suffix.lower() not in REPORT_ENDINGS
    ):
        raise InputError(f"{path} exists, and is no report. Name a new file, such as report.html.")
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, data)
