"""The six facts of a provenance as lines of text, to show or to tell two runs apart."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Container, Sequence
from typing import Literal

from sealbench.base.faults import JUDGES
from sealbench.records.provenance import Provenance, ServerFacts, shares_one_seed
from sealbench.records.request import RequestFacts
from sealbench_profiles import Machine

UNKNOWN = "unknown"


# What a line tells of: a condition of the replies, one of the scoring, or an outcome.
Bearing = Literal["replies", "scoring", "outcome"]


def six_facts(provenance: Provenance) -> dict[str, dict[str, str]]:
    facts: dict[str, dict[str, str]] = defaultdict(dict)
    for (fact, _), lines in _lines(provenance).items():
        facts[fact] |= lines
    return dict(facts)


def _lines(provenance: Provenance) -> dict[tuple[str, Bearing], dict[str, str]]:
    model, server, seen = provenance.model, provenance.server, provenance.server.observed
    harness, verifier, thinking = provenance.harness, provenance.verifier, provenance.thinking
    settings = server.settings.model_dump(exclude={"chat_template"}) if server.settings else {}
    settings |= {
        name: "yes" if settings.get(name) else None for name in ("lock_memory", "prompt_cache")
    }
    settings["GGML_variables"] = (
        ", ".join(f"{k}={v}" for k, v in (server.ggml_variables or {}).items()) or None
    )
    request, limits = provenance.request, verifier.limits
    stated = " (as the operator states)" if model.stated_by_operator else ""
    facts: dict[tuple[str, Bearing], dict[str, object]] = {
        ("Hardware", "replies"): {"model ran on": _servers_machines(provenance)},
        ("Hardware", "scoring"): {"scored on": _machine(provenance.hardware.harness)},
        ("Model", "replies"): {
            "label": model.label,
            "served as": model.served_as,
            "file": model.file,
            "SHA256": model.sha256 and model.sha256 + stated,
            "quantization": model.quantization,
            **(
                {"projector": model.projector.file, "projector SHA256": model.projector.sha256}
                if model.projector
                else {}
            ),
        },
        ("Server", "replies"): {
            "software": seen.software and f"{seen.software} {seen.build or ''}".strip(),
            "binary": server.build and server.build.code_sha256[:16],
            **({"back end": server.build.backend} if server.build and server.build.backend else {}),
            **_image(server.build.image if server.build else None),
            "context": seen.context,
            "output cap": "none" if seen.output_cap == -1 else seen.output_cap,
            "slots": seen.slots,
            **({"replicas": len(server.replicas)} if server.replicas else {}),
            "chat template": _digest(seen.chat_template),
            "sampler defaults": _digest(seen.sampler),
            **{
                name.replace("_", " "): value
                for name, value in settings.items()
                if value is not None
                and name not in ("context", "output_cap", "slots", "slot_context")
            },
        },
        ("Request", "replies"): _request(request, server) if request else {},
        ("Thinking", "scoring"): {"landed": thinking.landed and thinking.landed.replace("_", " ")},
        ("Thinking", "outcome"): {
            "replies with reasoning": thinking.replies_with_reasoning,
            "replies leaking it": thinking.replies_leaking,
        },
        ("Harness", "scoring"): {
            "sealbench": harness.version,
            **_image(harness.image),
            **({"suite": harness.suite.shown} if harness.suite else {}),
            "grader version": harness.grader_version,
            "methodology": harness.methodology,
            "deviations": ", ".join(d.kind.replace("_", " ") for d in harness.deviations) or "none",
            **({"wording": harness.prompt_version} if harness.prompt_version > 1 else {}),
            "epochs": provenance.selection.epochs if provenance.request else None,
            **{f"option {name}": value for name, value in provenance.cases.options.items()},
            **{f"only {k}": ", ".join(values) for k, values in provenance.selection.only.items()},
            **provenance.selection.model_dump(include={"limit", "shuffle"}, exclude_none=True),
        },
        ("Verifier", "scoring"): {
            "sandbox": verifier.sandbox,
            **_image(verifier.image),
            "limits": f"{limits.seconds:g} s, {limits.memory_bytes >> 20} MiB",
            **{
                language: f"{tool.version} on {tool.machine}"
                for language, tool in verifier.toolchain.items()
            },
        },
    }
    for role, other in provenance.roles.items():
        facts[role.capitalize(), "scoring" if role in JUDGES else "replies"] = {
            "label": other.model.label,
            "is the tested model": "yes" if other.is_tested_model else "no",
            "served as": other.model.served_as,
            "SHA256": other.model.sha256,
            "quantization": other.model.quantization,
            "software": other.server.observed.software,
            "context": other.server.observed.context,
            "output cap": other.server.observed.output_cap,
            **_request(other.request, other.server),
        }
    return {
        fact: {name: UNKNOWN if value is None else str(value) for name, value in lines.items()}
        for fact, lines in facts.items()
        if lines
    }


def _request(request: RequestFacts, server: ServerFacts) -> dict[str, object]:
    """What was really sent, whatever the options said."""
    sent = {
        name.replace("response_format", "response format"): value
        if isinstance(value, str)
        else json.dumps(value)
        for name, value in (server.sent or {}).items()
    }
    seed = server.fixed_seed if request.settings.seed is None else request.settings.seed
    seeds = "none in the first epoch" if seed is None else f"one for each request, from {seed}"
    searched = server.sent and not request.shared_seed  # format 1 did not search, or record it
    return {
        **sent,
        "seeds": "shared by many replies" if shares_one_seed(request, server) else seeds,
        **({"refused by the server": ", ".join(request.refused)} if request.refused else {}),
        "concurrency": server.concurrency or ("as many as paid" if searched else None),
    }


def differing_conditions(
    provenances: Sequence[Provenance], of: Container[Bearing] = ("replies", "scoring")
) -> dict[str, list[str]]:
    """For each condition that is not the same in all, its value in each."""
    flat = [
        {
            f"{fact.lower()}: {name}": value
            for (fact, bearing), lines in _lines(provenance).items()
            if bearing in of
            for name, value in lines.items()
        }
        for provenance in provenances
    ]
    names = dict.fromkeys(name for conditions in flat for name in conditions)
    values = {name: [conditions.get(name, "not set") for conditions in flat] for name in names}
    return {name: found for name, found in values.items() if len(set(found)) > 1}


def _image(identifier: str | None) -> dict[str, str]:
    return {"image": identifier.removeprefix("sha256:")[:12]} if identifier else {}


def _servers_machines(provenance: Provenance) -> str | None:
    replicas = (each.machine for each in provenance.server.replicas.values())
    kinds = {_machine(machine) for machine in (provenance.hardware.server, *replicas)}
    return "; ".join(sorted(filter(None, kinds))) or None


def _machine(machine: Machine | None) -> str | None:
    if machine is None:
        return None
    gpus = "".join(f", {gpu.name} ({gpu.memory_mib} MiB)" for gpu in machine.cards)
    return f"{machine.cpu}, {machine.cores} cores, {machine.memory_mib >> 10} GiB{gpus}"


def _digest(value: object) -> str | None:
    return None if value is None else hashlib.sha256(ascii(value).encode()).hexdigest()[:16]
