"""Works out which files and variables a command line needs inside the stack's containers.

./stack runs this on the host, where sealbench may not be installed, so it uses only the standard
library of Python 3.9. It writes the mounts as a Compose file, and prints a line for each
variable: NAME to pass it on as it is, or NAME=VALUE.

usage: stack_mounts.py COMPOSE_FILE ENGINE_SOCKET SERVICES [ARGUMENT ...]
"""

from __future__ import annotations

import contextlib
import json
import os
import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType

ALWAYS_PASSED = (
    *("OPENAI_API_KEY", "SEALBENCH_MIRROR"),
    *("HF_TOKEN", "HF_ENDPOINT", "HF_HUB_OFFLINE", "HF_HUB_DISABLE_XET", "HF_HUB_DOWNLOAD_TIMEOUT"),
    *("TERM", "COLORTERM", "NO_COLOR", "TZ"),
    *("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"),
    *("http_proxy", "https_proxy", "all_proxy", "no_proxy"),
)
# A mount here would hide the image's own files.
SYSTEM_PATH = re.compile(
    r"/(opt|usr|var|run|etc|run/(server|verifier|scratch)|opt/(venv|llama|cuda))?"
    r"|/(bin|sbin|lib|lib64|proc|sys|dev|usr/(bin|sbin|lib|lib64))(/.*)?",
    re.DOTALL,
)
KEY_IN_ARGUMENT = re.compile(r"key-variable=([A-Za-z_]\w*)(?:,|$)", re.ASCII)
KEY_IN_PROFILE = re.compile(r"""key_variable *= *["']([A-Za-z_]\w*)""", re.ASCII)


class NotShared(Exception):
    """The command needs a path that the stack does not mount."""


@dataclass
class Mounts:
    """The host's paths that the containers see, each at its own path."""

    engine_socket: Path | None
    writable: dict[Path, bool] = field(default_factory=dict)

    def add_current_folder(self) -> None:
        if not self._is_shareable(Path.cwd()):
            raise NotShared(
                f"The stack shares the current folder, and {Path.cwd()} holds the system's files "
                "or Docker's socket. Run it from a folder of its own."
            )
        self.writable[Path.cwd()] = True

    def add(self, name: str | Path, *, writable: bool = False) -> None:
        """Mounts the file or folder of this name, if there is one, and the target of a link."""
        if not (os.path.isfile(name) or os.path.isdir(name)):
            return
        for path in (Path(os.path.abspath(name)), Path(name).resolve()):
            if not path.is_relative_to(Path.cwd()):
                self._mount(self._source_for(path), writable)

    def add_store(self, folder: Path, *, writable: bool = False) -> bool:
        """Mounts a folder of models if it exists and may be shared, and says whether it did."""
        if shared := os.path.isdir(folder) and self._may_share_whole(folder):
            self._mount(folder, writable)
        return shared

    def compose_file(self) -> str:
        """The mounts in Compose's format. The server writes to none of them."""
        harness = [_bind(path, writable) for path, writable in self.writable.items()]
        services = {
            "harness": {"working_dir": str(Path.cwd()), "volumes": harness},
            "server": {"volumes": [_bind(path, writable=False) for path in self.writable]},
        }
        # JSON is YAML, except for its escapes of emoji. Compose would expand a single $.
        return json.dumps({"services": services}, ensure_ascii=False).replace("$", "$$")

    def _mount(self, path: Path, writable: bool) -> None:
        self.writable[path] = writable or self.writable.get(path, False)

    def _source_for(self, path: Path) -> Path:
        # A file's folder may hold a model's other parts, a template or a suite's data.
        if path.is_file() and self._may_share_whole(path.parent):
            return path.parent
        if _holds_home(path):
            raise NotShared(f"The stack does not share all of {path}. Name a folder inside it.")
        if not self._is_shareable(path):
            raise NotShared(
                f"The stack does not share {path}: it holds the system's files or Docker's socket."
            )
        return path

    def _may_share_whole(self, folder: Path) -> bool:
        return self._is_shareable(folder) and not _holds_home(folder)

    def _is_shareable(self, path: Path) -> bool:
        real = path.resolve()
        if self.engine_socket and self.engine_socket.is_relative_to(real):
            return False
        return not any(SYSTEM_PATH.fullmatch(str(each)) for each in (path, real))


def _holds_home(path: Path) -> bool:
    return Path.home().resolve().is_relative_to(path.resolve())


def _bind(path: Path, writable: bool) -> dict[str, object]:
    return {"type": "bind", "source": str(path), "target": str(path), "read_only": not writable}


def folder_in(variable: str, default: Path) -> Path:
    """The folder that a variable names, or the default where it is unset or empty."""
    return Path(os.environ.get(variable) or default)


def xdg_folder(kind: str) -> Path:
    default = {"CACHE": ".cache", "CONFIG": ".config", "DATA": ".local/share"}[kind]
    return folder_in(f"XDG_{kind}_HOME", Path.home() / default)


