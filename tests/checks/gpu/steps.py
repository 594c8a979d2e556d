"""The steps that each model goes through. Each places and serves it as a run would."""

from dataclasses import dataclass
from pathlib import Path

from sealbench_profiles import (
    ModelFile,
    Server,
    ServerBinary,
    ServerDidNotStart,
    Settings,
    available_memory_mib,
    fit,
    gpu_memory_in_use,
    lighter_fit,
    more_memory_advice,
)
from sealbench_profiles._devices import RESERVED_OF_TOTAL_MIB
from tests.checks.gpu.device import FREE_MIB, Gpu
from tests.checks.gpu.models import Model
from tests.checks.gpu.replay import REPLIES, check_replay, written
from tests.checks.gpu.report import Result
from tests.checks.gpu.traffic import WrongReply, reading_speed, writing_speed

ESTIMATE_WITHIN_MIB = 256  # less than the fit keeps free
SLOWEST_WHOLE = 10  # tokens a second; below this, the model is spilling out of the GPU
FULL_AT = 0.9  # a full GPU has this share of the estimate free
MOST_FIXES = 3


@dataclass(frozen=True)
class Load:
    """Tokens to read and to write."""

    longest_prompt: int  # with one slot
    prompt: int
    reply: int


@dataclass(frozen=True)
class Bench:
    binary: ServerBinary
    gpu: Gpu | None
    model: Model
    file: ModelFile
    settings: Settings
    load: Load
    log: Path

    def serve(self, result, slots):
        """Check the placement and the estimate with this many slots, and measure the speed."""
        devices = [self.gpu.device()] if self.gpu else []
        settings = self.settings.changed(slots=slots)
        placed = fit(self.file.header, settings, devices, available_memory_mib())
        result.figures["Placement"] = self._in_words(placed.settings)
        if slots == 1 and devices and devices[0].total_mib >= FREE_MIB:
            self._check_promise(
                result, placed.busy.idle_settings if placed.busy else placed.settings
            )
        if _lacks_memory(result, placed):
            return
        if placed.busy:
            result.figures["Placement"] += f" (other programs hold {placed.busy.held_mib} MiB)"
        before = gpu_memory_in_use() if self.gpu else None
        with self._server(placed.settings) as server:
            server.start()
            logged = server.placement()
            _check_buffers(result, placed, logged)
            read = reading_speed(
                server, self.load.prompt if slots > 1 else self.load.longest_prompt
            )
            written = writing_speed(server, self.load.reply)
            if before and (after := gpu_memory_in_use()):
                _check_driver(result, placed, logged, after[0] - before[0])
        result.figures |= {"Reads": f"{read:.0f}", "Writes": f"{written:.1f}"}
        whole = self._in_words(placed.settings) == "whole"
        result.expect(
            not whole or written >= SLOWEST_WHOLE,
            f"a model that is whole on the GPU wrote only {written:.1f} tokens a second",
        )

    def replay(self, result):
        """Write replies where a run would, and replay them on the CPU."""
        devices = [self.gpu.device()] if self.gpu else []
        settings = self.settings.changed(slots=REPLIES, slot_context=1024, prompt_cache=True)
        placed = fit(self.file.header, settings, devices, available_memory_mib())
        on_cpu = fit(self.file.header, settings, [], available_memory_mib())
        if _lacks_memory(result, placed) or _lacks_memory(result, on_cpu):
            return
        with self._server(placed.settings) as server:
            server.start()
            replies = written(server, 2 * self.load.reply)
        check_replay(result, server, replies)

    def fill(self, result):
        """Have another program take the model's room. It must be noticed, and the fix must serve."""
        devices = [self.gpu.device()]
        placed = fit(self.file.header, self.settings, devices, available_memory_mib())
        if _lacks_memory(result, placed):
            return
        with self.gpu.leaving_free(int(placed.estimate.gpu_mib * FULL_AT)):
            self._check_noticed(result, devices[0])
            # As in a run whose GPU filled up after the fit, the fix is not told what is free.
            for fixes in range(MOST_FIXES + 1):
                if not self._overflows(placed.settings):
                    result.figures |= {"Fixes": str(fixes), "Then": self._in_words(placed.settings)}
                    if not fixes:
                        result.unchecked = "it loaded all the same, as WSL2 lets a model spill"
                    return
                placed = lighter_fit(
                    self.file.header, placed.settings, devices, available_memory_mib()
                )
                if _lacks_memory(result, placed):
                    return
        result.faults.append(f"the model still overflows after {MOST_FIXES} fixes")

    def _check_promise(self, result, settings):
        promised = "every layer, with experts in system memory" if self.model.has_experts else "all"
        result.expect(
            settings.gpu_layers == self.model.layers
            and bool(settings.cpu_expert_layers) == self.model.has_experts,
            f"an idle 8 GB GPU should take {promised}, and the fit is: {self._in_words(settings)}",
        )

    def _check_noticed(self, result, before):
        now = self.gpu.device()
        taken = before.free_mib - now.free_mib
        busy = fit(self.file.header, self.settings, [now], available_memory_mib()).busy
        said = busy.held_mib if busy else 0
        result.figures |= {"MiB taken away": str(taken), "MiB called held": str(said)}
        result.expect(
            busy is not None and said >= taken - ESTIMATE_WITHIN_MIB,
            f"another program took {taken} MiB, and the fit says that {said} are held",
        )

    def _overflows(self, settings):
        with self._server(settings) as server:
            try:
                server.start()
                reading_speed(server, self.load.prompt)
            except (ServerDidNotStart, WrongReply) as error:
                # A run, too, has only this message to go by.
                if "out of memory" in str(error) or "failed to allocate" in str(error):
                    return True
                raise
        return False

    def _server(self, settings):
        return Server(self.binary, self.file, settings, self.log)

    def _in_words(self, settings):
        if not settings.gpu_layers:
            return "CPU"
        layers, experts = settings.gpu_layers, settings.cpu_expert_layers
        parts = [f"{layers} of {self.model.layers} layers"] * (layers < self.model.layers)
        parts += [f"experts of {experts} layers in system memory"] * bool(experts)
        return ", ".join(parts) or "whole"


