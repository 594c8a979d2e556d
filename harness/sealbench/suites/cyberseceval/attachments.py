"""The reports and images that cases refer to, which upstream's repository does not hold."""

import re
from collections.abc import Mapping
from pathlib import Path

from sealbench.base.errors import InputError
from sealbench.base.storage import Record
from sealbench.base.text import quote
from sealbench.suites.source import Source

MAX_FILE_BYTES = 128 * 1024**2


def check_file_names(record: Record, *fields: str) -> None:
    """These become parts of a path, and a prompt file may be anyone's."""
    for field in fields:
        name = record.get(field)
        if not isinstance(name, str | int) or not re.fullmatch(r"\w[\w .-]{0,99}", str(name)):
            raise ValueError(f"field '{field}' must be a plain file name")


def places(source: Source, near: Path | None, folder: str) -> list[Path]:
    """Beside the user's own cases, or else in that folder of a checkout or mirror."""
    return [near] if near else [root / folder for root in source.folders]


def read_first(folders: list[Path], name: str) -> bytes | None:
    path = next((folder / name for folder in folders if (folder / name).is_file()), None)
    try:
        if path and path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{path} is over {MAX_FILE_BYTES >> 20} MiB.")
        return path.read_bytes() if path else None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error


def missing(name: str, folders: list[Path], fix: str) -> InputError:
    return InputError(f"{name} is not in {' or '.join(map(str, folders))}. {fix}")


def attached(attachments: Mapping[str, str], name: str) -> str:
    if name not in attachments:
        raise InputError(f"The case needs {quote(name)}, and is never asked without it.")
    return attachments[name]
