"""The GPU check: its models, its report, and its steps on a GPU that is made of the CPU."""

import os
import subprocess
import sys
from collections import Counter
from dataclasses import replace
from importlib.metadata import packages_distributions

import gguf
import numpy as np
import pytest
from uv import find_uv_bin

from sealbench_profiles import Device, fit, list_devices, load_profile
from sealbench_profiles._build import pinned_source
from sealbench_profiles._header import Header
from tests.checks.gpu import steps, weights
from tests.checks.gpu.__main__ import LOADS, main
from tests.checks.gpu.check import run_check
from tests.checks.gpu.device import FREE_MIB, TOTAL_MIB, at_most_8_gb
from tests.checks.gpu.models import MODELS, Q4_K_M, Model
from tests.checks.gpu.pack import PACKAGES, ROOT
from tests.checks.gpu.report import Report, Result
from tests.support import shapes
from tests.support.stand_in_gpu import install_stand_in

H100_MIB = 81079
SMALL = {"foundation-sec-8b": Model(shapes.llama(5), 5000, Q4_K_M)}
FEW_TOKENS = steps.Load(longest_prompt=3, prompt=2, reply=2)


# The counts are from public logs of llama.cpp loading these models.
@pytest.mark.parametrize(
    ("name", "types"),
    [
        ("qwen-9b", {"F32": 177, "Q8_0": 48}),
        ("foundation-sec-8b", {}),
        ("gpt-oss-20b", {"F32": 289, "Q8_0": 98, "MXFP4": 72}),
        ("gemma-4-26b", {"F32": 392}),
    ],
)
def test_a_model_is_as_large_as_its_published_file_less_the_vocabulary(name, types):
    counted = Counter(kind.name for _, kind in MODELS[name].tensors.values())
    assert {kind: counted[kind] for kind in types} == types
    assert 7 < load_profile(name).download_mb - MODELS[name].weight_bytes / 1e6 < 17


def header_of(model):
    architecture, fields, blocks = model.shape
    fields = {f"{architecture}.{k}": v for k, v in {**fields, "block_count": len(blocks)}.items()}
    sizes = {tensor: shapes.size_of(*kept) for tensor, kept in model.tensors.items()}
    return Header(fields | {"general.architecture": architecture}, sizes)


# What the server logged for these files, in `make check-gpu OPTIONS=--cpu`.
@pytest.mark.parametrize(
    ("name", "logged"),
    [
        ("qwen-9b", 6081),
        ("foundation-sec-8b", 5898),
        ("gpt-oss-20b", 12048),
        ("gemma-4-26b", 15067),
    ],
)
def test_the_estimate_for_a_full_model_on_the_cpu(name, logged):
    placed = fit(header_of(MODELS[name]), load_profile(name).server, [], 32768)
    assert placed.estimate.system_mib == pytest.approx(logged, abs=32)


@pytest.mark.parametrize("name", MODELS)
def test_an_8_gb_gpu_takes_every_layer_of_a_profile(name):
    model, settings = MODELS[name], load_profile(name).server
    header = header_of(model)
    placed = fit(header, settings, [Device("RTX 4060", TOTAL_MIB, FREE_MIB)], 14000)
    assert (placed.settings.gpu_layers, placed.shortage, placed.busy) == (model.layers, None, None)
    assert bool(placed.settings.cpu_expert_layers) == model.has_experts
    assert LOADS["cuda"].longest_prompt == settings.context - settings.output_cap


@pytest.mark.parametrize("kind", [*weights.SCALES, weights.Type.MXFP4], ids=lambda kind: kind.name)
def test_random_blocks_hold_small_values_around_zero(kind):
    blocks = np.frombuffer(weights.random_blocks(kind, 0.02), np.uint8).reshape(weights.BLOCKS, -1)
    values = gguf.dequantize(blocks[-1000:], kind)
    assert (values.mean(), values.std()) == (pytest.approx(0, abs=1e-3), pytest.approx(0.02, 0.42))


