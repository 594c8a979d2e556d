"""Reads a study file: its suites, its models and its finalist rule. See docs/studies.md."""

import os
import re
from collections.abc import Container, Mapping
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import get_args

from sealbench.base.storage import Record, from_options
from sealbench.records.plan import ROLE_ORDER, RequestLimits
from sealbench.records.study import MAX_MODELS, MODEL_NAME, FinalistRule
from sealbench.run.config import RunConfig
from sealbench.run.model_options import ModelOptions
from sealbench.study.tables import Table, read_table
from sealbench.suites.cases import Facet, Selection
from sealbench_bundles import portable_name
from sealbench_profiles import RequestSettings, profile_files

SOURCES = ("profile", "gguf", "ollama", "lmstudio", "hf", "endpoint")
DEFAULT_KEYS = (*RequestSettings.model_fields, *RequestLimits.model_fields, "response_format")
MODEL_KEYS = (*ModelOptions.model_fields, "model", "provider", *DEFAULT_KEYS)
CASE_KEYS = ("prompts", "upstream", "options", *get_args(Facet), "limit", "shuffle")
SUITE_KEYS = ("name", *CASE_KEYS, "epochs", *ROLE_ORDER, "finalists_only")
_PATHS = ("gguf", "projector", "llama_server", "model_file", "prompts", "upstream")
_NAMES_OR_PATHS = ("profile", "name", *ROLE_ORDER)


@dataclass(frozen=True)
class StudySuite:
    table: Table
    options: Record  # of a RunConfig
    finalists_only: bool


@dataclass(frozen=True)
class StudyModel:
    table: Table
    typed: Record  # its keys and the defaults, with paths as they were written
    config: RunConfig


@dataclass(frozen=True)
class StudyFile:
    """A study as its file describes it. No model has been looked for yet."""

    table: Table
    suites: Mapping[str, StudySuite]
    models: Mapping[str, StudyModel]
    rule: FinalistRule | None


def read_study(path: Path) -> StudyFile:
    """Raises InputError, naming the line and the key."""
    top = read_table(path)
    top.allow_only(("suites", "models", "defaults", "finalists"))
    suites = _suites(top)
    return StudyFile(top, suites, _models(top), _rule(top, suites))


def _suites(top: Table) -> dict[str, StudySuite]:
    listed = top.fields.get("suites")
    if not (isinstance(listed, list) and listed):
        raise top.mistake("suites", 'Give each suite a [[suites]] table, with name = "blueteam".')
    suites: dict[str, StudySuite] = {}
    for table in (top.inner("suites", number) for number in range(len(listed))):
        table.allow_only(SUITE_KEYS)
        options = _with_paths(table)
        if not isinstance(given := options.pop("name", None), str):
            raise table.mistake("name", "It needs one, in quotes. `sealbench suites` lists them.")
        if not isinstance(finalists_only := options.pop("finalists_only", False), bool):
            raise table.mistake("finalists_only", "It is true or false, without quotes.")
        _checked(table, options)
        with table.blamed("name"):
            name = RunConfig(suite=[given]).load_suites().one_suite()
        if name in suites:
            raise table.mistake("name", f"{name} is in the study twice. Leave out one.")
        suites[name] = StudySuite(table, options | {"suite": name}, finalists_only)
    return suites


def _models(top: Table) -> dict[str, StudyModel]:
    defaults, listed = top.inner("defaults"), top.inner("models")
    defaults.allow_only(DEFAULT_KEYS)
    _checked(defaults, defaults.values)
    if not 0 < len(listed.fields) <= MAX_MODELS:
        raise top.mistake("models", f"Give 1 to {MAX_MODELS} models a [models.NAME] table each.")
    models: dict[str, StudyModel] = {}
    for name in listed.fields:
        _check_name(listed, name, taken={other.lower() for other in models})
        table = listed.inner(name)
        table.allow_only(MODEL_KEYS)
        if not table.values.keys() & set(SOURCES):
            raise table.mistake(None, f"Say where the model is, with one of {', '.join(SOURCES)}.")
        if "endpoint" in table.values and not table.values.get("model"):
            raise table.mistake("endpoint", 'Add model = "…", the name that the server knows.')
        config = _checked(table, defaults.values | _with_paths(table))
        models[name] = StudyModel(table, defaults.values | table.values, config)
    return models


