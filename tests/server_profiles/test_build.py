"""The choice of a back end, and the build. A script stands in for nvidia-smi."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import gguf
import pytest
from uv import find_uv_bin

from sealbench.doctor import gpu_finding
from sealbench_profiles import (
    SetupError,
    _backend,
    build_server,
    check_gpu_found,
    choose_backend,
    load_profile,
    pinned_server,
    prepare_model,
    vulkan_devices,
)
from sealbench_profiles._recipe import job as jobs
from sealbench_profiles._recipe import packages
from sealbench_profiles._recipe.cuda import agree_with_glibc
from sealbench_profiles._recipe.vulkan import prove_vulkan
from sealbench_profiles._vulkan_devices import VulkanDevice
from tests.support import bags

x86_64 = pytest.mark.skipif(os.uname().machine != "x86_64", reason="these pins are for x86-64")


def script(name, text):
    path = Path("bin", name).absolute()
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


@pytest.fixture
def machine(monkeypatch, tmp_path):
    """An empty cache, and a function that puts in NVIDIA GPUs."""
    for name in ("SEALBENCH_SERVER_BUILD", "SEALBENCH_BACKEND", "CUDA_ARCHITECTURES", "CXX"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")
    monkeypatch.setattr(_backend, "vulkan_devices", list)

    def with_gpus(driver=None, *capabilities):
        rows = "".join(f"echo 'A GPU, 8188, {driver}';" for _ in capabilities) or "exit 9;"
        asked = "".join(f"echo {capability};" for capability in capabilities) or "exit 9;"
        script("nvidia-smi", f"case $1 in *compute_cap*) {asked}; *) {rows}; esac")

    with_gpus()
    return with_gpus


@x86_64
@pytest.mark.parametrize(
    ("gpus", "version", "architectures"),
    [
        (("580.65.06", 8.9), "13.0", ("89-real",)),
        (("575.57", 8.9), "12.9", ("89-real",)),
        (("580.65.06", 6.1), "12.9", ("61-real",)),
        (("591.86", 12.0, 8.6, 8.6), "13.0", ("86-real", "120-real")),
        (("580.65.06", 8.9, 7.0), "12.9", ("70-real", "89-real")),
    ],
)
def test_the_toolkit_suits_the_driver_and_every_gpu(machine, gpus, version, architectures):
    machine(*gpus)
    cuda = choose_backend().cuda
    assert (cuda.release.version, cuda.architectures) == (version, architectures)
    assert pinned_server().backend == "cuda"


@x86_64
@pytest.mark.parametrize(
    ("gpus", "words"),
    [(("470.256", "[N/A]"), "update it to 525"), (("580.65", 3.5), "compute capability 3.5")],
)
def test_a_gpu_without_a_toolkit_is_passed_over_unless_it_was_asked_for(machine, gpus, words):
    machine(*gpus)
    assert pinned_server().backend == "cpu"
    finding = gpu_finding([], {"NVIDIA"}, "auto")
    assert finding.state == "note" and words in f"{finding.detail} {finding.fix}"
    with pytest.raises(SetupError, match=f"{words}.*--backend cpu"):
        pinned_server("cuda")


@x86_64
@pytest.mark.parametrize(("kind", "backend"), [("discrete", "vulkan"), ("integrated", "cpu")])
def test_only_a_discrete_gpu_gets_vulkan_unasked(machine, monkeypatch, kind, backend):
    monkeypatch.setattr(_backend, "vulkan_devices", lambda: [VulkanDevice("A GPU", kind)])
    assert (pinned_server().backend, pinned_server("vulkan").backend) == (backend, "vulkan")


def test_the_variable_stands_in_for_auto_only(machine, monkeypatch):
    machine("580.65.06", 8.9)
    monkeypatch.setenv("SEALBENCH_BACKEND", " CPU ")
    assert (pinned_server().backend, pinned_server("cuda").backend) == ("cpu", "cuda")
    monkeypatch.setenv("SEALBENCH_BACKEND", "rocm")
    with pytest.raises(SetupError, match="'rocm', which is no back end"):
        pinned_server()


def test_architectures_can_be_named_without_a_gpu(machine, monkeypatch):
    monkeypatch.setenv("CUDA_ARCHITECTURES", "86-real; 89-real")
    cuda = choose_backend("cuda").cuda
    assert (cuda.architectures, cuda.run_probe) == (("86-real", "89-real"), False)
    monkeypatch.setenv("CUDA_ARCHITECTURES", "sm_89")
    with pytest.raises(SetupError, match="as in 86-real"):
        choose_backend("cuda")


@x86_64
def test_each_toolchain_and_gpu_has_a_build_of_its_own(machine, monkeypatch):
    paths = [pinned_server().path]
    for gpus in (("580.65", 8.9), ("580.95", 8.9), ("575.57", 8.9), ("575.57", 8.6)):
        machine(*gpus)
        paths.append(pinned_server().path)
    monkeypatch.setenv("CXX", str(script("another-g++", "echo 13.3.0")))
    paths += [pinned_server().path, pinned_server("cpu").path]
    assert paths.pop(1) == paths[1]  # a driver's update keeps the build
    assert len(set(paths)) == len(paths)


@x86_64
def test_nvcc_gets_an_older_compiler_where_it_would_refuse_the_default(machine, monkeypatch):
    monkeypatch.setenv("CXX", str(script("g++-15", "echo 15.2.0")))
    script("g++-14", "echo 14.3.0")
    for driver, version in (("580.65", "15.2.0"), ("575.57", "14.3.0")):
        machine(driver, 8.9)
        assert choose_backend().cuda.host_compiler().version == version


@pytest.mark.parametrize(
    ("backend", "words"), [("cuda", "install NVIDIA's driver"), ("vulkan", "--backend cpu")]
)
def test_a_back_end_without_its_driver(machine, sealbench, backend, words):
    ran = sealbench("setup", "--backend", backend, "--profile", "smoke")
    assert ran.code == 2 and words in ran.stdout
    assert not list(Path().glob("cache/sealbench/models"))
    checks = {c["name"]: c for c in sealbench("doctor", "--backend", backend).json["checks"]}
    assert checks["gpu"]["state"] == "missing" and words in checks["gpu"]["fix"]


def test_a_gpu_without_its_driver_is_not_a_missing_gpu(machine, monkeypatch):
    monkeypatch.setattr("sealbench.doctor.vulkan_devices", list)
    assert "NVIDIA's driver" in gpu_finding([], {"NVIDIA", "Intel"}, "auto").fix
    assert "mesa-vulkan-drivers" in gpu_finding([], {"AMD"}, "auto").fix
    assert gpu_finding([], set(), "auto").fix is None


def test_a_gpu_build_that_finds_no_gpu_is_no_cpu_run(machine):
    machine("580.65.06", 8.9)
    check_gpu_found(pinned_server("cpu"), [])
    with pytest.raises(SetupError, match="built for cuda, but finds no GPU"):
        check_gpu_found(pinned_server(), [])


def test_without_a_compiler_profiles_are_listed_and_a_build_says_so(
    machine, monkeypatch, sealbench
):
    monkeypatch.setenv("CXX", "no-such-compiler")
    assert sealbench("profiles").code == 0
    with pytest.raises(SetupError, match=r"apt-get install g\+\+"):
        build_server()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (
            "--endpoint http://127.0.0.1:9/v1 --model m --backend cpu",
            "a model that sealbench serves",
        ),
        ("--profile smoke --llama-server /bin/true --backend cpu", "Leave out --backend"),
        ("--profile smoke --backend cuda", "install NVIDIA's driver"),
    ],
)
def test_a_run_refuses_a_back_end_before_it_downloads(machine, sealbench, prompts, options, words):
    ran = sealbench("run", *options.split(), "--prompts", prompts(1), "--out", "out")
    assert ran.code == 2 and words in ran.stdout
    assert "Downloading" not in ran.stderr and not Path("cache/sealbench/models").exists()


@pytest.mark.slow
def test_resume_keeps_the_back_end(sealbench, toy, profile, prompts, llama_server, monkeypatch):
    built = llama_server.backend
    options = ("--profile", profile(toy()), "--prompts", prompts(1), "--out", "out")
    assert sealbench("run", *options, "--backend", built, "--until", "preflight").code == 0
    monkeypatch.setenv("SEALBENCH_BACKEND", "none that exists")
    facts = bags.read(sealbench("resume", "out").json["bundle"], "provenance.json")
    assert facts["server"]["build"]["backend"] == built


@pytest.fixture
def job(tmp_path):
    return jobs.Job(tmp_path / "build.log", lambda *_: None, 1, uv=find_uv_bin())


def test_a_failed_step_quotes_its_own_first_error(job):
    Path("a.cpp").write_text("#warning first\nint a = one;\nint b = two;\n")
    job.run("Earlier", "echo", "error: of another step")
    with pytest.raises(
        jobs.BuildFailed, match=r"^Compiling failed: a\.cpp:2:9: error: .one.[^|]*$"
    ):
        job.run("Compiling", "c++", "-fsyntax-only", "a.cpp")
    with pytest.raises(jobs.BuildFailed, match="no-such-tool: No such file"):
        job.run("Compiling", "no-such-tool")


def test_a_stop_ends_the_step_and_leaves_no_half_folder(job):
    def stop(task, done, total):
        if (done, total) == (3, 7):
            raise KeyboardInterrupt

    stopping = jobs.Job(job.log, stop, 1)
    with pytest.raises(KeyboardInterrupt):
        step = ("sh", "-c", "echo $$ > pid; echo '[3/7] compiling'; exec sleep 600")
        jobs.make_once(Path("made"), lambda _: stopping.run("Building", *step))
    assert not Path("made").exists()
    assert not Path("/proc", Path("pid").read_text().strip()).exists()


def test_headers_are_marked_only_for_what_glibc_declares():
    header = (
        b"double  rsqrt(double x);\n__func__(float sinpif(const float a))\nfloat rsqrt(float a);"
    )
    assert agree_with_glibc(header, (2, 39)) == header
    assert agree_with_glibc(header, (2, 41)) == header.replace(b"a))", b"a) noexcept(true))")
    assert agree_with_glibc(header, (2, 42)).count(b"noexcept") == 2


def test_the_recipe_runs_from_a_copy_with_only_the_standard_library():
    shutil.copytree(packages.HERE, "_recipe")
    Path("source").mkdir()
    command = [
        sys.executable,
        "-S",
        "-m",
        "_recipe",
        "cuda",
        "out",
        "--work",
        "work",
        "--for",
        "89",
    ]
    command += ["--own-tools", "--source", "source", "--toolkit", "nowhere"]
    ran = subprocess.run(command, capture_output=True, text=True)
    assert ran.returncode == 1 and "nowhere/bin/nvcc: No such file" in ran.stderr


@x86_64
@pytest.mark.slow
@pytest.mark.skipif(bool(shutil.which("nvidia-smi")), reason="the kernel would run here")
@pytest.mark.parametrize("gpus", [("580.65.06", 8.9), ("535.104", 6.1)])
def test_a_toolkit_is_proved_before_the_large_downloads(machine, gpus):
    machine(*gpus)
    tasks = []
    with pytest.raises(SetupError, match=r"on the GPU failed: error: CUDA driver.*--backend cpu"):
        build_server(lambda task, *_: tasks.append(task.split()[0]))
    assert list(dict.fromkeys(tasks))[:2] == ["Downloading", "Compiling"]
    (work,) = Path("cache/sealbench").glob("*/*.partial")
    assert (work / "probe").exists() and not list(work.glob("cublas*"))
    assert not Path("cache/sealbench/downloads").exists()


@x86_64
@pytest.mark.slow
def test_the_shader_compiler_works_and_is_held_to_its_pins(job, tmp_path, monkeypatch):
    prove_vulkan(job, tmp_path)
    assert Path("probe.spv").read_bytes()[:4] == bytes.fromhex("03022307")
    copy = shutil.copytree(packages.HERE, tmp_path / "recipe")
    file = packages.pins("vulkan").split()[1]
    (copy / "pins/vulkan.conda.txt").write_text(f"{'0' * 64}  {file}\n")
    monkeypatch.setattr(packages, "HERE", copy)
    with pytest.raises(jobs.BuildFailed, match="but should have 0000"):
        prove_vulkan(job, tmp_path / "again")
    assert not Path("again/vulkan").exists()


@pytest.mark.skipif(
    not list(Path("/usr/share/vulkan/icd.d").glob("lvp_*")), reason="needs mesa-vulkan-drivers"
)
def test_vulkan_devices_are_read_from_the_real_loader():
    assert any(d.kind == "software" and "llvmpipe" in d.name for d in vulkan_devices())


@pytest.mark.slow
def test_the_build_keeps_the_quantizer_and_the_binding(llama_server):
    model, folder = prepare_model(load_profile("smoke").model).path, llama_server.path.parents[1]
    quantize = [folder / "bin/llama-quantize", model, "small.gguf", "Q8_0", "1"]
    subprocess.run(quantize, check=True, capture_output=True)
    kinds = {tensor.tensor_type for tensor in gguf.GGUFReader("small.gguf").tensors}
    assert gguf.GGMLQuantizationType.Q8_0 in kinds
    program = (
        "from llama_cpp import Llama\n"
        "model = Llama('small.gguf', n_threads=1, n_threads_batch=1, verbose=False)\n"
        "print(model('The capital of France is', max_tokens=2, temperature=0)['choices'][0]['text'])"
    )
    environment = os.environ | {"PYTHONPATH": str(folder)}
    assert "Paris" in subprocess.check_output(
        [sys.executable, "-c", program], env=environment, text=True
    )
