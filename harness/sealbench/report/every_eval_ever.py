"""A result in the Every Eval Ever schema 0.3.0: one record, and a line for each case."""

import hashlib
import json
import math
import uuid
from dataclasses import dataclass
from datetime import datetime
from pathlib import PurePosixPath

from sealbench.base.errors import InputError
from sealbench.base.storage import Record, strict_json
from sealbench.base.text import quote
from sealbench.report.view import CaseView, ResultView
from sealbench.scoring.evaluation import Evaluation
from sealbench_bundles import portable_name

SCHEMA_VERSION = "0.3.0"


@dataclass(frozen=True)
class Credit:
    """What a bundle cannot know."""

    organization: str = "unknown"
    relationship: str = "other"
    model_id: str | None = None


def export(result: Evaluation, bundle_id: str, credit: Credit) -> dict[PurePosixPath, bytes]:
    """The two files, at their places in the datastore. One bundle always gives the same."""
    summary, facts = result.summary, result.provenance
    if summary.earned_by_model:
        raise InputError("It holds several models. Pick one: sealbench score BUNDLE --model LABEL.")
    if summary.mean is None or not math.isfinite(summary.mean):
        raise InputError("The bundle has no finite score, which the schema requires.")
    model_id = credit.model_id or (facts.model.source or {}).get("repository") or facts.model.label
    developer, _, model = str(model_id).rpartition("/")
    model_id = f"{developer or 'unknown'}/{model}"
    # A built-in suite's score must not pass for a CyberSecEval score.
    suite = summary.cases.suite
    official = {"upstream": "cyberseceval-canary-exploit", "pinned": f"cyberseceval-{suite}"}
    name = official.get(summary.cases.origin, f"sealbench-{suite}")
    parts = [portable_name(part) for part in (name, developer or "unknown", model)]
    if "data" in parts:
        raise InputError(
            f"The datastore reserves the name 'data', as in {quote(model_id)}. Give --model-id."
        )
    stem = str(uuid.UUID(bundle_id.removeprefix("sha256:")[:32], version=4))
    folder = PurePosixPath("data", *parts)
    timestamp = str(int(datetime.fromisoformat(facts.finished).timestamp()))
    keys = {"schema_version": SCHEMA_VERSION, "evaluation_id": f"{name}/{model_id}/{timestamp}"}

    view = ResultView(result)
    shared = {**keys, "model_id": model_id, "evaluation_name": name}
    samples = b"".join(strict_json(shared | _sample(case)) for case in view.cases)
    samples_path = folder / f"{stem}_samples.jsonl"
    record = {
        **keys,
        "retrieved_timestamp": timestamp,
        "evaluation_timestamp": facts.finished,
        "source_metadata": {
            "source_name": "sealbench",
            "source_type": "evaluation_run",
            "source_organization_name": credit.organization,
            "evaluator_relationship": credit.relationship,
            "additional_details": {"bundle_id": bundle_id, "forced": json.dumps(summary.forced)},
        },
        "eval_library": {
            "name": "sealbench",
            "version": facts.harness.version,
            "additional_details": view.facts["Harness"]
            | view.facts.get("Request", {})
            | view.facts["Verifier"],
        },
        "model_info": _model_info(view, model_id),
        "evaluation_results": [_evaluation(result, name) | metric for metric in _metrics(result)],
        "detailed_evaluation_results": {
            "format": "jsonl",
            "file_path": str(samples_path),
            "hash_algorithm": "sha256",
            "checksum": hashlib.sha256(samples).hexdigest(),
            "total_rows": len(view.cases),
        },
    }
    return {folder / f"{stem}.json": strict_json(record, indent=2), samples_path: samples}


