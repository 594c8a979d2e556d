"""The profiles that can be run here, and whether each fits this machine."""

from dataclasses import dataclass

from sealbench_profiles import (
    Device,
    Profile,
    SetupError,
    file_at_hand,
    fit,
    list_devices,
    load_profile,
    observe_machine,
    pinned_server,
    profile_files,
    read_model_header,
)


@dataclass(frozen=True)
class Listing:
    name: str
    description: str = ""
    pinned: bool = False  # False: the first download will be the pin, or it is a file on disk
    at_hand: bool = False
    fits: bool | None = None  # None until the file is here, since the answer is in its header
    detail: str = ""


def list_profiles() -> list[Listing]:
    machine, server = observe_machine(), pinned_server().path
    cards = [Device(c.name, c.memory_mib or 0, c.memory_mib or 0) for c in machine.cards]
    devices = list_devices(server) if server.exists() else cards
    listings = []
    for name in profile_files():
        try:
            listings.append(_listing(name, load_profile(name), devices, machine.memory_mib))
        except SetupError as error:
            listings.append(Listing(name, fits=False, detail=str(error)))
    return listings


def _listing(name: str, profile: Profile, devices: list[Device], memory_mib: int) -> Listing:
    pinned, path = bool(profile.model.sha256), file_at_hand(profile.model)
    if path is None:
        detail = "its model file is missing" if profile.model.path else "not downloaded yet"
        return Listing(name, profile.description, pinned, detail=detail)
    placed = fit(read_model_header(path), profile.server, devices, memory_mib)
    need = f"{placed.estimate.gpu_mib} MiB of the card, {placed.estimate.system_mib} MiB of memory"
    return Listing(
        name, profile.description, pinned, True, not placed.problem, placed.problem or need
    )
