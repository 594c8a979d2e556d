"""The Docker engine, and the verifier image on it. Nothing here pulls a verifier."""

import io
import os
import shutil
import tarfile
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from sealbench.base.errors import SandboxError
from sealbench.verifier.service import FILES

if TYPE_CHECKING:
    from docker import DockerClient

REPOSITORY = "sealbench-verifier"
ANSWER_SECONDS = 20
TOOLKIT_PROGRAMS = ("nvidia-container-runtime-hook", "nvidia-ctk")


@dataclass(frozen=True)
class Engine:
    name: str
    version: str
    has_nvidia_toolkit: bool


class NoEngine(SandboxError):
    def __init__(self, cause: Literal["absent", "stopped", "permission"]) -> None:
        super().__init__(
            {
                "absent": "Docker is not installed. Fix: https://docs.docker.com/engine/install/",
                "stopped": "The Docker engine does not answer. "
                "Fix: sudo systemctl start docker, or correct DOCKER_HOST",
                "permission": "This user may not open the Docker engine's socket. "
                'Fix: sudo usermod -aG docker "$USER", then log in again',
            }[cause]
        )


def connect() -> "DockerClient":
    import docker

    try:
        return docker.from_env(timeout=ANSWER_SECONDS)  # which asks for the engine's version
    except docker.errors.DockerException as error:
        reason: BaseException | None = error
        while reason and not isinstance(reason, PermissionError):
            reason = reason.__context__
        known = os.environ.get("DOCKER_HOST") or shutil.which("docker")
        raise NoEngine("permission" if reason else "stopped" if known else "absent") from error


def describe(client: "DockerClient") -> Engine:
    try:
        release, runtimes = client.version(), client.info().get("Runtimes") or ()
    except OSError as error:
        raise NoEngine("stopped") from error
    podman = any("Podman" in part["Name"] for part in release.get("Components", ()))
    toolkit = "nvidia" in runtimes or any(map(shutil.which, TOOLKIT_PROGRAMS))
    return Engine("Podman" if podman else "Docker", release["Version"], toolkit)


def current_tag() -> str:
    return f"{REPOSITORY}:{version('sealbench')}"


def local_images(client: "DockerClient") -> dict[str, str]:
    """The ID for each tag. Only what this machine's user has named a verifier counts as one."""
    try:
        images = client.api.images(REPOSITORY)
    except OSError as error:
        raise NoEngine("stopped") from error
    return {
        tag: image["Id"]
        for image in images
        for tag in image["RepoTags"] or ()
        if tag.startswith(f"{REPOSITORY}:")
    }


def build_image(client: "DockerClient") -> str:
    from docker.credentials import StoreError
    from docker.errors import DockerException

    base = os.environ.get("BASE_IMAGE")
    try:
        bridged = any(network["Name"] == "bridge" for network in client.api.networks())
        image, _ = client.images.build(
            fileobj=_build_context(),
            custom_context=True,
            dockerfile="Containerfile",
            target="verifier",
            tag=current_tag(),
            buildargs={"BASE_IMAGE": base} if base else {},
            network_mode=os.environ.get("BUILD_NETWORK") or ("default" if bridged else "host"),
            forcerm=True,
        )
    except StoreError as error:  # every build first asks it for the user's registry logins
        raise SandboxError(
            f"The verifier image did not build ({str(error)[:300]}). "
            "Fix: correct credsStore in ~/.docker/config.json, then run sealbench setup"
        ) from error
    except (DockerException, OSError) as error:
        raise SandboxError(
            f"The verifier image did not build ({str(error)[:300]}). "
            "Fix: check the network, then run sealbench setup"
        ) from error
    return str(image.id)


def _build_context() -> io.BytesIO:
    """What the verifier's stages read, laid out as in a checkout."""
    here, context = Path(__file__).parent, io.BytesIO()
    with tarfile.open(fileobj=context, mode="w", dereference=True) as archive:
        archive.add(here / "Containerfile", "Containerfile")
        for name in FILES:
            archive.add(here / name, f"harness/sealbench/verifier/{name}")
    context.seek(0)
    return context