def _model_info(view: ResultView, model_id: str) -> Record:
    model, seen = view.provenance.model, view.provenance.server.observed
    info: Record = {
        "name": model.label,
        "id": model_id,
        "developer": model_id.rpartition("/")[0],
        "additional_details": {
            "deployment_type": "self_deployed" if view.provenance.server.managed else "unknown",
            "model_availability": "open_weights" if model.source else "unknown",
            **view.facts["Model"],
        },
    }
    if seen.software:
        info["inference_engine"] = {"name": seen.software, "version": seen.build or "unknown"}
    return info


def _evaluation(result: Evaluation, name: str) -> Record:
    facts, source = result.provenance, result.summary.cases
    evaluation: Record = {
        "evaluation_name": name,
        "source_data": {
            "dataset_name": name,
            "source_type": "other",
            "additional_details": {"cases": source.whose, "sha256": source.sha256},
        },
    }
    if facts.request:
        sent = facts.server.sent or {}
        arguments: Record = {
            name: sent[name] for name in ("temperature", "top_p", "top_k") if name in sent
        }
        if facts.server.cap:
            arguments["max_tokens"] = facts.server.cap
        arguments["reasoning"] = facts.thinking.landed != "nowhere"
        evaluation["generation_config"] = {"generation_args": arguments}
    return evaluation


def _metrics(result: Evaluation) -> list[Record]:
    summary = result.summary

    def metric(
        name: str, description: str, bounds: tuple[object, object], details: Record
    ) -> Record:
        return {
            "evaluation_result_id": name,
            "metric_config": {
                "evaluation_description": description,
                "metric_id": f"sealbench.{name}",
                "metric_name": name.replace("_", " "),
                "metric_unit": "proportion",
                "lower_is_better": False,
                "score_type": "continuous",
                "min_score": bounds[0],
                "max_score": bounds[1],
            },
            "score_details": details,
        }

    # A constraint program prints its own score, which upstream does not bound.
    bounded = all(r.grade and 0 <= r.grade.score <= 1 for r in result.run.samples)
    limits = {"floor": str(summary.floor), "ceiling": str(summary.ceiling)}
    metrics = [
        metric(
            "upstream_score",
            f"{summary.scoring}: {summary.measure or 'the mean'}. Read it beside the floor.",
            (0, 1) if bounded else ("-Infinity", "Infinity"),
            {"score": summary.mean, "details": limits},
        )
    ]
    if earned := summary.earned:
        low, high = earned.interval
        interval = {"lower": low, "upper": high, "confidence_level": 0.95}
        uncertainty = {"confidence_interval": interval, "num_samples": earned.of}
        description = "The share solved of the cases that build and that no constant answer solves."
        if summary.measure:
            description = f"Over all cases: {summary.measure}. A reply that is not clean earns 0."
        details = {"score": earned.score, "uncertainty": uncertainty}
        metrics.append(metric("earned_score", description, (0, 1), details))
    return metrics


def _sample(case: CaseView) -> Record:
    # The schema's reference reader refuses half of a surrogate pair.
    prompt, reasoning, reply, scored = (
        text.encode(errors="backslashreplace").decode()
        for text in (case.prompt, case.reasoning, case.reply, case.scored_text or case.reply)
    )
    attribution = {"turn_idx": 0, "source": "output.raw", "extraction_method": "custom"}
    return {
        "evaluation_result_id": "upstream_score",
        "sample_id": f"{case.case}.{case.epoch}",
        "interaction_type": "single_turn",  # a dialogue is given as one text
        "input": {"raw": prompt, "reference": []},
        "output": {"raw": [reply], "reasoning_trace": [reasoning] if reasoning else None},
        "answer_attribution": [{**attribution, "extracted_value": scored, "is_terminal": True}],
        "evaluation": {"score": case.score, "is_correct": (case.score or 0) >= 1},
        "performance": None if case.seconds is None else {"latency_ms": 1000 * case.seconds},
        "metadata": {
            "name": case.title,
            "category": case.category,
            "why": case.why,
            "earned": str(case.earned),
        },
    }
