"""The profiles that can be run here, and whether each fits this machine."""

from dataclasses import dataclass, replace

from sealbench_profiles import (
    Device,
    EndpointProfile,
    Profile,
    SetupError,
    file_at_hand,
    fit,
    list_devices,
    load_any_profile,
    observe_machine,
    pinned_server,
    profile_files,
    read_model_header,
)

USUAL_BUFFERS_MIB = 1400  # a guess, for use until the header is here


@dataclass(frozen=True)
class Listing:
    name: str
    description: str = ""
    pinned: bool = False  # False: the first download will be the pin, or it is a file on disk
    at_hand: bool = False
    fits: bool | None = None  # None: not known before the download
    lacks_gpu: bool = False  # it is meant for a card, and there is none
    detail: str = ""


def list_profiles() -> list[Listing]:
    machine, server = observe_machine(), pinned_server().path
    cards = [Device(c.name, c.memory_mib or 0, c.memory_mib or 0) for c in machine.cards]
    devices = list_devices(server) if server.exists() else cards
    listings = []
    for name in profile_files():
        try:
            listings.append(_listing(name, load_any_profile(name), devices, machine.memory_mib))
        except SetupError as error:
            listings.append(Listing(name, fits=False, detail=str(error)))
    return listings


def _listing(
    name: str, profile: Profile | EndpointProfile, devices: list[Device], memory_mib: int
) -> Listing:
    if isinstance(profile, EndpointProfile):
        detail = f"{profile.endpoint.model}, on an endpoint"
        return Listing(name, profile.description, at_hand=True, fits=True, detail=detail)
    known = Listing(name, profile.description, pinned=bool(profile.model.sha256))
    known = replace(known, lacks_gpu=profile.for_gpu and not devices)
    card_mib = sum(device.usable_mib for device in devices)
    if path := file_at_hand(profile.model):
        placed = fit(read_model_header(path), profile.server, devices, memory_mib)
        if placed.problem:
            return replace(known, at_hand=True, fits=False, detail=placed.problem)
        on_card, in_memory = placed.estimate.gpu_mib, placed.estimate.system_mib
        detail = f"takes {on_card} MiB of the card and {in_memory} MiB of memory"
        detail = detail if on_card else f"takes {in_memory} MiB of memory, on the CPU"
        return replace(known, at_hand=True, fits=True, detail=detail)
    if profile.model.path:
        return replace(known, fits=False, detail="its model file is missing")
    if profile.download_mb is None:
        return replace(known, detail="not downloaded yet")
    need = profile.download_mb * 10**6 // 2**20 + USUAL_BUFFERS_MIB
    where = "on the card" if need <= card_mib else "with system memory" if devices else "on the CPU"
    fits = need <= card_mib + memory_mib
    verdict = f"should run {where}" if fits else "is too large for this machine"
    return replace(
        known, fits=fits, detail=f"a {profile.download_mb / 1000:.1f} GB download; {verdict}"
    )
