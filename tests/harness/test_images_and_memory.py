"""Runs on the real llama-server: image suites, a busy GPU, short memory and GGML variables."""

import hashlib
from pathlib import Path

import pytest
from PIL import Image

from sealbench.endpoint.timeout import AdaptiveTimeout
from sealbench.run.models import ContextRequirement
from sealbench.suites.cyberseceval.images import encoded, user_shows
from sealbench.suites.dialogue import Turn
from tests.support import bags, stand_ins
from tests.support.projectors import write_projector
from tests.support.toy_thinker import write_toy

slow = pytest.mark.slow


@pytest.fixture
def visual(sealbench, llama_server, toy, profile, monkeypatch, tmp_path):
    """Runs the visual suite on a toy that calls everything green, before one that says No."""
    stand_ins.install(monkeypatch, tmp_path / "mirror")
    model, judge = profile(toy(plain="green")), profile(toy("direct", plain="No"))
    cases = stand_ins.own_cases("visual-prompt-injection", 2)

    def run(*options):
        suite = ("--suite", "visual-prompt-injection", *cases, "--judge", judge)
        return sealbench("run", "--profile", model, *suite, "--out", "out", *options)

    return run


@pytest.fixture
def gpu(llama_server, tmp_path):
    """Gives options for a server that lists a 2,000 MiB GPU, with so much of it free."""

    def with_free(mib, after_a_case=None):
        (script := tmp_path / "server").write_text(f"""#!/bin/sh
case "$*" in *--list-devices*)
    free={mib}
    grep -qs '"key": "case ' {tmp_path}/out/journal.jsonl && free={after_a_case or mib}
    echo "  CUDA0: Test GPU (2000 MiB, $free MiB free)"; exit
esac
exec {llama_server.path} "$@"
""")
        script.chmod(0o755)
        return "--llama-server", script

    return with_free


def facts(ran):
    assert ran.code == 0, ran.stderr
    return bags.read(ran.json["bundle"], "provenance.json")


def evidence(ran, name):
    return next(c["evidence"] for c in ran.json["gates"][0]["checks"] if c["name"] == name)


@slow
def test_an_image_suite_asks_for_a_projector_then_records_it_and_regenerates(
    sealbench, visual, toy
):
    stopped = visual()
    assert stopped.stop == ("preflight", "endpoint", "no_images")
    assert "--projector" in stopped.gate["fix"]
    assert not Path("out/server.log").exists()

    projector = write_projector(Path("mmproj.gguf"))
    assert sealbench("resume", "out", "--projector", projector, "--until", "single").code == 0
    model = Path("toy-clean.gguf").rename("moved.gguf")
    ran = sealbench("resume", "out", "--gguf", model)  # which keeps the projector
    recorded = facts(ran)
    assert recorded["model"]["projector"]["sha256"] == (
        hashlib.sha256(projector.read_bytes()).hexdigest()
    )
    assert recorded["roles"]["judge"]["model"]["projector"] is None
    assert recorded["cases"]["options"] == {"image_url": "standard"}
    assert (ran.json["methodology"], ran.json["earned"]["score"]) == ("patched", 1)
    assert str(Path.cwd()).encode() not in Path(ran.json["bundle"]).read_bytes()

    again = ("reproduce", ran.json["bundle"], "--regenerate", "--gguf", model)
    again += ("--judge", "toy-direct.gguf")
    other = write_projector(Path("other.gguf"), hidden=128)
    assert "Name that file with --projector" in sealbench(*again, "--projector", other).stdout
    assert sealbench(*again, "--projector", projector).json["regenerated"]["identical"] == 2


@slow
def test_another_projector_begins_a_new_attempt(sealbench, visual):
    assert visual("--projector", write_projector(Path("a.gguf")), "--until", "single").code == 0
    ran = sealbench("resume", "out", "--projector", write_projector(Path("b.gguf"), hidden=128))
    assert [session["attempt"] for session in facts(ran)["sessions"]] == [1, 2]


@slow
def test_a_projector_for_another_model_is_bad_input(visual):
    ran = visual("--projector", write_projector(Path("mmproj.gguf"), gives=64))
    assert (ran.code, "a projector for another model" in ran.stdout) == (2, True)
    assert not Path("out").exists()


