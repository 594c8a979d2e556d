"""Replays a whole bundle: finds each of its models here, and has each one's replies examined."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import sealbench_profiles as profiles
from sealbench.base.errors import InputError
from sealbench.base.faults import Role
from sealbench.base.progress import OnStatus, as_events
from sealbench.base.storage import Record
from sealbench.base.text import quote
from sealbench.bundle.collection import open_result, parts_of
from sealbench.bundle.read import SealedRun, read_provenance, read_sealed
from sealbench.records.plan import ManagedModel
from sealbench.records.provenance import Provenance, RoleFacts
from sealbench.records.replay import ModelReplay, Replay
from sealbench.replay import tolerance
from sealbench.replay.claims import Claims
from sealbench.replay.examination import Examination
from sealbench.run.config import RunConfig
from sealbench.run.regenerate import settings_here

Facts = Provenance | RoleFacts


def replay(
    path: Path, expect: str | None, sample: int | None, config: RunConfig, on_event: OnStatus
) -> Replay:
    if sample is not None and sample < 1:
        raise InputError("--sample takes a number of cases, from 1 up.")
    parts = parts_of(path, expect) or {"": path}
    named = _named_models(config, on_event)
    _refuse_strangers(named, [*parts.values()], expect)
    replaying = _Replaying(named, config.backend or "auto", on_event, alone=len(parts) == 1)
    models: list[ModelReplay] = []
    for name, part in parts.items():
        with open_result(part, expect) as bundle:
            sealed = read_sealed(bundle)
            claims = None if _why_not_result(sealed) else Claims(bundle, sealed, sample)
        for roles, facts in _models_of(sealed.provenance):
            who = {"part": name or None, "label": facts.model.label, "roles": roles}
            found = replaying.examine(sealed, claims, roles, facts)
            needed = "model" in roles or found["status"] == "inconsistent"
            models.append(ModelReplay(**who | found, needed=needed))
    return Replay.of(models)


def _named_models(config: RunConfig, on_event: OnStatus) -> dict[str, profiles.Profile]:
    """The models that the reader has named, by their hashes."""
    named, tested = {}, config.but(backend=None).resolve()
    for spec in filter(None, (tested, *config.roles(tested).values())):
        if not isinstance(spec.model, ManagedModel):
            raise InputError("Replay needs the model's file, not an endpoint. Name it with --gguf.")
        profile = spec.model.profile.with_projector(None)
        named[profiles.prepare_model(profile.model, as_events(on_event)).sha256] = profile
    return named


def _refuse_strangers(
    named: dict[str, profiles.Profile], parts: Sequence[Path], expect: str | None
) -> None:
    files = {}
    for part in parts if named else ():
        with open_result(part, expect) as bundle:
            for _, facts in _models_of(read_provenance(bundle)):
                files[facts.model.sha256 if facts.server.managed else None] = facts.model.file
    theirs = [f"{quote(file or '')} has {quote(sha, 64)}" for sha, file in files.items() if sha]
    for sha256, profile in named.items():
        if theirs and sha256 not in files:
            raise InputError(
                f"{profile.name} has SHA256 {sha256}, so it is not the bundle's model: "
                f"{', '.join(theirs[:5])}. Name the same file with --gguf."
            )


def _models_of(provenance: Provenance) -> Iterator[tuple[list[Role], Facts]]:
    """Roles that had the same server are one model, whose replies count together."""
    roles: dict[Role, Facts] = {"model": provenance}
    roles |= {role: facts for role, facts in provenance.roles.items() if role != "model"}
    served = {
        role: (
            facts.model.sha256 or role,
            facts.server.settings,
            facts.server.observed.context,
            _why_not(facts),
        )
        for role, facts in roles.items()
    }
    for role, facts in roles.items():
        if (same := [other for other in roles if served[other] == served[role]])[0] == role:
            yield same, facts


def _why_not_result(sealed: SealedRun) -> str | None:
    facts, cases = sealed.provenance, sealed.cases
    if facts.request is None:
        return "the replies come from a responses file"
    if facts.redacted:
        return f"the bundle is redacted, so its replies are only in {facts.parent}"
    if cases.stand_in:
        return f"its prompts cannot be made again. {cases.stand_in.needed}"
    if facts.format_version == 1:
        return "the bundle is from a release that stored no token IDs"
    if facts.harness.prompt_version != cases.suite.prompt_version or (
        facts.harness.suite and not sealed.graded_as_now
    ):
        return "the suite here is another version, whose prompts may differ"
    return None


def _why_not(facts: Facts) -> str | None:
    server, request = facts.server, facts.request
    if not (server.managed and server.settings and server.build and facts.model.sha256):
        return "the replies came from an endpoint, which gives no token IDs"
    if request is None or request.shared_seed or "seed" in request.refused:
        return "its requests had no seeds of their own"
    if request.settings.stream:
        return "a streamed reply comes with no token IDs"
    if request.settings.extra_body or server.build.system_config:
        return "extra body fields or a config.ini may have changed the sampler, unseen"
    return None


@dataclass(frozen=True)
class _Replaying:
    named: dict[str, profiles.Profile]
    backend: profiles.Backend
    on_event: OnStatus
    alone: bool  # the bundle has one result, so there is no going on without its model

    def examine(
        self, sealed: SealedRun, claims: Claims | None, roles: list[Role], facts: Facts
    ) -> Record:
        if (reason := _why_not_result(sealed) or _why_not(facts)) or claims is None:
            return {"status": "inconclusive", "reason": reason}
        progress, sha256 = as_events(self.on_event), facts.model.sha256 or ""
        profile = self.named.get(sha256) or profiles.find_model(sha256, facts.model.bytes, progress)
        if profile is None:
            option = "gguf" if "model" in roles else roles[0]
            reason = (
                f"no model here is {quote(facts.model.file or '')}, with SHA256 "
                f"{quote(sha256, 64)}. Name the file with --{option}"
            )
            if self.alone and "model" in roles:
                raise InputError(f"A bundle is never followed to a download, and {reason}.")
            return {"status": "inconclusive", "reason": reason}
        file = profiles.prepare_model(profile.with_projector(None).model, progress)
        binary = profiles.build_server(progress, profiles.asked_backend(self.backend))
        settings = settings_here(facts, profile, sealed.provenance.finished)
        first, second = _placed(file, binary, settings, facts.server.observed.context)

        def open_reader(is_second: bool) -> profiles.Replayer:
            return profiles.Replayer(binary, file, second if is_second else first)

        examined = Examination(claims, roles, open_reader, self.on_event)
        examined.read()
        return _judged(examined, _excuse(facts, binary, first, second)) | _figures(examined)


def _placed(
    file: profiles.ModelFile,
    binary: profiles.ServerBinary,
    settings: profiles.Settings,
    context: int | None,
) -> Iterator[profiles.Settings]:
    """Give the settings of the two readings. Another type of cache makes for other arithmetic."""
    context = min(
        max(context or settings.context, 256), settings.context + 256, profiles.MAX_TOKENS
    )
    here = {"threads": None, "gpu_layers": "auto", "cpu_expert_layers": "auto"}
    room = profiles.list_devices(binary.path), profiles.available_memory_mib()
    other = "q8_0" if settings.cache_type == "f16" and file.header.takes_quantized_cache else "f16"
    for cache_type in (settings.cache_type, other):
        wanted = settings.changed(**here, context=context, cache_type=cache_type)
        if (fitted := profiles.fit(file.header, wanted, *room)).problem:
            raise InputError(f"The bundle cannot be replayed here: {fitted.problem}.")
        yield fitted.settings


class _Excuse(NamedTuple):
    """Why an honest run might look worse here, and by how many times at most."""

    reason: str
    slack: float | None  # None: it may explain anything


def _excuse(
    facts: Facts, binary: profiles.ServerBinary, first: profiles.Settings, second: profiles.Settings
) -> _Excuse | None:
    build, placement = facts.server.build, facts.server.placement
    assert build
    if build.package != binary.package:
        return _Excuse("it was served by another llama.cpp", None)
    if first == second:
        return _Excuse("this model's noise cannot be measured", tolerance.UNMEASURED)
    theirs = build.backend if placement and placement.gpu_layers else "cpu"
    ours = binary.backend if first.gpu_layers else "cpu"
    if {theirs, ours} == {"cpu"}:
        return None
    where = f"it was written on {quote(theirs or 'a GPU')} and read on {ours}"
    return _Excuse(where, tolerance.ON_A_GPU)


def _judged(examined: Examination, excuse: _Excuse | None) -> Record:
    status, reason = examined.verdict()
    excused = excuse and (not excuse.slack or examined.verdict(excuse.slack)[0] != status)
    if status == "inconsistent" and excuse and excused:
        status, reason = "inconclusive", f"{reason}, but {excuse.reason}, which may explain it"
    return {"status": status, "reason": reason, "findings": examined.findings()}


def _figures(examined: Examination) -> Record:
    misses, tokens = examined.run_misses, examined.tokens
    return {
        "cases": len(examined.claims.chosen),
        "of_cases": examined.claims.answered,
        "replies": len(examined.first),
        "tokens": tokens,
        "missed": round(examined.missed / tokens, 4) if tokens else None,
        "honest": round(misses.honest.sum() / misses.tokens, 4) if examined.control else None,
    }
