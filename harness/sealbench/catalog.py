"""The profiles and stored models that can be run here, and whether each fits this machine."""

from contextlib import suppress
from dataclasses import dataclass, replace

from sealbench_profiles import (
    Device,
    EndpointProfile,
    Profile,
    SetupError,
    StoredModel,
    available_memory_mib,
    file_at_hand,
    fit,
    list_devices,
    load_any_profile,
    model_parts,
    observe_machine,
    pinned_server,
    profile_files,
    read_model_header,
    stored_models,
)

USUAL_BUFFERS_MIB = 1400  # a guess, for use until the header is here


@dataclass(frozen=True)
class Listing:
    name: str
    description: str = ""
    pinned: bool = False  # False: the first download will be the pin, or it is a file on disk
    at_hand: bool = False
    fits: bool | None = None  # None: not known before the download
    lacks_gpu: bool = False  # it is meant for a GPU, and there is none
    detail: str = ""


@dataclass(frozen=True)
class ModelListing:
    """A model of Ollama, LM Studio or the Hugging Face cache."""

    store: str  # which is also its option: ollama, lmstudio or hf
    name: str
    fits: bool  # False too where it cannot be served at all
    detail: str
    path: str | None = None
    bytes: int | None = None
    quantization: str | None = None
    projector: str | None = None

    @property
    def reference(self) -> str:
        """Its name wherever a profile's name goes."""
        return f"{self.store}:{self.name}"


@dataclass(frozen=True)
class ModelListings:
    models: list[ModelListing]
    problems: list[str]  # why a store could not be read


@dataclass(frozen=True)
class _Room:
    devices: list[Device]
    memory_mib: int


def list_profiles() -> list[Listing]:
    room, listings = _room(), []
    for name in profile_files():
        try:
            listings.append(_listing(name, load_any_profile(name), room))
        except SetupError as error:
            listings.append(Listing(name, fits=False, detail=str(error)))
    return listings


def list_models() -> ModelListings:
    models, problems = stored_models()
    room = _room()
    return ModelListings([_model_listing(model, room) for model in models], problems)


def _room() -> _Room:
    gpus = observe_machine().cards
    devices = [Device(gpu.name, gpu.memory_mib or 0, gpu.memory_mib or 0) for gpu in gpus]
    with suppress(SetupError):  # doctor says why there can be no server
        if (server := pinned_server()).path.exists() or server.backend == "cpu":
            devices = list_devices(server.path)
    return _Room(devices, available_memory_mib())


def _model_listing(model: StoredModel, room: _Room) -> ModelListing:
    try:
        profile = model.profile()
        listed, source = _listing(model.name, profile, room), profile.model
        if not (path := file_at_hand(source)):
            raise SetupError("its model file is missing")
        projector = file_at_hand(source.projector) if source.projector else None
        return ModelListing(
            model.store,
            model.name,
            bool(listed.fits),
            listed.detail,
            str(path),
            sum(part.stat().st_size for part in model_parts(path)),
            read_model_header(path).quantization,
            str(projector) if projector else None,
        )
    except (SetupError, OSError) as error:
        return ModelListing(model.store, model.name, False, str(error))


def _listing(name: str, profile: Profile | EndpointProfile, room: _Room) -> Listing:
    if isinstance(profile, EndpointProfile):
        detail = f"{profile.endpoint.model}, on an endpoint"
        return Listing(name, profile.description, at_hand=True, fits=True, detail=detail)
    known = Listing(name, profile.description, pinned=bool(profile.model.sha256))
    known = replace(known, lacks_gpu=profile.for_gpu and not room.devices)
    if placed := _placement(profile, room):
        return replace(known, at_hand=True, fits=placed[0], detail=placed[1])
    if profile.model.path:
        return replace(known, fits=False, detail="its model file is missing")
    if profile.download_mb is None:
        return replace(known, detail="not downloaded yet")
    gpu_mib = sum(device.idle().usable_mib for device in room.devices)
    need = profile.download_mb * 10**6 // 2**20 + USUAL_BUFFERS_MIB
    where = "on the GPU" if need <= gpu_mib else "with system memory" if gpu_mib else "on the CPU"
    fits = need <= gpu_mib + room.memory_mib
    verdict = f"should run {where}" if fits else "is too large for this machine"
    return replace(
        known, fits=fits, detail=f"a {profile.download_mb / 1000:.1f} GB download; {verdict}"
    )


def _placement(profile: Profile, room: _Room) -> tuple[bool, str] | None:
    """Whether the model fits with the GPU to itself, and how. None if its file is not here."""
    if not (path := file_at_hand(profile.model)):
        return None
    header = read_model_header(path)  # no projector, since only the image suites load one
    idle = [device.idle() for device in room.devices]
    placed = fit(header, profile.server, idle, room.memory_mib)
    if placed.problem:
        return False, placed.problem
    on_gpu, in_memory = placed.estimate.gpu_mib, placed.estimate.system_mib
    if not on_gpu:
        return True, f"takes {in_memory} MiB of memory, on the CPU"
    detail = f"takes {on_gpu} MiB of the GPU and {in_memory} MiB of memory"
    if busy := fit(header, profile.server, room.devices, room.memory_mib).busy:
        detail += f", once other programs free the {busy.held_mib} MiB that they hold of the GPU"
    return True, detail
