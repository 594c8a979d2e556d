"""What a person asks for, by options or in the app, and the plan that it comes to."""

import os
import shlex
from dataclasses import dataclass
from pathlib import Path

from sealbench.cases import Cases, Selection, load_cases
from sealbench.endpoint.client import base_url
from sealbench.errors import InputError
from sealbench.events import OnEvent
from sealbench.request import RequestFacts, ResponseFormat
from sealbench.results.sealed import cases_of_bundle, is_bundle
from sealbench.runs.folder import PROFILE
from sealbench.runs.plan import ManagedModel, Plan, RemoteModel, make_plan
from sealbench.storage import from_options
from sealbench.upstream.checkout import open_checkout
from sealbench.upstream.generate import official_cases
from sealbench.verifier.verifier import Verifier
from sealbench_profiles import load_profile, own_server, profile_for_gguf


@dataclass(frozen=True)
class ModelChoice:
    profile: str | None = None
    gguf: Path | None = None
    endpoint: str | None = None
    key_variable: str | None = None
    llama_server: Path | None = None
    port: int | None = None
    model_file: Path | None = None

    def resolve(self) -> ManagedModel | RemoteModel | None:
        named = [name for name in (self.profile, self.gguf, self.endpoint) if name is not None]
        if len(named) > 1:
            raise InputError("Name one model: only one of --profile, --gguf and --endpoint.")
        if (self.key_variable or self.model_file) and self.endpoint is None:
            raise InputError("--key-variable and --model-file go with --endpoint.")
        if (self.llama_server or self.port) and self.profile is None and self.gguf is None:
            raise InputError("--llama-server and --port go with --profile or --gguf.")
        if self.endpoint is not None:
            stated = self.model_file.absolute() if self.model_file else None
            url = base_url(self.endpoint)
            return RemoteModel(url=url, key_variable=self.key_variable, model_file=stated)
        if not named:
            return None
        profile = profile_for_gguf(self.gguf) if self.gguf else load_profile(self.profile or "")
        server = own_server(self.llama_server).path if self.llama_server else None
        return ManagedModel(profile=profile, server=server, port=self.port)


@dataclass(frozen=True)
class CasesChoice:
    suite: str = "canary"
    prompts: Path | None = None
    upstream: Path | None = None

    def resolve(self, verifier: Verifier, on_event: OnEvent) -> tuple[Cases, Selection]:
        """A bundle brings its own suite, and its own choice among its cases."""
        if self.prompts and self.upstream:
            raise InputError("Name one source of cases: --prompts or --upstream.")
        if self.upstream:
            checkout = open_checkout(self.upstream)
            return official_cases(checkout, self.suite, verifier, on_event), Selection()
        if self.prompts and is_bundle(self.prompts):
            return cases_of_bundle(self.prompts)
        return load_cases(self.suite, self.prompts), Selection()


@dataclass(frozen=True)
class RunChoices:
    model: ModelChoice
    cases: CasesChoice
    label: str | None = None
    response_format: ResponseFormat = "json_object"
    provider: str | None = None
    limit: int | None = None
    epochs: int = 1
    shuffle: int | None = None

    def plan(self, verifier: Verifier, on_event: OnEvent) -> Plan:
        model = self.model.resolve()
        if model is None:
            raise InputError(
                "Name one model: --profile NAME, --gguf FILE, or --endpoint URL --model LABEL. "
                "To try the path on any machine: --profile smoke --limit 5."
            )
        label = self.label or (model.profile.name if isinstance(model, ManagedModel) else None)
        if not label:
            raise InputError("--endpoint needs --model, the name that the server knows it by.")
        request = from_options(
            RequestFacts, label=label, response_format=self.response_format, provider=self.provider
        )
        selection = from_options(
            Selection, limit=self.limit, epochs=self.epochs, shuffle=self.shuffle
        )
        cases, theirs = self.cases.resolve(verifier, on_event)
        if self.limit is None and self.shuffle is None:
            selection = theirs.model_copy(update={"epochs": self.epochs})
        return make_plan(model, request, cases, selection)


def command_to_repeat(plan: Plan, folder: Path, bundle: Path) -> str:
    """With the same settings, fixes included, and on the same cases."""
    model, request = plan.model, plan.request
    if isinstance(model, ManagedModel):
        label = None if plan.label == model.profile.name else plan.label
        options = {"profile": folder / PROFILE, "model": label, "llama-server": model.server}
    else:
        options = {"endpoint": model.url, "model": plan.label, "provider": request.provider}
        options |= {"key-variable": model.key_variable, "model-file": model.model_file}
    options["prompts"] = bundle
    defaults = {
        "epochs": (plan.selection.epochs, 1),
        "concurrency": (plan.pacing.concurrency, 1),
        "response-format": (request.response_format, "json_object"),
    }
    options |= {name: str(value) for name, (value, usual) in defaults.items() if value != usual}
    words = [word for name, value in options.items() if value for word in (f"--{name}", str(value))]
    return shlex.join(["sealbench", "run", *words])


def typed_path(text: str) -> Path:
    """No shell stands between here and the person, to drop quotes and expand ~."""
    return Path(os.path.expanduser(text.strip().strip("'\"")))  # noqa: PTH111
