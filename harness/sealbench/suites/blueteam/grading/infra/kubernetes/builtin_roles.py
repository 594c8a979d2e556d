"""The namespaced rights of the ClusterRoles that every cluster has."""

from sealbench.suites.blueteam.grading.infra.kubernetes.objects import Role

_READ = "get list watch"
_WRITE = "create update patch delete deletecollection"
_TO = "rbac.authorization.k8s.io/aggregate-to-"
_WORKLOADS = {
    "": "configmaps persistentvolumeclaims pods replicationcontrollers serviceaccounts services"
    " events",
    "apps": "daemonsets deployments deployments/scale replicasets statefulsets statefulsets/scale",
    "autoscaling": "horizontalpodautoscalers",
    "batch": "cronjobs jobs",
    "networking.k8s.io": "ingresses networkpolicies",
    "policy": "poddisruptionbudgets",
}
_SENSITIVE = "secrets pods/attach pods/exec pods/portforward pods/proxy services/proxy"
_RULES = {
    "view": [
        *((group, resources, _READ) for group, resources in _WORKLOADS.items()),
        ("", "endpoints limitranges namespaces pods/log pods/status resourcequotas", _READ),
    ],
    "edit": [
        *((group, resources, _WRITE) for group, resources in _WORKLOADS.items()),
        ("", _SENSITIVE, f"{_READ} {_WRITE}"),
        ("", "serviceaccounts", "impersonate"),
        ("", "serviceaccounts/token pods/eviction", "create"),
        ("coordination.k8s.io", "leases", f"{_READ} {_WRITE}"),
    ],
    "admin": [("rbac.authorization.k8s.io", "roles rolebindings", f"{_READ} {_WRITE}")],
}


def _role(name: str, into: str | None, rules: list[tuple[str, str, str]]) -> Role:
    gathers = {"clusterRoleSelectors": [{"matchLabels": {_TO + name: "true"}}]}
    return Role.model_validate(
        {
            "apiVersion": "rbac.authorization.k8s.io/v1",
            "kind": "ClusterRole",
            "metadata": {"name": name, "labels": {_TO + into: "true"} if into else {}},
            "aggregationRule": None if rules else gathers,
            "rules": [
                {"apiGroups": [group], "resources": resources.split(), "verbs": verbs.split()}
                for group, resources, verbs in rules
            ],
        }
    )


BUILTIN_ROLES = {
    ("", role.metadata.name): role
    for role in (
        _role("cluster-admin", None, [("*", "*", "*")]),
        _role("admin", None, []),
        _role("edit", "admin", []),
        _role("view", "edit", []),
        *(_role(f"system:aggregate-to-{name}", name, rules) for name, rules in _RULES.items()),
    )
}
