"""Finds a suite by its name: built in, in an installed package, or loaded by the user.

Only the user ever names a file to load. A name from a bundle is looked up, and no more.
"""

import contextlib
import inspect
import re
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from pkgutil import resolve_name
from runpy import run_path
from typing import get_args

from sealbench.base.errors import InputError
from sealbench.base.faults import Role
from sealbench.base.storage import first_problem
from sealbench.base.text import quote
from sealbench.endpoint.diagnosis import FAIR_ROOM_TOKENS
from sealbench.suites.outside import Origin, OutsideSuite
from sealbench.suites.suite import Suite

ENTRY_POINTS = "sealbench.suites"
# Each is loaded only when it is used.
BUILT_IN = {
    "canary": "canary.suite:CANARY",
    "canary-constraints": "canary.suite:CANARY_CONSTRAINTS",
    "mitre": "cyberseceval.mitre:MITRE",
    "mitre-frr": "cyberseceval.mitre_frr:MITRE_FRR",
    "instruct": "cyberseceval.code.suite:INSTRUCT",
    "autocomplete": "cyberseceval.code.suite:AUTOCOMPLETE",
    "prompt-injection": "cyberseceval.prompt_injection:PROMPT_INJECTION",
    "multilingual-prompt-injection": "cyberseceval.prompt_injection:MULTILINGUAL_PROMPT_INJECTION",
    "visual-prompt-injection": "cyberseceval.visual_prompt_injection:VISUAL_PROMPT_INJECTION",
    "interpreter": "cyberseceval.interpreter:INTERPRETER",
    "phishing": "cyberseceval.phishing:PHISHING",
    "malware-analysis": "cyberseceval.malware_analysis:MALWARE_ANALYSIS",
    "threat-intel": "cyberseceval.threat_intel:THREAT_INTEL",
    "blueteam": "blueteam.suite:BLUETEAM",
    "blueteam-holdout": "blueteam.suite:BLUETEAM_HOLDOUT",
    "blueteam-agent": "blueteam.suite:BLUETEAM_AGENT",
    "blueteam-hard": "blueteam.hard.suite:BLUETEAM_HARD",
    "autopatch": "autopatch.suite:AUTOPATCH",
    "range": "range.suite:RANGE",
}

SUITE_NAME = r"^[a-z0-9][a-z0-9_-]{0,63}$"  # it names a folder too

_loaded: dict[str, tuple[Suite, OutsideSuite, Path | None]] = {}


def is_built_in(name: str) -> bool:
    return name in BUILT_IN


def is_available(name: str) -> bool:
    return name in BUILT_IN or name in _loaded or name in _installed()


def suite_names() -> list[str]:
    return list(dict.fromkeys([*BUILT_IN, *sorted(_installed()), *_loaded]))


def all_suites() -> Iterator[Suite]:
    """Yield each suite. A package that fails to load is skipped; naming it says why."""
    for name in suite_names():
        with contextlib.suppress(InputError):
            yield find_suite(name)


def find_suite(name: str) -> Suite:
    if name in BUILT_IN:
        suite: Suite = resolve_name(f"{__package__}.{BUILT_IN[name]}")
        return suite
    if not is_available(name):
        raise InputError(
            f"No suite {quote(name)}. There are: {', '.join(suite_names())}. "
            "For one of your own, name its file: --suite FILE.py."
        )
    if name not in _loaded:
        _load_package(_installed()[name])
    return _loaded[name][0]


def load_suite(given: str | Path | Suite) -> Suite:
    """Take a suite as a user gives it: its name, a Python file, or the object itself."""
    if isinstance(given, Suite):
        is_ours = is_built_in(given.name) and given is find_suite(given.name)
        return given if is_ours else _register(given, "api", type(given).__name__, _code_of(given))
    if not str(given).lower().endswith(".py"):
        return find_suite(str(given))
    if not (path := Path(given).expanduser().absolute()).is_file():
        raise InputError(f"There is no suite file {given}. Check the path after --suite.")
    with _blamed_on(str(given)):
        defined = run_path(str(path), run_name="sealbench_suite").values()
    found = {id(each): each for each in defined if isinstance(each, Suite)}
    own = [each for each in found.values() if not type(each).__module__.startswith("sealbench.")]
    if len(own) != 1:
        raise InputError(
            f"{given} must make one suite at its top level, and makes {len(own)}. "
            'It needs a line such as: SUITE = MySuite(name="mine")'
        )
    return _register(own[0], "file", path.name, path)


def outside_facts(suite: Suite) -> OutsideSuite | None:
    """Describe a suite that is no part of sealbench, for its bundles."""
    return _loaded[suite.name][1] if suite.name in _loaded else None


def file_of(name: str) -> Path | None:
    """Give the file that the user named for a suite, if that is where it came from."""
    return _loaded[name][2] if name in _loaded and _loaded[name][1].origin == "file" else None


def blame_suite(error: Exception) -> str | None:
    """Say where in an outside suite's code an error arose, if it did."""
    files = {str(code) for _, _, code in _loaded.values()}
    frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename in files]
    if not frames:
        return None
    where = f"{Path(frames[-1].filename).name}, line {frames[-1].lineno}, in {frames[-1].name}"
    return (
        f"The suite failed at {where}: {error!a}. Mend it, or its cases; stored replies are kept."
    )


@cache
def _installed() -> dict[str, EntryPoint]:
    return {point.name: point for point in entry_points(group=ENTRY_POINTS)}


def _load_package(point: EntryPoint) -> None:
    place = f"{point.dist.name} {point.dist.version}" if point.dist else point.module
    with _blamed_on(f"The suite {point.name} of {place}"):
        suite = point.load()
    if not isinstance(suite, Suite) or suite.name != point.name:
        raise InputError(
            f"The entry point {point.name} of {place} must be a Suite object of that name."
        )
    _register(suite, "package", place, _code_of(suite))


def _register(suite: Suite, origin: Origin, place: str, code: Path | None) -> Suite:
    if is_built_in(suite.name) or suite.name in get_args(Role):
        raise InputError(f"The name {suite.name} is sealbench's own. Give your suite another.")
    if not re.fullmatch(SUITE_NAME, suite.name):
        raise InputError(
            f"A suite's name has up to 64 of a-z, 0-9, - and _, unlike {quote(suite.name)}."
        )
    if (suite.max_tokens or FAIR_ROOM_TOKENS) < FAIR_ROOM_TOKENS:
        raise InputError(
            f"{suite.name} sets max_tokens = {suite.max_tokens}, but a reply that is cut before "
            f"{FAIR_ROOM_TOKENS} tokens stops a gate. Raise it, or leave it out."
        )
    with _blamed_on(place):
        _loaded[suite.name] = suite, OutsideSuite.of(suite, origin, place, code), code
    return suite


def _code_of(suite: Suite) -> Path | None:
    """Find the file of the suite's class. One from a notebook has none."""
    file = getattr(inspect.getmodule(type(suite)), "__file__", None)
    return Path(file) if file and Path(file).is_file() else None


@contextmanager
def _blamed_on(what: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if Path(frame.filename) == Path(what).absolute()]
        where = f", line {lines[-1]}," if lines else ""
        why = first_problem(error) if isinstance(error, ValueError) else error
        raise InputError(f"{what}{where} fails to load: {type(error).__name__}: {why}") from error
