"""Builds the Vulkan plug-in, from a pinned shader compiler that needs only the GPU's driver."""

from pathlib import Path

from .job import Job, make_once
from .packages import HERE, fetch_toolkit, pins
from .plugin import PLUGIN_ARGUMENTS, build_plugin
from .programs import compiler

SHADER_COMPILER = "shaderc " + pins("vulkan").partition("/shaderc-")[2].partition("-")[0]
VULKAN_ARGUMENTS = (*PLUGIN_ARGUMENTS, "-DGGML_VULKAN=ON")


def vulkan_inputs() -> list[str]:
    """All that decides what is built."""
    return [pins("source"), pins("vulkan"), *VULKAN_ARGUMENTS, compiler().version]


def build_vulkan(job: Job, source: Path, work: Path, out: Path) -> None:
    """Call `prove_vulkan` first."""
    places = (
        f"-DCMAKE_PREFIX_PATH={_toolkit(job, work)}",
        f"-DCMAKE_CXX_COMPILER={compiler().path}",
        "-DCMAKE_INSTALL_RPATH=$ORIGIN",  # and not the toolkit: the system's loader finds the GPU
    )
    task = "Building the Vulkan shaders (once)"
    build_plugin(job, task, "vulkan", source, work, out, (*VULKAN_ARGUMENTS, *places))


def prove_vulkan(job: Job, work: Path) -> None:
    """Fetch the shader compiler, and compile a small shader."""
    options = ("--target-env=vulkan1.2", "-O", "-o", work / "probe.spv", HERE / "probe.comp")
    job.run("Compiling a test shader", _toolkit(job, work) / "bin/glslc", *options)


def _toolkit(job: Job, work: Path) -> Path:
    task = "Downloading the shader compiler"
    return make_once(work / "vulkan", lambda to: fetch_toolkit(job, task, "vulkan", to))
