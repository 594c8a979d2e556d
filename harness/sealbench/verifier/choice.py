"""Which sandbox a run gets: the stack's verifier, else a Docker engine, else bubblewrap."""

import contextlib
import logging
import os
import time
from pathlib import Path

from platformdirs import user_cache_path

from sealbench.base.errors import InputError, SandboxError
from sealbench.verifier import engine
from sealbench.verifier.bubblewrap import Bubblewrap
from sealbench.verifier.compose import ComposeVerifier
from sealbench.verifier.docker_sandbox import DockerSandbox
from sealbench.verifier.sandbox import Sandbox
from sealbench.verifier.service import fingerprint

CHOICES = ("auto", "docker", "bubblewrap")
RETRY_BUILD_SECONDS = 24 * 3600

_log = logging.getLogger(__name__)


def wanted_sandbox() -> str:
    if os.environ.get("SEALBENCH_VERIFIER_CHANNEL"):
        return "stack"
    wanted = os.environ.get("SEALBENCH_SANDBOX", "").strip().lower() or "auto"
    if wanted not in CHOICES:
        raise InputError(f"SEALBENCH_SANDBOX is {wanted!a}. Set it to one of {', '.join(CHOICES)}.")
    return wanted


def open_sandbox(build: bool = True, retry_build: bool = False) -> Sandbox:
    """`retry_build` tries the verifier image again although it failed within the day."""
    wanted = wanted_sandbox()
    if wanted == "stack":
        return ComposeVerifier(Path(os.environ["SEALBENCH_VERIFIER_CHANNEL"]))
    if wanted == "bubblewrap":
        return Bubblewrap()
    if wanted == "docker":
        return open_docker(build)
    try:
        return open_docker(build and (retry_build or not _build_failed_lately()))
    except engine.NoEngine:
        pass
    except SandboxError as error:
        if build:
            _log.warning("Trying bubblewrap, since Docker cannot be the sandbox. %s", error)
    return Bubblewrap()


def open_docker(build: bool = True) -> DockerSandbox:
    """The image of this version of sealbench, built first if it is absent or stale."""
    client = engine.connect()
    image = engine.local_images(client).get(engine.current_tag())
    problem = SandboxError("The verifier image is not built, or is stale. Fix: sealbench setup")
    try:
        if image and (sandbox := DockerSandbox(client, image)).code == fingerprint():
            return sandbox
    except SandboxError as error:
        problem = error
    if not build:
        raise problem
    _log.warning("Building the verifier image (once; a few minutes).")
    note = _failure_note()
    with contextlib.suppress(OSError):
        note.unlink()
    try:
        return DockerSandbox(client, engine.build_image(client))
    except SandboxError:
        with contextlib.suppress(OSError):  # the cache may be read-only
            note.parent.mkdir(parents=True, exist_ok=True)
            note.touch()
        raise


def would_build_image() -> bool:
    wanted = wanted_sandbox()
    if wanted == "docker" or (wanted == "auto" and not _build_failed_lately()):
        with contextlib.suppress(engine.NoEngine):
            return engine.current_tag() not in engine.local_images(engine.connect())
    return False


def with_local_image(sandbox: Sandbox, image: str | None) -> Sandbox:
    """The sandbox on that image, if it is one of this machine's own verifiers."""
    if image and isinstance(sandbox, DockerSandbox) and sandbox.image != image:
        with contextlib.suppress(SandboxError):
            client = engine.connect()
            if image in engine.local_images(client).values():
                return DockerSandbox(client, image)
    return sandbox


def _failure_note() -> Path:
    return user_cache_path("sealbench") / "verifier-image.failed"


def _build_failed_lately() -> bool:
    """A machine that is offline should not wait for the same failure at every command."""
    try:
        return time.time() - _failure_note().stat().st_mtime < RETRY_BUILD_SECONDS
    except OSError:
        return False
