"""The objects that a set of manifests would create."""

from collections.abc import Iterator, Mapping
from typing import Any

from sealbench.suites.blueteam.grading.infra.documents import KubernetesLoader, read_yaml
from sealbench.suites.blueteam.grading.infra.errors import Invalid, Undecidable
from sealbench.suites.blueteam.grading.infra.kubernetes.objects import (
    Binding,
    Metadata,
    NetworkPolicy,
    Pod,
    Role,
    Selector,
)
from sealbench.suites.blueteam.grading.infra.question import Files, Question

_CONTROLLERS = ("Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "Job", "CronJob")
_CLUSTER_WIDE = ("ClusterRole", "ClusterRoleBinding", "Namespace")
# These grant access in ways that are not modelled.
_OPAQUE = ("kustomize.config.k8s.io", "cilium.io", "projectcalico.org", "policy.networking.k8s.io")


def manifests(texts: Mapping[str, str]) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each object, with the path of its file."""
    for path, text in texts.items():
        if path.endswith((".yaml", ".yml", ".json")) and not path.startswith(".github/"):
            for document in read_yaml(path, text, KubernetesLoader):
                fields = document if isinstance(document, dict) else {}
                group = str(fields.get("apiVersion")).partition("/")[0]
                if fields.get("kind") == "List" or group.endswith(_OPAQUE):
                    raise Undecidable(f"a {fields.get('kind')} of {group} is not evaluated")
                if not isinstance(fields.get("kind"), str) or not fields.get("metadata"):
                    raise Invalid(f"{path} holds a document that is no Kubernetes object")
                yield path, document


def name_of(document: dict[str, Any]) -> str:
    """Such as "Service shop/web", or "Namespace shop"."""
    about = Metadata.model_validate(document["metadata"])
    scope = "" if document["kind"] in _CLUSTER_WIDE else f"{about.namespace}/"
    return f"{document['kind']} {scope}{about.name}"


def pod_template(document: dict[str, Any]) -> Any:
    """None unless the object is a workload."""
    if document["kind"] not in _CONTROLLERS:
        return document if document["kind"] == "Pod" else None
    return _controller(document)["template"]


class Cluster:
    def __init__(self, texts: Mapping[str, str]) -> None:
        self.roles: dict[tuple[str, str], Role] = {}  # a ClusterRole's namespace is ""
        self.bindings: list[Binding] = []
        self.policies: list[NetworkPolicy] = []
        self.unmounted_accounts: set[tuple[str, str]] = set()
        self.names: set[str] = set()
        self._namespaces: dict[str, dict[str, str]] = {}
        self._pods: dict[str, Pod] = {}
        self._seen: set[tuple[str, str, str]] = set()
        for path, document in manifests(texts):
            self._add(path, document)

    def pod(self, workload: str) -> Pod:
        if workload not in self._pods:
            raise Invalid(f"no workload {workload} runs")
        return self._pods[workload]

    def namespace_labels(self, name: str) -> dict[str, str]:
        return self._namespaces.get(name, {}) | {"kubernetes.io/metadata.name": name}

    def _add(self, path: str, document: dict[str, Any]) -> None:
        self.names.add(name_of(document))
        kind, about = document["kind"], Metadata.model_validate(document["metadata"])
        namespace = "" if kind in _CLUSTER_WIDE else about.namespace
        identity = ("workload" if kind in (*_CONTROLLERS, "Pod") else kind, namespace, about.name)
        if identity in self._seen:
            raise Undecidable(f"{path} defines the {identity[0]} {about.name} a second time")
        self._seen.add(identity)
        if kind in ("Role", "ClusterRole"):
            self.roles[namespace, about.name] = Role.model_validate(document)
        elif kind in ("RoleBinding", "ClusterRoleBinding"):
            self.bindings.append(Binding.model_validate(document))
        elif kind == "NetworkPolicy":
            self.policies.append(NetworkPolicy.model_validate(document))
        elif kind == "Namespace":
            self._namespaces[about.name] = about.labels
        elif kind == "ServiceAccount" and document.get("automountServiceAccountToken") is False:
            self.unmounted_accounts.add((namespace, about.name))
        elif identity[0] == "workload" and (pod := _pod_of(document)):
            pod.metadata.namespace = namespace
            self._pods[f"{namespace}/{about.name}"] = pod


class HasObject(Question):
    name: str

    def answer(self, files: Files) -> bool:
        return self.name in files.read_as(Cluster).names


def _controller(document: dict[str, Any]) -> Any:
    spec = document["spec"]
    return spec["jobTemplate"]["spec"] if document["kind"] == "CronJob" else spec


def _pod_of(document: dict[str, Any]) -> Pod | None:
    pod = Pod.model_validate(pod_template(document))
    if document["kind"] == "Pod":
        return pod
    if document["spec"].get("replicas") == 0 or document["spec"].get("suspend"):
        return None
    selector = Selector.model_validate(_controller(document).get("selector", {}))
    if not selector.selects(pod.metadata.labels):
        raise Invalid(f"a {document['kind']}'s selector does not match its pods")
    return pod
