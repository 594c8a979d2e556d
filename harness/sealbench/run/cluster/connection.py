"""The connection to a Ray cluster: who may use it, where a server can go, and calls to actors."""

import logging
import os
import re
import signal
import socket
import threading
from collections.abc import Iterator
from contextlib import chdir, contextmanager, suppress
from dataclasses import dataclass
from types import ModuleType
from typing import Any

from sealbench.base.errors import InputError
from sealbench.base.progress import Notice, OnStatus, Progress
from sealbench.base.storage import Record
from sealbench.base.text import quote

CONNECT_SECONDS = 10
CALLS_AT_ONCE = 128  # a request for each slot, and the checks beside them
USAGE_REPORTS = "RAY_USAGE_STATS_ENABLED"
_HOST_AND_PORT = re.compile(r"(?P<host>[\w.-]{1,253}|\[[0-9a-fA-F:]+\]):(?P<port>\d{1,5})", re.A)


class Lost(Exception):
    """An actor did not answer. Ray starts it again once there is a place for it."""


class Broken(Exception):
    """An actor answered with an error, or cannot be made at all."""


@dataclass(frozen=True)
class Place:
    """Where Ray has put an actor."""

    name: str  # from Ray's random ID of the node, so it may enter a bundle
    host: str


class Actor:
    """An object in a process of its own, somewhere on the cluster."""

    def __init__(self, kind: type, needs: Record) -> None:
        self._ray = _import_ray()
        options = {"num_cpus": 0, "max_restarts": -1, "max_concurrency": CALLS_AT_ONCE, **needs}
        self._handle = self._ray.remote(**options)(kind).remote()

    def call(self, method: str, *arguments: object, seconds: float | None = None) -> Any:
        """Call a method once. Ray never repeats it, so each try reaches the journal."""
        errors = self._ray.exceptions
        try:
            return self._ray.get(getattr(self._handle, method).remote(*arguments), timeout=seconds)
        except errors.RayTaskError as error:
            raise Broken(repr(error.cause)) from error
        except errors.RayError as error:
            if getattr(error, "actor_init_failed", False):
                raise Broken("its node cannot load this release of sealbench") from error
            raise Lost from error

    def kill(self) -> None:
        self._ray.kill(self._handle)


class Cluster:
    """A Ray cluster. It is joined when a model first needs it."""

    def __init__(self, address: str, on_event: OnStatus) -> None:
        """`address` is the head's HOST:PORT, `auto` for this machine's cluster, or `local`."""
        self._head = _HOST_AND_PORT.fullmatch(address)
        if not (address in ("auto", "local") or (self._head and int(self._head["port"]) < 2**16)):
            raise InputError(
                f"--cluster takes the head's HOST:PORT, auto or local, and not {quote(address)}. "
                "Run sealbench on a machine of the cluster. See docs/cluster.md."
            )
        self._address, self._on_event, self._joined = address, on_event, False
        self._ray = _import_ray()

    def join(self) -> None:
        if not self._joined:
            self._on_event(Progress("Joining the cluster"))
            self._connect()
            self._joined = True
            self.check_authenticated()
            self._warn_of_usage_reports()

    def leave(self) -> None:
        if self._joined:
            self._joined = False
            self._ray.shutdown()

    def check_authenticated(self) -> None:
        """Ray refuses a token that a cluster does not ask for, so our mode is the cluster's."""
        machines = {node["NodeManagerAddress"] for node in self._nodes()}
        if len(machines) > 1 and os.environ.get("RAY_AUTH_MODE", "token").lower() != "token":
            raise InputError(
                f"The cluster has {len(machines)} machines and no token authentication, so anyone "
                "who reaches it can run programs there and forge replies. Start every node, and "
                "sealbench, with RAY_AUTH_MODE=token. See docs/cluster.md."
            )

    def start_actors(self, kind: type, most: int | None, on_gpus: bool) -> list[Actor]:
        """Start one on each GPU or, failing those, on each machine that offers a CPU."""
        self.check_authenticated()
        nodes = self._nodes()
        gpus = sum(int(node["Resources"].get("GPU", 0)) for node in nodes) if on_gpus else 0
        machines = sorted({n["NodeManagerAddress"] for n in nodes if n["Resources"].get("CPU")})
        needs: list[Record] = [{"num_gpus": 1}] * gpus
        needs = needs or [{"resources": {f"node:{address}": 1}} for address in machines]
        return [Actor(kind, each) for each in needs[:most]]

    def _nodes(self) -> list[Record]:
        return [node for node in self._ray.nodes() if node["Alive"]]

    def _connect(self) -> None:
        own = {"include_dashboard": False} if self._address == "local" else {}
        try:
            if head := self._head:  # Ray would try for many minutes
                address = head["host"].strip("[]"), int(head["port"])
                socket.create_connection(address, CONNECT_SECONDS).close()
            # Ray has its workers import from the working folder, which may hold anything.
            with _keeping_sigterm(), chdir("/"):
                self._ray.init(
                    self._address, log_to_driver=False, logging_level=logging.CRITICAL, **own
                )
        except self._ray.exceptions.AuthenticationError as error:
            raise InputError(
                f"The cluster at {self._address} and this machine do not share a token. Start "
                "every node with RAY_AUTH_MODE=token and the same ~/.ray/auth_token. "
                "See docs/cluster.md."
            ) from error
        except (OSError, RuntimeError, ValueError) as error:
            raise InputError(
                f"Could not join the Ray cluster at {self._address}: {quote(str(error), 300)}. "
                "Start it with `ray start`, on this machine too. See docs/cluster.md."
            ) from error

    def _warn_of_usage_reports(self) -> None:
        """Only the head sends them, and only whoever starts it can turn them off."""
        if self._address == "local":
            return
        on_head = self._ray.remote(num_cpus=0, resources={"node:__internal_head__": 0.001})
        setting = on_head(lambda: os.environ.get(USAGE_REPORTS)).remote()
        with suppress(self._ray.exceptions.RayError):
            if self._ray.get(setting, timeout=CONNECT_SECONDS) != "0":
                text = "Ray's head may send usage reports. Start it with --disable-usage-stats."
                self._on_event(Notice(text))


def own_place() -> Place:
    """Say, from inside an actor, where it is."""
    context = _import_ray().get_runtime_context()
    gpus = context.get_accelerator_ids().get("GPU", [])
    name = "-".join([context.get_node_id()[:8], *(f"gpu{gpu[-8:]}" for gpu in gpus)])
    return Place(name, f"{socket.gethostname()}, {_import_ray().util.get_node_ip_address()}")


def _import_ray() -> ModuleType:
    # Under `uv run`, Ray would also copy the working folder to every node.
    os.environ.update({USAGE_REPORTS: "0", "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0"})
    try:
        import ray
    except ImportError as error:
        raise InputError(
            "--cluster needs Ray. Install sealbench with its `ray` extra: `make install EXTRA=ray`."
        ) from error
    # Whatever `log_to_driver` says, Ray reports a lost node on stdout, where --json goes.
    ray._private.worker._worker_logs_enabled = False
    module: ModuleType = ray
    return module


@contextmanager
def _keeping_sigterm() -> Iterator[None]:
    """Ray's own handler would end a run without its summary."""
    before = signal.getsignal(signal.SIGTERM)
    try:
        yield
    finally:
        if before is not None and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, before)
