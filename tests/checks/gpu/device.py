"""The GPU under test, made to look like one of 8 GB."""

import contextlib
from dataclasses import dataclass, replace
from pathlib import Path

from sealbench_profiles import SetupError, list_devices
from tests.checks.gpu import cuda

# An RTX 4060, and what a server finds free on it beside the driver's own share.
TOTAL_MIB, FREE_MIB = 8188, 7700
NEAR_MIB = 64
HOLDS = 4  # under WSL2, the first of what is held comes out of the driver's share


@dataclass(frozen=True)
class Gpu:
    server: Path
    made_smaller: bool = False

    def device(self):
        """What sealbench sees now, less the memory that is held to make the GPU smaller."""
        devices = list_devices(self.server)
        if not devices:
            raise SetupError(
                f"The server finds no GPU. To see why, run: {self.server} --list-devices"
            )
        if not self.made_smaller:
            return devices[0]
        return replace(devices[0], total_mib=TOTAL_MIB, driver_mib=TOTAL_MIB - FREE_MIB)

    @contextlib.contextmanager
    def leaving_free(self, mib):
        """Hold the rest. The server says what is free, since its own context takes some too."""
        with cuda.context(), contextlib.ExitStack() as held:
            for _ in range(HOLDS):
                if (excess := self.device().free_mib - mib) <= NEAR_MIB:
                    break
                held.enter_context(cuda.holding(excess))
            else:
                raise SetupError(
                    f"The driver still calls {mib + excess} MiB free after all but {mib} were "
                    "held, so this GPU cannot be filled. Run the check outside a virtual machine."
                )
            yield


@contextlib.contextmanager
def at_most_8_gb(server):
    gpu = Gpu(server)
    if gpu.device().total_mib <= TOTAL_MIB + NEAR_MIB:
        yield gpu
    else:
        with gpu.leaving_free(FREE_MIB):
            yield Gpu(server, made_smaller=True)
