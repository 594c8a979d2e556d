"""Where each store keeps its models: on Linux and, under WSL2, on Windows.

./stack runs this on the host too, with only the standard library of Python 3.9.
"""

from __future__ import annotations

import contextlib
import json
import os
import shlex
import shutil
import subprocess
from collections.abc import Iterable
from pathlib import Path

from sealbench_profiles._errors import SetupError

OLLAMA_VARIABLE = "SEALBENCH_OLLAMA_FOLDERS"
LMSTUDIO_VARIABLE = "SEALBENCH_LMSTUDIO_FOLDERS"
OLLAMA_SERVICE_HOME = Path("/usr/share/ollama")
MAX_RECORD_BYTES = 4 * 1024 * 1024


def ollama_folders() -> list[Path]:
    """Ollama's models folders, in the order in which they count. Not all need exist."""
    if OLLAMA_VARIABLE in os.environ:
        return _listed(OLLAMA_VARIABLE)
    windows = _windows_variables()
    chosen = [place.get("OLLAMA_MODELS") for place in (os.environ, _service_variables(), windows)]
    homes = [Path.home(), OLLAMA_SERVICE_HOME, *_paths([windows.get("USERPROFILE")])]
    return _distinct([*_paths(chosen), *(home / ".ollama/models" for home in homes)])


def lmstudio_folders() -> list[Path]:
    """LM Studio's models folders, in the order in which they count. Not all need exist."""
    if LMSTUDIO_VARIABLE in os.environ:
        return _listed(LMSTUDIO_VARIABLE)
    windows = _windows_variables()
    homes = _paths([os.environ.get("LMSTUDIO_HOME")])
    for home in (Path.home(), *_paths([windows.get("USERPROFILE")])):
        with contextlib.suppress(OSError, ValueError):
            homes += _paths([read_record(home / ".lmstudio-home-pointer")])
        homes += [home / ".lmstudio", home / ".cache/lm-studio"]
    config = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    older = [data / "LM Studio" for data in (config, *_paths([windows.get("APPDATA")]))]
    chosen = [_downloads_folder(folder / "settings.json") for folder in (*homes, *older)]
    return _distinct([*_paths(chosen), *(home / "models" for home in homes)])


def read_record(path: Path) -> str:
    """The text of a store's manifest or settings. Raises OSError or ValueError."""
    with path.open("rb") as file:
        data = file.read(MAX_RECORD_BYTES + 1)
    if len(data) > MAX_RECORD_BYTES:
        raise ValueError(f"it is over {MAX_RECORD_BYTES >> 20} MiB")
    return data.decode("utf-8-sig")


def _downloads_folder(settings: Path) -> str | None:
    try:
        table = json.loads(read_record(settings))
    except OSError:
        return None
    except (ValueError, RecursionError) as error:
        raise SetupError(
            f"LM Studio's {settings} is not JSON in UTF-8 ({error}). "
            f"Mend it, or name the models folder in {LMSTUDIO_VARIABLE}."
        ) from None
    folder = table.get("downloadsFolder") if isinstance(table, dict) else None
    return folder if isinstance(folder, str) else None


def _listed(variable: str) -> list[Path]:
    return _distinct(_paths(os.environ[variable].split(os.pathsep)))


def _distinct(folders: Iterable[Path]) -> list[Path]:
    return list(dict.fromkeys(Path(os.path.realpath(folder)) for folder in folders))


def _paths(texts: Iterable[str | None]) -> list[Path]:
    """The folders that these settings name, with those of Windows as WSL mounts them."""
    names = [text.strip().strip("'\"") for text in texts if text and "\0" not in text]
    names = [_said("wslpath", "-u", n).decode().strip() if n[1:2] == ":" else n for n in names]
    return [Path(os.path.expanduser(name)) for name in names if name]  # noqa: PTH111


def _service_variables() -> dict[str, str]:
    said = _said("systemctl", "show", "ollama.service", "--property=Environment", "--value")
    return _variables(shlex.split(said.decode(errors="replace")))


def _windows_variables() -> dict[str, str]:
    said = _said("cmd.exe", "/d", "/u", "/c", "set")  # /u writes UTF-16, whatever the code page
    return _variables(said.decode("utf-16-le", errors="replace").splitlines())


def _variables(pairs: Iterable[str]) -> dict[str, str]:
    return {name.upper(): value for name, _, value in (pair.partition("=") for pair in pairs)}


def _said(program: str, *arguments: str) -> bytes:
    """A program's output, or nothing on a system that lacks it."""
    if path := shutil.which(program):
        with contextlib.suppress(OSError, subprocess.SubprocessError):
            return subprocess.check_output(
                [path, *arguments], stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL, timeout=10
            )
    return b""