def option_values(arguments: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Each argument that is no option, after the word before it. `--a=b` is read as `--a b`."""
    for before, argument in zip(["", *arguments], arguments):
        if argument.startswith("--") and "=" in argument:
            before, _, argument = argument.partition("=")
        if not argument.startswith("-"):
            yield before, argument


def output_folders(arguments: Sequence[str]) -> Iterator[Path]:
    """The folders that the command writes to, which need not exist yet."""
    for option, value in option_values(arguments):
        if option == "--report" or (option == "--out" and arguments[0] == "report"):
            yield Path(value).parent
        elif option == "--out" or (arguments[0] in ("resume", "freeze") and os.path.isdir(value)):
            yield Path(value)


def input_names(arguments: Sequence[str]) -> Iterator[str]:
    """All that may name a file or folder to read, whichever option it belongs to."""
    for _, value in option_values(arguments):
        # A suite follows a bundle's name after a #, and a role's settings follow a comma.
        yield from (value, value.rsplit("#", 1)[0], value.partition(",")[0])
    for variable in ("SEALBENCH_MOUNTS", "SEALBENCH_MIRROR"):
        yield from os.environ.get(variable, "").split(":")


def key_variables(arguments: Sequence[str]) -> Iterator[str]:
    """The variables that the command line, or an endpoint's profile, says hold a key."""
    profiles = sorted(xdg_folder("CONFIG").glob("sealbench/profiles/*"))
    for option, value in option_values(arguments):
        yield from KEY_IN_ARGUMENT.findall(f"{option}={value}")
        profiles.append(Path(value.partition(",")[0]))
    for profile in profiles:
        if profile.suffix.lower() == ".toml" and os.path.isfile(profile):
            with contextlib.suppress(OSError):  # sealbench reports it, if it needs this one
                yield from KEY_IN_PROFILE.findall(profile.read_text("utf-8", "replace"))


def passed_variables(arguments: Sequence[str]) -> list[str]:
    """The names of the variables that are set and that sealbench will read."""
    names = dict.fromkeys([*ALWAYS_PASSED, *key_variables(arguments)])
    return [name for name in names if os.environ.get(name)]


def prepare_mounts(arguments: Sequence[str], engine_socket: Path | None) -> Mounts:
    """Chooses the mounts, and makes the missing folders, which Docker would make as root."""
    mounts = Mounts(engine_socket)
    mounts.add_current_folder()
    for folder in (  # compose.yaml mounts these
        xdg_folder("CACHE") / "sealbench/models",
        xdg_folder("CONFIG") / "sealbench",
        xdg_folder("DATA") / "sealbench",
    ):
        folder.mkdir(parents=True, exist_ok=True)
    for folder in output_folders(arguments):
        if not Path(os.path.realpath(folder)).is_relative_to(Path.cwd()):
            folder.mkdir(parents=True, exist_ok=True)
        mounts.add(folder, writable=True)
    for name in input_names(arguments):
        mounts.add(name)
    return mounts


def share_hub_cache(mounts: Mounts) -> dict[str, str]:
    """Mounts Hugging Face's cache, but not the login beside it. Gives the harness's variables."""
    home = folder_in("HF_HOME", xdg_folder("CACHE") / "huggingface")
    hub = folder_in("HF_HUB_CACHE", folder_in("HUGGINGFACE_HUB_CACHE", home / "hub"))
    hub.mkdir(parents=True, exist_ok=True)
    if not mounts.add_store(hub.resolve(), writable=True):
        raise NotShared(f"The stack does not share {hub.resolve()}. Set HF_HUB_CACHE.")
    variables = {"HF_HUB_CACHE": str(hub.resolve()), "HF_HOME": "/run/scratch/huggingface"}
    if not os.environ.get("HF_TOKEN"):
        with contextlib.suppress(OSError, ValueError):  # nobody has logged in
            (token,) = folder_in("HF_TOKEN_PATH", home / "token").read_text("utf-8-sig").split()
            variables["HF_TOKEN"] = token
    return variables


def share_model_stores(mounts: Mounts) -> dict[str, str]:
    """Mounts Ollama's and LM Studio's models. Gives the variables that name them to the harness."""
    from sealbench_profiles import _store_folders as folders
    from sealbench_profiles._errors import SetupError

    variables = {}
    for variable, find in {
        folders.OLLAMA_VARIABLE: folders.ollama_folders,
        folders.LMSTUDIO_VARIABLE: folders.lmstudio_folders,
    }.items():
        try:
            found = find()
        except SetupError as error:  # the command may not need this store
            sys.stderr.write(f"sealbench: {error}\n")
            found = []
        variables[variable] = ":".join(str(each) for each in found if mounts.add_store(each))
    return variables


def _open_checkout() -> None:
    """Lets the stores' folders be imported without their package's __init__, which needs more."""
    name = "sealbench_profiles"
    sys.modules[name] = package = ModuleType(name)
    package.__path__ = [str(Path(__file__).parents[1] / "server_profiles" / name)]


def main(compose_file: str, engine_socket: str, services: str, *arguments: str) -> int:
    lines = passed_variables(arguments)
    try:
        mounts = prepare_mounts(arguments, Path(engine_socket) if engine_socket else None)
        if "server" in services.split():
            variables = share_hub_cache(mounts) | share_model_stores(mounts)
            lines += [f"{name}={value}" for name, value in variables.items()]
        Path(compose_file).write_bytes(os.fsencode(mounts.compose_file()))
    except (NotShared, OSError) as error:
        sys.stderr.write(f"sealbench: {error}\n")
        return 2
    sys.stdout.buffer.write(os.fsencode("\n".join(lines)))
    return 0


if __name__ == "__main__":
    _open_checkout()
    sys.exit(main(*sys.argv[1:]))
