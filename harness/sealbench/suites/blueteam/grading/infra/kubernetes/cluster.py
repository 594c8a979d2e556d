"""The objects that a set of manifests would create."""

from collections.abc import Mapping
from typing import Any

from sealbench.suites.blueteam.grading.infra.bounds import Undecidable
from sealbench.suites.blueteam.grading.infra.documents import read_yaml
from sealbench.suites.blueteam.grading.infra.kubernetes.objects import (
    Binding,
    Metadata,
    NetworkPolicy,
    Pod,
    Role,
    Selector,
)

_CONTROLLERS = ("Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "Job", "CronJob")
_CLUSTER_WIDE = ("ClusterRole", "ClusterRoleBinding", "Namespace")
# These grant access in ways that are not modelled.
_OPAQUE = ("Kustomization", "List", "CiliumNetworkPolicy", "AdminNetworkPolicy")


class Cluster:
    def __init__(self, texts: Mapping[str, str]) -> None:
        self.roles: dict[tuple[str, str], Role] = {}  # a ClusterRole's namespace is ""
        self.bindings: list[Binding] = []
        self.policies: list[NetworkPolicy] = []
        self.unmounted_accounts: set[tuple[str, str]] = set()
        self._namespaces: dict[str, dict[str, str]] = {}
        self._pods: dict[str, Pod] = {}
        self._seen: set[tuple[str, str, str]] = set()
        for path, text in texts.items():
            if path.endswith((".yaml", ".yml", ".json")) and not path.startswith(".github/"):
                for document in read_yaml(path, text):
                    self._add(path, document)

    def pod(self, workload: str) -> Pod:
        if workload not in self._pods:
            raise Undecidable(f"no workload {workload} runs")
        return self._pods[workload]

    def namespace_labels(self, name: str) -> dict[str, str]:
        return self._namespaces.get(name, {}) | {"kubernetes.io/metadata.name": name}

    def _add(self, path: str, document: Any) -> None:
        if not isinstance(document, dict) or not {"kind", "metadata"} <= document.keys():
            raise Undecidable(f"{path} holds a document that is no Kubernetes object")
        kind, about = document["kind"], Metadata.model_validate(document["metadata"])
        namespace = "" if kind in _CLUSTER_WIDE else about.namespace
        identity = ("workload" if kind in (*_CONTROLLERS, "Pod") else kind, namespace, about.name)
        if identity in self._seen:
            raise Undecidable(f"{path} defines the {identity[0]} {about.name} a second time")
        self._seen.add(identity)
        if kind in _OPAQUE:
            raise Undecidable(f"a {kind} is not evaluated")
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


def _pod_of(document: dict[str, Any]) -> Pod | None:
    if document["kind"] == "Pod":
        return Pod.model_validate(document)
    spec = document["spec"]
    if spec.get("replicas") == 0 or spec.get("suspend"):
        return None
    if document["kind"] == "CronJob":
        spec = spec["jobTemplate"]["spec"]
    pod = Pod.model_validate(spec["template"])
    if not Selector.model_validate(spec.get("selector", {})).selects(pod.metadata.labels):
        raise Undecidable(f"a {document['kind']}'s selector does not match its pods")
    return pod
