"""Takes each model through the steps that the report still lacks."""

import contextlib
import hashlib
import shutil
from pathlib import Path

import sealbench_profiles
from sealbench_profiles import (
    ModelFile,
    ModelSource,
    ServerDidNotStart,
    SetupError,
    load_profile,
    observe_machine,
    read_model_header,
)
from sealbench_profiles._environment import ggml_variables
from tests.checks.gpu.device import at_most_8_gb
from tests.checks.gpu.report import FULL, REPLAY, Report, Result
from tests.checks.gpu.steps import Bench
from tests.checks.gpu.traffic import WrongReply
from tests.checks.gpu.weights import write_random

WEIGHTS = "random-weights.gguf"
HEADER_BYTES = 2**24


def run_check(binary, models, slots, load, folder, progress, threads=None):
    """Return the finished report. `models` are by the name of their profile."""
    on_gpu = binary.backend != "cpu"
    counts = {f"{count} slot{'s' * (count > 1)}": count for count in slots}
    steps = [(name, step) for name in models for step in [*counts, *[FULL] * on_gpu, REPLAY]]
    with at_most_8_gb(binary.path) if on_gpu else contextlib.nullcontext() as gpu:
        conditions = _conditions(binary, gpu, load, threads)
        report = Report(conditions=conditions, steps=steps).resumed(folder)
        if report.results:
            progress(f"Going on after {len(report.results)} of {len(steps)} steps", 0, None)
        else:
            (folder / "server.log").unlink(missing_ok=True)
        report.save(folder)
        while report.remaining:
            name = report.remaining[0][0]
            settings = load_profile(name).server.changed(threads=threads)
            with _random_weights(folder / WEIGHTS, models[name], progress) as file:
                bench = Bench(
                    binary, gpu, models[name], file, settings, load, folder / "server.log"
                )
                for step in [step for profile, step in report.remaining if profile == name]:
                    progress(f"{name}, {step}", 0, None)
                    report.results.append(result := Result(profile=name, step=step))
                    _take(bench, result, counts.get(step))
                    report.save(folder)
                    said = "; ".join([result.verdict, *result.figures.values(), *result.notes])
                    progress(f"  {said}", 0, None)
    return report


def _take(bench, result, slots):
    try:
        if slots:
            bench.serve(result, slots)
        elif result.step == REPLAY:
            bench.replay(result)
        else:
            bench.fill(result)
    except (ServerDidNotStart, WrongReply) as error:
        result.faults.append(str(error))
    except SetupError as error:  # the driver's refusal to hold memory must not end the check
        result.unchecked = str(error)


@contextlib.contextmanager
def _random_weights(path, model, progress):
    path.unlink(missing_ok=True)  # left by a check that was killed
    needed, free = model.weight_bytes + HEADER_BYTES, shutil.disk_usage(path.parent).free
    if free < needed:
        raise SetupError(
            f"The next model takes {needed / 1e9:.1f} GB, and {path.parent} has {free / 1e9:.1f} "
            "free. Make room, or name another folder with --out."
        )
    try:
        write_random(path, model, progress)
        header, source = read_model_header(path), ModelSource(path=path)
        yield ModelFile(path, "0" * 64, path.stat().st_size, header, source, None)  # never hashed
    finally:
        path.unlink(missing_ok=True)


def _conditions(binary, gpu, load, threads):
    machine = observe_machine()
    conditions = {"GPU": "none used, so nothing about a GPU was checked"}
    if gpu:
        device = gpu.device()
        size = "held down to 8 GB" if gpu.made_smaller else f"{device.total_mib} MiB"
        driver = machine.cards[0].driver if machine.cards else "unknown"
        conditions["GPU"] = f"{device.name}, {size}, driver {driver}"
    variables = [f"{name}={value}" for name, value in ggml_variables().items()]
    server = [binary.package, binary.backend, binary.toolchain, *variables]
    return conditions | {
        "Machine": f"{machine.cpu}, {machine.cores} cores, {machine.system}",
        "Server": ", ".join(filter(None, [*server, threads and f"threads = {threads}"])),
        "Tokens": f"prompts of {load.longest_prompt} with one slot and {load.prompt} with more, "
        f"replies of {load.reply}",
        "Code": _code_digest(),
    }


def _code_digest():
    """Of the code that is checked and the code that checks it."""
    folders = (Path(sealbench_profiles.__file__).parent, Path(__file__).parent)
    files = [file for folder in folders for file in sorted(folder.rglob("*.*"))]
    code = b"".join(file.read_bytes() for file in files if file.suffix in (".py", ".toml"))
    return hashlib.sha256(code).hexdigest()[:12]
