"""Makes the benchmark's honest runs, each written with other arithmetic than the reader's."""

import os
import shlex
import subprocess
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from unittest.mock import patch

from sealbench import api
from sealbench_profiles import build_server, load_profile, prepare_model
from tests.support import questions

SUITE = Path(questions.__file__)


@dataclass(frozen=True)
class Run:
    model: str = "F16"
    cases: int = 16
    slots: int = 8
    form: str = "prose"
    flags: str = ""  # that the writer gets, and the bundle does not show
    other_build: bool = False
    request: dict = field(default_factory=dict)
    server: str = "output_cap = 256\nthinks = false\nreasoning_budget = 0"


@dataclass
class Bench:
    folder: Path
    seed: int
    files: dict  # by name, the models that are not made here
    other_build: Path | None

    @cached_property
    def models(self):
        f16, q4 = prepare_model(load_profile("smoke").model).path, self.folder / "smoke-Q4_0.gguf"
        if not q4.exists():
            quantize = build_server().path.with_name("llama-quantize")
            subprocess.run([quantize, f16, q4, "Q4_0"], check=True, capture_output=True)
        return {"F16": f16, "Q4": q4, **self.files}

    def can_make(self, run):
        return self.models.get(run.model) and (self.other_build or not run.other_build)

    def make(self, name, run):
        """Give the run's folder. One that is there already is kept."""
        out = self.folder / name.replace(" ", "-").replace(",", "")
        if not any(out.glob("*.zip")):
            profile = out.with_suffix(".toml")
            model = f'[model]\npath = "{self.models[run.model]}"'
            profile.write_text(f"{model}\n[server]\ncontext = 2048\n{run.server}")
            how = {"options": {"form": run.form}, "limit": run.cases, "shuffle": self.seed}
            how |= {"seed": self.seed, "concurrency": run.slots, "force": True, **run.request}
            with patch.dict(os.environ, SEALBENCH_SERVER_BUILD=str(self._writer(out, run))):
                assert api.run(SUITE, profile=profile, out=out, **how).bundle
        return out

    def _writer(self, out, run):
        """Make a build folder whose server has the run's hidden flags."""
        ours, folder = build_server(), out.with_suffix(".build")
        program = self.other_build / "bin/llama-server" if run.other_build else ours.path
        (folder / "bin").mkdir(parents=True, exist_ok=True)
        (folder / "package").write_text(ours.package)
        (folder / "cmake-arguments").write_text(" ".join(ours.cmake_arguments))
        script = folder / "bin/llama-server"
        script.write_text(f'#!/bin/sh\nexec {shlex.quote(str(program))} "$@" {run.flags}\n')
        script.chmod(0o755)
        return folder