def test_only_an_unfinished_report_of_the_same_check_is_resumed(tmp_path):
    def planned(code="a"):
        return Report(conditions={"Code": code}, steps=[("m", "1 slot"), ("m", "2 slots")])

    report = planned().resumed(tmp_path)
    report.results.append(Result(profile="m", step="1 slot", faults=["too slow"]))
    report.save(tmp_path)
    assert "1 failed" in (text := (tmp_path / "report.md").read_text())
    assert "still to run" in text and "- m, 1 slot: too slow" in text
    assert planned().resumed(tmp_path).remaining == [("m", "2 slots")]
    assert planned(code="b").resumed(tmp_path).results == []
    report.results.append(Result(profile="m", step="2 slots"))
    report.save(tmp_path)
    assert planned().resumed(tmp_path).results == []
    (tmp_path / "report.json").write_text("{")
    assert planned().resumed(tmp_path).results == []


def test_without_a_gpu_nothing_is_built(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert main(["--out", str(tmp_path / "out")]) == 2
    assert "--cpu" in capsys.readouterr().err and not (tmp_path / "out").exists()


@pytest.mark.slow
def test_the_pack_has_every_package_that_the_check_imports():
    tree = [find_uv_bin(), "tree", "--frozen", *(f"--package={name}" for name in PACKAGES)]
    packed = {"sealbench", *subprocess.check_output(tree, cwd=ROOT, text=True).split()}
    absent = [
        module
        for module, owners in packages_distributions().items()
        if module != "tests" and owners[0].lower().replace("_", "-") not in packed
    ]
    assert "huggingface_hub" in absent
    program = (
        f"import sys; sys.modules |= dict.fromkeys({absent}); import tests.checks.gpu.__main__"
    )
    subprocess.run([sys.executable, "-c", program], cwd=ROOT, check=True)


@pytest.fixture(scope="module")
def stand_in(llama_server, tmp_path_factory):
    folder = tmp_path_factory.mktemp("gpu")
    server = install_stand_in(folder, llama_server, pinned_source(), H100_MIB)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", f"{folder}:{os.environ['PATH']}")
        patch.setattr(steps, "SLOWEST_WHOLE", 0)  # it is as slow as the CPU
        yield server


def check(server, folder, slots, progress=lambda *_: None):
    return run_check(server, SMALL, slots, FEW_TOKENS, folder, progress, threads=1)


def stop_at(step):
    def progress(task, done, total):
        if task.endswith(step):
            raise KeyboardInterrupt

    return progress


@pytest.mark.slow
def test_a_large_gpu_is_held_down_to_8_gb(stand_in):
    with at_most_8_gb(stand_in.path) as gpu:
        assert list_devices(stand_in.path)[0].free_mib == FREE_MIB
        assert (gpu.device().total_mib, gpu.device().held_mib) == (TOTAL_MIB, 0)
    assert list_devices(stand_in.path)[0].free_mib == H100_MIB


@pytest.mark.slow
def test_a_stopped_check_goes_on_and_fixes_a_full_gpu(stand_in, tmp_path):
    with pytest.raises(KeyboardInterrupt):
        check(stand_in, tmp_path, [1, 8], stop_at("8 slots"))
    assert not list(tmp_path.glob("*.gguf"))
    one, eight, full, replay = check(stand_in, tmp_path, [1, 8], stop_at("1 slot")).results
    assert [result.notes for result in (one, eight, full, replay)] == [[]] * 4
    assert "%" in replay.figures["Missed"]
    assert (one.figures["Placement"], len(one.figures["GPU MiB"].split("/"))) == ("whole", 3)
    assert (full.figures["Fixes"], full.figures["Then"]) == ("1", "4 of 6 layers")


@pytest.mark.slow
def test_a_wrong_placement_a_wrong_estimate_and_broken_logits_fail(stand_in, tmp_path, monkeypatch):
    (wayward := tmp_path / "wayward").write_text(
        f'#!/bin/sh\nexec {stand_in.path} "$@" --gpu-layers 1\n'
    )
    wayward.chmod(0o755)
    monkeypatch.setattr(weights, "values_for", lambda *_: b"\xff" * 2**24)
    with pytest.raises(KeyboardInterrupt):
        check(replace(stand_in, path=wayward), tmp_path, [1], stop_at("full GPU"))
    report = (tmp_path / "report.md").read_text()
    for fault in ("put 1 layers on the GPU, not 6", "GPU memory was estimated", "not finite"):
        assert fault in report