def _lacks_memory(result: Result, placed):
    if placed.shortage:
        result.unchecked = f"{placed.shortage}. {more_memory_advice()}"
    return bool(placed.shortage)


def _check_buffers(result: Result, placed, logged):
    if logged is None:
        raise WrongReply("the server's log names no buffer")
    result.expect(
        logged.gpu_layers == placed.settings.gpu_layers,
        f"the server put {logged.gpu_layers} layers on the GPU, not {placed.settings.gpu_layers}",
    )
    for memory, estimated, reported in (
        ("GPU", placed.estimate.gpu_mib, logged.gpu_mib),
        ("System", placed.estimate.system_mib, logged.system_mib),
    ):
        result.figures[f"{memory} MiB"] = f"{estimated} / {reported}"
        result.expect(
            abs(estimated - reported) <= ESTIMATE_WITHIN_MIB,
            f"{memory} memory was estimated at {estimated} MiB, and the server logs {reported}",
        )


def _check_driver(result: Result, placed, logged, used):
    """The driver's count also holds the CUDA context and the scratch space that no log shows."""
    result.figures["GPU MiB"] += f" / {used}"
    result.expect(
        used >= logged.gpu_mib - ESTIMATE_WITHIN_MIB,
        f"the driver counts only {used} of the server's {logged.gpu_mib} MiB on the GPU",
    )
    result.expect(
        used <= placed.estimate.gpu_mib + RESERVED_OF_TOTAL_MIB,
        f"the server took {used} MiB, more than the estimate and the fit's reserve together",
    )
