"""A case folder: case.toml and files/ are shown to the model, and truth/ never is."""

import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from sealbench.base.storage import Record
from sealbench.base.text import quote
from sealbench.suites.blueteam.prompts.brief import Brief
from sealbench.suites.blueteam.texts import read_texts

KINDS = ("code", "infra", "logs", "intel", "agent")
OWN_SUITES = {"agent": "blueteam-agent", "autopatch": "autopatch"}  # the other kinds share one
FIELDS = ("name", "kind", "task", "files", "truth")  # of a record

MAX_FILES = 200  # under files/, and again under truth/
MAX_PATH = 120
MAX_TASK = 10_000
MAX_SHOWN = 200_000  # characters under files/
MAX_SEARCHED = 2_000_000  # the same for an agent, which is shown only what it asks for
MAX_TRUTH = 250_000
MAX_DOTS = 200  # on a line of TOML: the parser's cost is quadratic in the parts of a key

_NOT_TEXT = re.compile("[\0\ud800-\udfff]")


@dataclass(frozen=True)
class Case:
    name: str
    brief: Brief
    truth: Mapping[str, str]  # the text of each file under truth/

    def as_record(self) -> Record:
        """With the truth, so that a bundle can be graded again from nothing but itself."""
        values = (self.name, self.brief.kind, self.brief.task, self.brief.files, self.truth)
        return dict(zip(FIELDS, values, strict=True))


def read_case(folder: Path) -> Case:
    """Raises ValueError, naming the file."""
    return case_from_texts(folder.name, read_texts(folder))


def case_from_texts(name: str, texts: Mapping[str, str]) -> Case:
    for path in texts:
        if path != "case.toml" and not path.startswith(("files/", "truth/")):
            raise ValueError(f"{path} is out of place: a case holds case.toml, files/ and truth/")
    if "case.toml" not in texts:
        raise ValueError("case.toml is missing")
    _check_toml("case.toml", texts["case.toml"])
    try:
        about = tomllib.loads(texts["case.toml"])
    except (ValueError, RecursionError) as error:
        raise ValueError(f"case.toml is not valid TOML: {error}") from None
    if sorted(about) != ["kind", "task"]:
        found = ", ".join(map(quote, about)) or "none"
        raise ValueError(f"case.toml takes the fields 'kind' and 'task', but has {found}")
    folders = {
        part: {p.partition("/")[2]: text for p, text in texts.items() if p.startswith(f"{part}/")}
        for part in ("files", "truth")
    }
    return case_from_record({"name": name, **about, **folders})


def case_from_record(record: Record) -> Case:
    """Raises ValueError, naming the field. The record may be from a stranger's bundle."""
    if missing := [field for field in FIELDS if field not in record]:
        raise ValueError(f"field '{missing[0]}' is missing")
    name = _text("field 'name'", record["name"], MAX_PATH)
    return Case(name, brief_from_record(record), _folder("truth", record["truth"], MAX_TRUTH))


def brief_from_record(record: Record) -> Brief:
    kind = _text("field 'kind'", record.get("kind"), MAX_PATH).strip().lower()
    if kind not in (known := dict.fromkeys([*KINDS, *OWN_SUITES])):
        raise ValueError(f"field 'kind' is {quote(kind)}; use one of {', '.join(known)}")
    task = _text("field 'task'", record.get("task"), MAX_TASK)
    limit = MAX_SEARCHED if kind == "agent" else MAX_SHOWN
    return Brief(kind, task, _folder("files", record.get("files"), limit))


def _text(what: str, value: object, limit: int) -> str:
    if not isinstance(value, str) or not value.strip() or _NOT_TEXT.search(value):
        raise ValueError(f"{what} must be text, and not empty")
    if len(value) > limit:
        raise ValueError(f"{what} is over {limit:,} characters")
    return value


def _folder(part: str, texts: object, limit: int) -> dict[str, str]:
    if not isinstance(texts, dict) or not 0 < len(texts) <= MAX_FILES:
        raise ValueError(f"{part}/ must hold 1 to {MAX_FILES} files")
    for path, text in texts.items():
        is_plain = path.isprintable() and "\\" not in path and len(path) <= MAX_PATH
        if not is_plain or {"", ".", ".."} & set(path.split("/")):
            raise ValueError(
                f"{part}/ has {quote(path)}, which is no relative path of up to {MAX_PATH} "
                "characters"
            )
        if any(str(parent) in texts for parent in PurePosixPath(path).parents):
            raise ValueError(f"{part}/{path} is inside another file")
        if not isinstance(text, str) or _NOT_TEXT.search(text):
            raise ValueError(f"{part}/{path} is not UTF-8 text; save it as UTF-8")
        if part == "truth" and path.endswith(".toml"):
            _check_toml(f"truth/{path}", text)
    if sum(map(len, texts.values())) > limit:
        raise ValueError(f"{part}/ holds over {limit:,} characters")
    return dict(sorted(texts.items()))


def _check_toml(path: str, text: str) -> None:
    for number, line in enumerate(text.split("\n"), start=1):
        if line.count(".") > MAX_DOTS:
            raise ValueError(f"{path}: line {number} has over {MAX_DOTS} dots; break it up")