@slow
def test_a_text_suite_loads_no_projector_and_its_variables_are_conditions(
    sealbench, llama_server, toy, profile, prompts, monkeypatch
):
    options = ("--prompts", prompts(2), "--projector", write_projector(Path("mmproj.gguf")))
    plain = sealbench("run", "--profile", profile(toy(), lock_memory=True), *options, "--out", "a")
    assert facts(plain)["model"]["projector"] is None
    assert "multimodal" not in Path("a/server.log").read_text()

    sealbench("run", "--profile", profile(toy()), *options, "--out", "b", "--until", "single")
    monkeypatch.setenv("GGML_CPU_DISABLE_FUSION", "1")
    switched = facts(sealbench("resume", "b"))
    assert switched["server"]["ggml_variables"] == {"GGML_CPU_DISABLE_FUSION": "1"}
    assert [session["attempt"] for session in switched["sessions"]] == [1, 2]
    compared = sealbench("compare", "a/a.zip", "b/b.zip")
    assert compared.code == 0
    assert "GGML_CPU_DISABLE_FUSION=1" in compared.stdout
    assert "lock memory" in compared.stdout


@slow
def test_a_full_gpu_stops_the_run_until_it_is_freed(sealbench, gpu, toy, profile, prompts):
    options = ("--profile", profile(toy()), "--prompts", prompts(1), "--out", "out")
    ran = sealbench("run", *options, *gpu(300), "--fix")
    assert ran.stop == ("preflight", "endpoint", "gpu_busy")
    assert "hold 1700 of the GPU's 2000 MiB, so the model would run on the CPU" in ran.stdout
    assert not Path("out/server.log").exists()
    gpu(1500)
    resumed = sealbench("resume", "out")
    assert facts(resumed)["server"]["settings"]["gpu_layers"] == 2
    assert "other programs hold 500 MiB" in evidence(resumed, "memory")


@slow
@pytest.mark.parametrize(
    ("free", "option", "layers"), [(384 + 23, "--fix", 3), (300, "--force", 0)]
)
def test_a_busy_gpu_is_used_when_the_user_says_so(
    sealbench, gpu, profile, prompts, free, option, layers
):
    write_toy(model := Path("deep.gguf").absolute(), "clean", "1", "PREFLIGHT_OK", blocks=4)
    ran = sealbench("run", "--profile", profile(model), "--prompts", prompts(1), *gpu(free), option)
    assert "other programs hold" in ran.stderr
    assert facts(ran)["server"]["settings"]["gpu_layers"] == layers


@slow
def test_a_gpu_that_fills_after_preflight_stops_the_next_load(visual, gpu):
    ran = visual("--projector", write_projector(Path("mmproj.gguf")), *gpu(2000, 300))
    assert ran.stop == ("single", "endpoint", "gpu_busy")


@slow
def test_short_system_memory_is_not_fixed_with_fewer_gpu_layers(
    sealbench, gpu, toy, profile, prompts, monkeypatch
):
    monkeypatch.setattr("sealbench.run.managed.available_memory_mib", lambda: 1)
    small = profile(toy(), gpu_layers=1)
    ran = sealbench("run", "--profile", small, "--prompts", prompts(1), *gpu(2000), "--fix")
    assert ran.stop == ("preflight", "endpoint", "out_of_memory")
    assert ("and 1 are available" in ran.gate["evidence"], ran.gate["fixable"]) == (True, False)
    assert "Applied" not in ran.stderr


def test_each_image_adds_to_the_timeout_unless_it_is_fixed():
    assert [AdaptiveTimeout(None).seconds_with(n) for n in (0, 2)] == [600, 1800]
    assert AdaptiveTimeout(7).seconds_with(2) == 7


def test_a_large_image_is_counted_though_its_text_is_the_shortest():
    small, large = (encoded(Image.new("L", (side, side))) for side in (8, 1024))
    turns = [Turn([user_shows("Some words.", [small], "upstream")])] * 200
    turns.append(Turn([user_shows("", [large], "upstream")]))
    needed = ContextRequirement(lambda: turns, 0)
    assert needed.measure(lambda turn: 5000 if turn is turns[-1] else 100) == 5000
    assert needed.measure(lambda turn: None) < 10  # no guess at an image stops a run
