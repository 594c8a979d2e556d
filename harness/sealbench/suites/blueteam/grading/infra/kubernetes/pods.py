"""What does this container really run as, and what of the node can it reach?"""

import posixpath
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Literal

from sealbench.suites.blueteam.grading.infra.bounds import spend
from sealbench.suites.blueteam.grading.infra.errors import Invalid
from sealbench.suites.blueteam.grading.infra.kubernetes.cluster import Cluster
from sealbench.suites.blueteam.grading.infra.kubernetes.objects import Container, Mount, PodSpec
from sealbench.suites.blueteam.grading.infra.question import Files, Question

_DEFAULT_CAPABILITIES = {
    *("AUDIT_WRITE", "CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "MKNOD"),
    *("NET_BIND_SERVICE", "NET_RAW", "SETFCAP", "SETGID", "SETPCAP", "SETUID", "SYS_CHROOT"),
}


class PodTrait(Question):
    """Whether any container of the workload, or the one named, has the trait."""

    workload: str
    container: str = ""
    trait: Literal[
        "image",
        "root",
        "user",
        "group",
        "privileged",
        "escalation",
        "capability",
        "host-namespace",
        "mount",
        "host-path",
        "writable-host-path",
    ]
    value: str = ""  # the image, id, capability or path
    seen_at: str = ""  # where the container must find a host path
    image_user: int = 0

    def answer(self, files: Files) -> bool:
        pod = files.read_as(Cluster).pod(self.workload).spec
        every = pod.init_containers + pod.containers
        spend(len(pod.volumes) + sum(1 + 5 * len(each.volume_mounts) for each in every))
        chosen = [each for each in every if self.container in ("", each.name)]
        return any([self._has(container, pod) for container in chosen])  # noqa: C419 (all must start)

    def _has(self, container: Container, pod: PodSpec) -> bool:
        context = container.security_context
        if context.privileged and not context.allow_privilege_escalation:
            raise Invalid(f"{container.name} is privileged yet forbids escalation")
        match self.trait:
            case "image":
                return container.image.partition("@")[0] == self.value
            case "root":
                return self._user(container, pod) == 0
            case "user":
                return str(self._user(container, pod)) == self.value
            case "group":
                return self.value in map(str, _groups(container, pod))
            case "privileged":
                return context.privileged
            case "escalation":
                return context.allow_privilege_escalation or _can(container, "SYS_ADMIN")
            case "capability":
                return _can(container, self.value)
            case "host-namespace":
                return pod.host_network or pod.host_pid or pod.host_ipc
            case "mount":
                return any(
                    _path(m.mount_path) == _path(self.value) for m in container.volume_mounts
                )
        mounts = list(self._host_mounts(container, pod))
        if self.trait == "writable-host-path":
            return any(not mount.read_only for mount in mounts)
        return bool(mounts)

    def _user(self, container: Container, pod: PodSpec) -> int:
        contexts = (container.security_context, pod.security_context)
        user = next((c.run_as_user for c in contexts if c.run_as_user is not None), self.image_user)
        guard = next((c.run_as_non_root for c in contexts if c.run_as_non_root is not None), False)
        if guard and user == 0:
            raise Invalid(f"{container.name} would not start: it is root under runAsNonRoot")
        return user

    def _host_mounts(self, container: Container, pod: PodSpec) -> Iterator[Mount]:
        wanted = _path(self.value)
        on_host = {volume.name: volume.host_path.path for volume in pod.volumes if volume.host_path}
        for mount in container.volume_mounts:
            if mount.name in on_host:
                source = _path(f"{on_host[mount.name]}/{mount.sub_path}")
                if wanted.is_relative_to(source):
                    inside = _path(mount.mount_path) / wanted.relative_to(source)
                    if not self.seen_at or inside == _path(self.seen_at):
                        yield mount


def _groups(container: Container, pod: PodSpec) -> list[int | None]:
    """Without runAsGroup, a uid that the image does not know has the group 0."""
    shared = pod.security_context
    chosen = (container.security_context.run_as_group, shared.run_as_group, 0)
    primary = next(group for group in chosen if group is not None)
    spend(len(shared.supplemental_groups))
    return [primary, shared.fs_group, *shared.supplemental_groups]


def _can(container: Container, capability: str) -> bool:
    context = container.security_context
    spend(len(context.capabilities.add) + len(context.capabilities.drop))
    added, dropped = (
        {name.upper().removeprefix("CAP_") for name in names}
        for names in (context.capabilities.add, context.capabilities.drop)
    )
    by_default = "ALL" not in dropped and ("ALL" in added or capability in _DEFAULT_CAPABILITIES)
    return context.privileged or (capability not in dropped and (capability in added or by_default))


def _path(text: str) -> PurePosixPath:
    spend(len(text) // 50)
    path = PurePosixPath(posixpath.normpath("/" + text.lstrip("/")))
    linked = path.is_relative_to("/var/run")  # a link to /run on every current distribution
    return "/" / path.relative_to("/var") if linked else path
