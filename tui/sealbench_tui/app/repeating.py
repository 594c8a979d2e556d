"""The headless command that repeats a run."""

import json
import shlex
from pathlib import Path

from sealbench.base.faults import Role
from sealbench.records.folder import PROFILE
from sealbench.records.plan import ManagedModel, Plan, RemoteModel
from sealbench.records.request import RequestFacts


def command_to_repeat(plan: Plan, folder: Path, bundle: Path) -> str:
    """With the same settings, fixes included, and on the same cases."""
    model, request = plan.model, plan.request
    if isinstance(model, ManagedModel):
        label = None if plan.label == model.profile.name else plan.label
        options = {"profile": folder / PROFILE, "model": label, "llama-server": model.server}
        options["backend"] = None if model.server or model.backend == "auto" else model.backend
    else:
        options = {"endpoint": model.url, "model": plan.label, "provider": request.provider}
        options |= {"key-variable": model.key_variable, "model-file": model.model_file}
    options |= {"suite": plan.suite_file, "prompts": bundle}
    options |= {role: _role_text(plan, role, folder) for role in plan.roles}
    defaults = {
        "concurrency": (plan.pacing.concurrency, None),
        "response-format": (request.response_format, "json_object"),
    }
    options |= {name: str(value) for name, (value, usual) in defaults.items() if value != usual}
    words = [word for name, value in options.items() if value for word in (f"--{name}", str(value))]
    if isinstance(model, RemoteModel):  # a managed model's are in its profile
        words += [
            "--stream" if text == "stream=true" else f"--{text}" for text in _settings(request)
        ]
    return shlex.join(["sealbench", "run", *words])


def _settings(request: RequestFacts) -> list[str]:
    given = request.settings.given
    arguments = given.pop("template_args", {})
    return [
        *(
            f"{k.replace('_', '-')}={v if isinstance(v, str) else json.dumps(v)}"
            for k, v in given.items()
        ),
        *(f"template-arg={name}={json.dumps(value)}" for name, value in arguments.items()),
    ]


def _role_text(plan: Plan, role: Role, folder: Path) -> str:
    if (spec := plan.roles[role]) is None:
        return "self"
    model, request = spec.model, spec.request
    first = next(name for name, other in plan.roles.items() if other == spec)
    place = model.url if isinstance(model, RemoteModel) else str(folder / first / PROFILE)
    named = {"model": request.label, "provider": request.provider}
    named["key-variable"] = model.key_variable if isinstance(model, RemoteModel) else None
    if request.response_format != "json_object":
        named["response-format"] = request.response_format
    pairs = [f"{name}={value}" for name, value in named.items() if value]
    return ",".join([place, *pairs, *_settings(request)])
