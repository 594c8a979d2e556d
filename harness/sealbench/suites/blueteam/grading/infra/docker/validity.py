"""The flags and mounts that BuildKit refuses. No schema of them is published."""

from collections.abc import Iterator

from sealbench.suites.blueteam.grading.infra.docker.syntax import instructions, mount_of, options_of
from sealbench.suites.blueteam.grading.infra.question import Files
from sealbench.suites.blueteam.grading.infra.schemas import Rejection

_FLAGS = {
    "FROM": {"platform"},
    "COPY": {"from", "chown", "chmod", "link", "exclude", "parents"},
    "ADD": {"chown", "chmod", "link", "exclude", "checksum", "keep-git-dir", "unpack"},
    "RUN": {"mount", "network", "security", "device"},
}
_OF_EVERY_MOUNT = {"type", "id", "source", "target", "env", "readonly", "ro", "readwrite", "rw"}
_MOUNTS = {
    "bind": {"from"},
    "cache": {"from", "sharing", "mode", "uid", "gid"},
    "tmpfs": {"size"},
    "secret": {"required", "mode", "uid", "gid"},
    "ssh": {"required", "mode", "uid", "gid"},
}


def rejections(files: Files) -> Iterator[Rejection]:
    has_begun = False
    for name, value in instructions(files.texts["Dockerfile"]):
        has_begun |= name == "FROM"
        if not has_begun and name != "ARG":
            yield Rejection(f"{name} comes before FROM", "Dockerfile")
        if name in _FLAGS:
            yield from (Rejection(reason, "Dockerfile") for reason in _reasons(name, value))


def _reasons(name: str, value: str) -> Iterator[str]:
    options, rest = options_of(value)
    if name == "FROM" and [word.upper() for word in rest.split()[1::2]] not in ([], ["AS"]):
        yield "FROM takes an image, and perhaps AS and a name"
    for flag, spec in options:
        if flag not in _FLAGS[name]:
            yield f"{name} has no flag --{flag}"
        elif flag == "mount":
            yield from _mount(mount_of(spec))


def _mount(mount: dict[str, str]) -> Iterator[str]:
    kind = mount["type"]
    if kind not in _MOUNTS:
        yield f"a mount has no type {kind}"
    elif unknown := mount.keys() - _OF_EVERY_MOUNT - _MOUNTS[kind]:
        yield f"a {kind} mount has no option {min(unknown)}"
    elif kind == "secret":
        if {"id", "source"} <= mount.keys() or not mount.keys() & {"id", "source", "target"}:
            yield "a secret mount needs an id, and no source beside it"
    elif kind != "ssh" and "target" not in mount:
        yield f"a {kind} mount lacks its target"
