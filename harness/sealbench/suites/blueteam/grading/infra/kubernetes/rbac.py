"""May this subject do that?"""

from collections.abc import Iterator

from sealbench.suites.blueteam.grading.infra.bounds import spend
from sealbench.suites.blueteam.grading.infra.errors import Invalid, Undecidable
from sealbench.suites.blueteam.grading.infra.kubernetes.builtin_roles import BUILTIN_ROLES
from sealbench.suites.blueteam.grading.infra.kubernetes.cluster import Cluster
from sealbench.suites.blueteam.grading.infra.kubernetes.objects import Binding, Rule
from sealbench.suites.blueteam.grading.infra.question import Files, Question

Identity = tuple[str, str]  # a subject's kind and name


class Rbac(Question):
    who: str  # user:NAME, group:NAME, serviceaccount:NAMESPACE/NAME or workload:NAMESPACE/NAME
    verb: str
    resource: str  # as for kubectl: pods, pods/exec, deployments.apps
    namespace: str = ""  # none asks for the whole cluster
    name: str = ""

    def answer(self, files: Files) -> bool:
        cluster = files.read_as(Cluster)
        identities = _identities(self.who, cluster)
        return any(
            self._is_granted_by(rule)
            for binding in cluster.bindings
            if _scope(binding) in ("", self.namespace) and identities & _subjects(binding)
            for rule in _rules(binding, cluster)
        )

    def _is_granted_by(self, rule: Rule) -> bool:
        spend()
        qualified, slash, subresource = self.resource.partition("/")
        plural, _, group = qualified.partition(".")
        spellings = {"*", plural + slash + subresource} | ({f"*/{subresource}"} if slash else set())
        return bool(
            rule.verbs & {"*", self.verb}
            and rule.api_groups & {"*", group}
            and rule.resources & spellings
            and (not rule.resource_names or self.name in rule.resource_names)
        )


def _identities(who: str, cluster: Cluster) -> set[Identity]:
    sort, _, name = who.partition(":")
    signed_in = {("Group", "system:authenticated")}
    if sort in ("user", "group"):
        return signed_in | {(sort.title(), name)}
    namespace, _, account = name.partition("/")
    if sort == "workload":
        spec = cluster.pod(name).spec
        account, mounted = spec.service_account_name, spec.automount_service_account_token
        if mounted is None:
            mounted = (namespace, account) not in cluster.unmounted_accounts
        sources = [source for v in spec.volumes for source in v.projected.get("sources", [])]
        if not mounted and not any("serviceAccountToken" in source for source in sources):
            return set()
    elif sort != "serviceaccount":
        raise Invalid(f"{who} must start with user:, group:, serviceaccount: or workload:")
    return signed_in | {
        ("User", f"system:serviceaccount:{namespace}:{account}"),
        ("Group", "system:serviceaccounts"),
        ("Group", f"system:serviceaccounts:{namespace}"),
    }


def _scope(binding: Binding) -> str:
    return binding.metadata.namespace if binding.kind == "RoleBinding" else ""


def _subjects(binding: Binding) -> set[Identity]:
    spend(1 + len(binding.subjects))
    return {
        ("User", f"system:serviceaccount:{subject.namespace or _scope(binding)}:{subject.name}")
        if subject.kind == "ServiceAccount"
        else (subject.kind, subject.name)
        for subject in binding.subjects
    }


def _rules(binding: Binding, cluster: Cluster) -> Iterator[Rule]:
    reference, roles = binding.role_ref, BUILTIN_ROLES | cluster.roles
    spend(len(roles) // 10)
    if reference.kind == "Role" and not _scope(binding):
        raise Invalid("a ClusterRoleBinding cannot refer to a Role")
    first = (_scope(binding) if reference.kind == "Role" else "", reference.name)
    if first not in roles and reference.name.startswith("system:"):
        raise Undecidable(f"the rules of {reference.name} are not known")
    reached = [first] if first in roles else []
    for key in reached:
        aggregation = roles[key].aggregation_rule
        if not aggregation:  # the controller overwrites an aggregated role's own rules
            yield from roles[key].rules
            continue
        for other, role in roles.items():
            spend(len(reached))
            selectors = aggregation.cluster_role_selectors
            gathered = not other[0] and any(s.selects(role.metadata.labels) for s in selectors)
            if gathered and other not in reached:
                reached.append(other)
