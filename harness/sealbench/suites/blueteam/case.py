"""A case folder: case.toml and files/ are shown to the model, and truth/ never is."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from sealbench.suites.blueteam.prompts.brief import Brief


@dataclass(frozen=True)
class Case:
    name: str
    brief: Brief
    truth: Mapping[str, str]  # the text of each file under truth/


def read_case(folder: Path) -> Case:
    about = tomllib.loads((folder / "case.toml").read_text(encoding="utf-8-sig"))
    brief = Brief(about["kind"], about["task"], _texts(folder / "files"))
    return Case(folder.name, brief, _texts(folder / "truth"))


def _texts(folder: Path) -> dict[str, str]:
    paths = sorted(path for path in folder.rglob("*") if path.is_file())
    return {p.relative_to(folder).as_posix(): p.read_text(encoding="utf-8-sig") for p in paths}
