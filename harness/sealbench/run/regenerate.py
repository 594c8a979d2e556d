"""Asks the model again under a bundle's conditions, and compares the replies.

A bundle supplies only validated settings. The model, the server, the address and any chat
template come from this machine's user, and are checked against what the bundle records.
"""

from dataclasses import dataclass, replace
from pathlib import Path

import sealbench_profiles as profiles
from sealbench.base.errors import InputError
from sealbench.base.faults import JUDGES
from sealbench.base.progress import as_events
from sealbench.base.text import quote
from sealbench.bundle.collection import open_result
from sealbench.bundle.read import read_sealed
from sealbench.records.events import OnEvent, RunResult
from sealbench.records.plan import ManagedModel, ModelSpec, RemoteModel, RequestLimits, make_plan
from sealbench.records.provenance import Provenance, RoleFacts
from sealbench.records.request import RequestFacts
from sealbench.records.sample import Sample
from sealbench.report.conditions import differing_conditions
from sealbench.run.config import RunConfig
from sealbench.run.control import Context, GatePolicy
from sealbench.run.launch import start_run


@dataclass(frozen=True)
class Regeneration:
    """How many of a bundle's replies the model gave again, word for word."""

    outcome: RunResult
    compared: int
    identical: int
    differing_cases: list[int]
    other_conditions: list[str]  # what may explain a difference


def regenerate(path: Path, config: RunConfig, context: Context) -> Regeneration:
    given = config.resolve()
    with open_result(path) as bundle:
        original = read_sealed(bundle)
    facts = original.provenance
    if facts.redacted:
        raise InputError("This bundle is redacted. To ask its cases again, use run --prompts.")
    original.cases.require_suite()
    if facts.request is None:
        raise InputError("This bundle scores a responses file, so it has no run to repeat.")
    on_event = context.on_event
    model = given.model if given else None
    if not isinstance(model, RemoteModel):
        model = _rebuilt(facts, model, facts.finished, on_event)
    _check_extra_body(facts.request, given)
    roles = config.roles(given)
    # The victim's words shape the replies, so a new judge does not replace it.
    left = [r for r in facts.roles if r not in roles and (r not in JUDGES or "judge" not in roles)]
    for role in left:
        if (theirs := facts.roles[role]).is_tested_model:
            roles[role] = None
        elif theirs.server.managed:
            same = ManagedModel(profile=_profile_with_same_source(theirs, role)).on_build_of(model)
            _check_extra_body(theirs.request, None)
            rebuilt = _rebuilt(theirs, same, facts.finished, on_event)
            roles[role] = ModelSpec(model=rebuilt, request=theirs.request)
    request = facts.request.but(label=config.model or facts.request.label)
    plan = make_plan(model, request, original.cases, facts.selection, roles)
    plan = plan.with_limits(RequestLimits(concurrency=1))
    policy = GatePolicy(force=original.summary.forced, give_up=facts.gave_up)
    outcome = start_run([plan], replace(context, policy=policy))
    assert isinstance(outcome, RunResult)
    if outcome.bundle is None:
        return Regeneration(outcome, 0, 0, [], [])
    with open_result(outcome.bundle) as bundle:
        again = read_sealed(bundle)
    replies = {sample.id.key: _text(sample) for sample in again.samples}
    answered = [sample for sample in original.samples if sample.reply]
    differing = [r.id.case for r in answered if _text(r) != replies.get(r.id.key)]
    identical = len(answered) - len(differing)
    others = list(differing_conditions([facts, again.provenance], of=["replies"]))
    return Regeneration(outcome, len(answered), identical, sorted(set(differing)), others)


def _text(sample: Sample) -> list[tuple[str | None, str]]:
    return [(reply.content, reply.reasoning) for reply in sample.replies]


def _check_extra_body(theirs: RequestFacts, given: ModelSpec | None) -> None:
    if theirs.settings.extra_body not in ({}, given and given.request.settings.extra_body):
        raise InputError(
            "The bundle's requests had extra body fields, which may tell a server to do anything. "
            "Read them in provenance.json; to send them, put them in a profile and name that."
        )


def _rebuilt(
    facts: Provenance | RoleFacts, given: ManagedModel | None, finished: str, on_event: OnEvent
) -> ManagedModel:
    if facts.server.settings is None:
        raise InputError(
            "The bundle was made on a server that its operator ran. Name yours: --endpoint URL."
        )
    given = given or ManagedModel(profile=_profile_with_same_source(facts, "gguf"))
    projector = facts.model.projector
    profile = given.profile if projector else given.profile.with_projector(None)
    file = profiles.prepare_model(profile.model, as_events(on_event))
    if (found := file.sha256) != facts.model.sha256:
        raise InputError(
            f"The bundle's model has SHA256 {quote(facts.model.sha256 or '')}, and this one has "
            f"{found}. Name the same file with --gguf."
        )
    if projector and projector.sha256 != (file.projector and file.projector.sha256):
        raise InputError(
            f"The bundle's model saw through {quote(projector.file)}, with SHA256 "
            f"{quote(projector.sha256)}. Name that file with --projector."
        )
    return given.but(profile=given.profile.with_settings(settings_here(facts, profile, finished)))


def settings_here(
    facts: Provenance | RoleFacts, profile: profiles.Profile, finished: str
) -> profiles.Settings:
    """Take a bundle's server settings, but for those that are this machine's to choose."""
    assert facts.server.settings
    settings = facts.server.settings.with_one_slot().changed(lock_memory=profile.server.lock_memory)
    if settings.chat_template != profile.server.chat_template and settings.chat_template:
        raise InputError(
            "The bundle was made with a chat template of its own, and a template is a program. "
            "Read it in provenance.json; to run it, put it in a profile and use --profile."
        )
    if settings.date is None and profiles.reads_clock(facts.server.observed.chat_template):
        settings = settings.changed(date=finished[:10])  # format 1 pinned none
    machine = profiles.observe_machine()
    if settings.threads:
        settings = settings.changed(threads=min(settings.threads, machine.cores))
    their_gpus = facts.hardware.server.cards if facts.hardware.server else []
    if [gpu.name for gpu in their_gpus] != [gpu.name for gpu in machine.cards]:
        settings = settings.changed(gpu_layers="auto", cpu_expert_layers="auto")
    return settings


def _profile_with_same_source(facts: Provenance | RoleFacts, option: str) -> profiles.Profile:
    source = facts.model.source or {}
    for name in profiles.profile_files():
        try:
            profile = profiles.load_profile(name)
        except profiles.SetupError:
            continue  # `sealbench profiles` names it
        ours = profile.model.model_dump(include={"repository", "file"})
        if ours["repository"] and ours.items() <= source.items():
            return profile
    raise InputError(
        f"No profile here has the bundle's model, {quote(facts.model.file or '')}, and a bundle "
        f"is never followed to a download. Name the file with --{option}."
    )