def name_for(text: str, taken: Container[str]) -> str:
    """Make a model's name out of any text. `taken` holds the others, in lower case."""
    name = portable_name(portable_name(text)[:60].strip("._-"))
    names = (f"{name}-{number}" if number > 1 else name for number in count(1))
    return next(each for each in names if each.lower() not in taken)


def _check_name(listed: Table, name: str, taken: set[str]) -> None:
    if not re.fullmatch(MODEL_NAME, name) or portable_name(name) != name:
        better = name_for(name, taken)
        problem = f'A name has up to 64 letters, digits, ".", "-" and "_", such as "{better}".'
        raise listed.mistake(name, problem)
    if name.lower() in taken:
        raise listed.mistake(name, "Another model has this name, but for its capitals.")
    for key, value in listed.inner(name).fields.items():
        if isinstance(value, dict) and value.keys() & set(SOURCES) and key not in MODEL_KEYS:
            problem = 'A name with a dot needs quotes, as in [models."qwen3.5-9b"].'
            raise listed.inner(name).mistake(key, problem)


def _rule(top: Table, suites: Mapping[str, StudySuite]) -> FinalistRule | None:
    table = top.inner("finalists")
    table.allow_only(FinalistRule.model_fields)
    later = [suite for suite in suites.values() if suite.finalists_only]
    if "finalists" not in top.fields:
        if later:
            raise later[0].table.mistake("finalists_only", "Add a [finalists] table, with a rule.")
        return None
    if not table.values.keys() - {"suite"}:
        raise table.mistake(None, "Set within, max_false_alarms or min_completion.")
    open_to_all = [name for name, suite in suites.items() if not suite.finalists_only]
    if (suite := table.values.get("suite", next(iter(open_to_all), None))) not in open_to_all:
        raise table.mistake("suite", "It must be a suite of this study that every model takes.")
    for key, share in table.values.items():
        if key != "suite" and not (type(share) in (int, float) and 0 <= share <= 1):
            raise table.mistake(key, "It is a share from 0 to 1, such as 0.05 for 5%.")
    return FinalistRule.model_validate(table.values | {"suite": suite})


def _checked(table: Table, options: Record) -> RunConfig:
    """Check each value as the command line would."""
    for key, value in table.values.items():
        if isinstance(value, bool) and key not in ("stream", "finalists_only"):
            raise table.mistake(key, "It cannot be true or false.")
        if key in ("options", "template_args") and not _are_pairs(value):
            raise table.mistake(key, "It must be a table, such as { name = 1 }.")
    with table.blamed():
        config = RunConfig().changed(**options)
        config.limits()
        from_options(Selection, **{k: v for k, v in options.items() if k in Selection.model_fields})
    return config


def _are_pairs(value: object) -> bool:
    """Whether it is a table, or NAME=VALUE texts as on the command line."""
    is_texts = isinstance(value, list) and all(isinstance(each, str) for each in value)
    return is_texts or isinstance(value, dict)


def _with_paths(table: Table) -> Record:
    """Give a table's values, with paths counted from the file's folder."""
    values = table.values
    for key, value in values.items():
        if isinstance(value, str) and key in (*_PATHS, *_NAMES_OR_PATHS):
            if "\0" in value or not value.strip():
                raise table.mistake(key, "It is empty, or no text. Mend it, or leave it out.")
            place, *settings = value.partition(",") if key in ROLE_ORDER else [value]
            path = table.file.parent / os.path.expanduser(place)  # noqa: PTH111
            if key in _PATHS or (_is_file_name(place) and os.path.isfile(path)):  # noqa: PTH113
                values[key] = "".join([str(path), *settings])
    return values


def _is_file_name(text: str) -> bool:
    return text.lower() not in profile_files() and bool(Path(text).suffix)
