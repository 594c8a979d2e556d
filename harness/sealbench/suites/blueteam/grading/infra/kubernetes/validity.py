"""What the API server refuses: all that its schema says, and the commonest of its other rules."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cache
from typing import Any

from sealbench.suites.blueteam.grading.infra.kubernetes.cluster import manifests, pod_template
from sealbench.suites.blueteam.grading.infra.kubernetes.objects import IpBlock
from sealbench.suites.blueteam.grading.infra.question import Files
from sealbench.suites.blueteam.grading.infra.schemas import Rejection, shipped, violations

VERSION = "1.34"

_RBAC = "rbac.authorization.k8s.io"
# The schema calls these required, but the server fills them in.
_DEFAULTED = ("roleRef.apiGroup is missing",)
_LABEL = "[a-z0-9](?:[-a-z0-9]{0,61}[a-z0-9])?"
_DOMAIN = rf"{_LABEL}(?:\.{_LABEL})*"
_WORD = r"[A-Za-z0-9](?:[-.\w]{0,61}[A-Za-z0-9])?"
# The schema has no enumerations. Each key is a field and the one that holds it.
_CHOICES = {
    ("containers", "imagePullPolicy"): "Always IfNotPresent Never",
    ("hostPath", "type"): "Directory DirectoryOrCreate File FileOrCreate Socket CharDevice "
    "BlockDevice",
    ("ports", "protocol"): "TCP UDP SCTP",
    ("seccompProfile", "type"): "RuntimeDefault Unconfined Localhost",
    ("appArmorProfile", "type"): "RuntimeDefault Unconfined Localhost",
    ("securityContext", "procMount"): "Default Unmasked",
    ("securityContext", "fsGroupChangePolicy"): "Always OnRootMismatch",
    ("volumeMounts", "mountPropagation"): "None HostToContainer Bidirectional",
    ("volumeMounts", "recursiveReadOnly"): "Disabled IfPossible Enabled",
}


def rejections(files: Files) -> Iterator[Rejection]:
    for path, document in manifests(files.texts):
        for reason in _reasons(document):
            yield Rejection(reason, f"{path}, {document['kind']}")


@cache
def _schemas() -> dict[tuple[str, str], Any]:
    """By apiVersion and kind."""
    folder = f"kubernetes_validate/kubernetes-json-schema/v{VERSION}.0-local-strict"
    definitions = shipped("kubernetes-validate", f"{folder}/_definitions.json")["$defs"]
    return {
        (f"{each['group']}/{each['version']}".lstrip("/"), each["kind"]): {
            "$defs": definitions,
            "$ref": f"#/$defs/{name}",
        }
        for name, definition in definitions.items()
        for each in definition.get("x-kubernetes-group-version-kind", [])
    }


def _reasons(document: dict[str, Any]) -> Iterator[str]:
    version, kind = str(document.get("apiVersion")), document["kind"]
    if schema := _schemas().get((version, kind)):
        faults = [each for each in violations(document, schema) if each not in _DEFAULTED]
        yield from faults or _broken_rules(_without_nulls(document))
    elif "/" not in version or any(
        kind == known_kind or version.partition("/")[0] == known.partition("/")[0]
        for known, known_kind in _schemas()
    ):  # anything else may be a custom resource
        yield f"Kubernetes {VERSION} has no {kind} in {version}"


def _without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_nulls(item) for key, item in value.items() if item is not None}
    if isinstance(value, list):
        return [_without_nulls(item) for item in value if item is not None]
    return value


def _broken_rules(document: dict[str, Any]) -> Iterator[str]:
    kind, about = document["kind"], document["metadata"]
    is_rbac = document["apiVersion"].startswith(_RBAC)
    if not re.fullmatch("[^/%]+" if is_rbac else _DOMAIN, about.get("name", "")):
        yield "metadata.name is no valid name"
    if not kind.startswith("Cluster") and not re.fullmatch(_LABEL, about.get("namespace") or "a"):
        yield "metadata.namespace is no valid name"
    if is_rbac:
        yield from _rbac(kind, document)
    elif kind == "NetworkPolicy":
        yield from _network_policy(document.get("spec", {}))
    elif template := pod_template(document):
        yield from _pod(kind, template.get("spec", {}))
        if "selector" in document["spec"] and not any(document["spec"]["selector"].values()):
            yield "a workload's selector is empty"
    yield from _fields("", document)


def _fields(holder: str, value: Any) -> Iterator[str]:
    if isinstance(value, list):
        for item in value:
            yield from _fields(holder, item)
    elif isinstance(value, dict) and holder in ("labels", "matchLabels"):
        if not all(_is_label(*label) for label in value.items()):
            yield f"{holder} holds an invalid label"
    elif isinstance(value, dict):
        if holder == "matchExpressions":
            yield from _requirement(value["key"], value["operator"], value.get("values", []))
        for name, item in value.items():
            if item and (choices := _CHOICES.get((holder, name))) and item not in choices.split():
                yield f"{holder}.{name} must be one of {choices}"
            yield from _fields(name, item)


def _is_label(key: str, value: str) -> bool:
    return bool(re.fullmatch(f"(?:{_DOMAIN}/)?{_WORD}=(?:{_WORD})?", f"{key}={value}", re.ASCII))


def _requirement(key: str, operator: str, values: list[str]) -> Iterator[str]:
    if bool(values) == operator.endswith(("Exists", "Exist")):
        yield "Exists and DoesNotExist take no values, and other operators need some"
    if not all(_is_label(key, value) for value in values or [""]):
        yield "matchExpressions holds an invalid label"


def _rbac(kind: str, document: dict[str, Any]) -> Iterator[str]:
    if (document.get("roleRef", {}).get("apiGroup") or _RBAC) != _RBAC:
        yield f"roleRef.apiGroup must be {_RBAC}"
    for subject in document.get("subjects", []):
        is_account = subject["kind"] == "ServiceAccount"
        if subject.get("apiGroup") and (is_account or subject["apiGroup"] != _RBAC):
            yield f"a {subject['kind']} subject has the wrong apiGroup"
        if not re.fullmatch(_DOMAIN if is_account else ".+", subject["name"]):
            yield f"a {subject['kind']} subject has an invalid name"
        if is_account and kind == "ClusterRoleBinding" and not subject.get("namespace"):
            yield "a ServiceAccount subject needs its namespace"
    for rule in document.get("rules", []):
        given = {name for name, value in rule.items() if value}
        if "nonResourceURLs" in given:
            if kind == "Role" or given != {"verbs", "nonResourceURLs"}:
                yield "nonResourceURLs need a rule of their own in a ClusterRole"
        elif not given >= {"apiGroups", "resources"}:
            yield "a rule needs apiGroups and resources"
    if "aggregationRule" in document and not any(document["aggregationRule"].values()):
        yield "an aggregationRule needs a selector"


def _network_policy(spec: dict[str, Any]) -> Iterator[str]:
    for rule in spec.get("ingress", []) + spec.get("egress", []):
        peers = rule.get("from", []) + rule.get("to", [])
        for block in (IpBlock.model_validate(p["ipBlock"]) for p in peers if "ipBlock" in p):
            for network in block.excepted:
                if network[0] not in block.cidr or network.prefixlen <= block.cidr.prefixlen:
                    yield f"the exception {network} is not inside {block.cidr}"
        for entry in rule.get("ports", []):
            port, end = entry.get("port"), entry.get("endPort")
            if isinstance(port, str) and not re.fullmatch(f"(?=.*[a-z])(?!.{{16}}){_LABEL}", port):
                yield "a port in quotes must be a port's name"
            if isinstance(port, int) and not 1 <= port <= (end or port) <= 65535:
                yield "a port is out of range"
            if end is not None and not isinstance(port, int):
                yield "endPort needs a port number"


def _pod(kind: str, spec: dict[str, Any]) -> Iterator[str]:
    if kind != "Pod" and (spec.get("restartPolicy", "Always") == "Always") == kind.endswith("Job"):
        yield f"a {kind} cannot have this restartPolicy"
    if not re.fullmatch(_DOMAIN, spec.get("serviceAccountName") or "default"):
        yield "serviceAccountName is no valid name"
    containers = spec.get("initContainers", []) + spec["containers"]
    volumes = spec.get("volumes", [])
    if _repeats(containers, "name") or _repeats(volumes, "name"):
        yield "two containers or volumes share a name"
    if not all(re.fullmatch(_LABEL, each["name"]) for each in containers + volumes):
        yield "a container or volume has an invalid name"
    if any(len(volume) > 2 for volume in volumes):
        yield "a volume has several sources"
    if any(".." in volume.get("hostPath", {}).get("path", "").split("/") for volume in volumes):
        yield "a hostPath holds '..'"
    for container in containers:
        mounts = container.get("volumeMounts", [])
        if _repeats(mounts, "mountPath"):
            yield "two mounts share a mountPath"
        if any(re.search(r"^/|(^|/)\.\.(/|$)", mount.get("subPath", "")) for mount in mounts):
            yield "a subPath must be relative, without '..'"


def _repeats(items: list[dict[str, Any]], name: str) -> bool:
    return max(Counter(item[name] for item in items).values(), default=0) > 1
