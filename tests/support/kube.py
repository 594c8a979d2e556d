"""A real Kubernetes API server on loopback, with no nodes."""

import json
import secrets
import shutil
import socket
import ssl
import subprocess
import time
from contextlib import ExitStack, contextmanager
from functools import cache
from itertools import chain

import httpx
import pytest
import yaml

RBAC = "rbac.authorization.k8s.io"


def program(name):
    return shutil.which(name) or pytest.skip(f"{name} is not on PATH; conda-forge has it")


def free_ports(count):
    with ExitStack() as stack:
        sockets = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [each.getsockname()[1] for each in sockets]


def documents(files):
    """In JSON, as kubectl sends them."""
    texts = (text for path, text in files.items() if path.endswith(".yaml"))
    found = [each for text in texts for each in yaml.safe_load_all(text) if each]
    return json.loads(json.dumps(found, default=str))


def rules_of(*roles):
    return {json.dumps(rule) for role in roles for rule in role.get("rules") or []}


def as_query(selector):
    """A label selector in the form that a URL takes."""
    forms = {"In": "{} in ({})", "NotIn": "{} notin ({})", "Exists": "{}", "DoesNotExist": "!{}"}
    terms = [f"{key}={value}" for key, value in selector.get("matchLabels", {}).items()]
    for each in selector.get("matchExpressions", []):
        terms.append(forms[each["operator"]].format(each["key"], ",".join(each.get("values", []))))
    return ",".join(terms)


def eventually(holds, tries):
    for _ in range(tries):
        if holds():
            return True
        time.sleep(0.1)
    return False


class ApiServer:
    def __init__(self, client):
        self.client = client
        self.discover = cache(client.get)

    def collection(self, document):
        """None if the server has no such kind."""
        version = document["apiVersion"]
        base = f"/apis/{version}" if "/" in version else f"/api/{version}"
        found = self.discover(base)
        for each in found.json()["resources"] if found.is_success else []:
            if each["kind"] == document["kind"] and "/" not in each["name"]:
                namespace = document["metadata"].get("namespace", "default")
                return f"{base}{f'/namespaces/{namespace}' * each['namespaced']}/{each['name']}"
        return None

    def complaint(self, document):
        if not (path := self.collection(document)):
            return "no such kind"
        reply = self.client.post(
            path, json=document, params={"fieldValidation": "Strict", "dryRun": "All"}
        )
        is_valid = reply.is_success or reply.status_code == httpx.codes.CONFLICT
        return None if is_valid else reply.json()["message"]

    def complaints(self, files):
        return list(filter(None, map(self.complaint, documents(files))))

    @contextmanager
    def with_roles_of(self, files):
        objects = {
            f"{self.collection(each)}/{each['metadata']['name']}": each
            for each in documents(files)
            if RBAC in each["apiVersion"]
        }
        try:
            # Not POST: the aggregating controller may have brought a deleted role back.
            for path, each in objects.items():
                self.client.put(path, json=each).raise_for_status()
            assert eventually(self.roles_are_aggregated, 600)
            yield
        finally:
            for path in objects:
                self.client.delete(path)

    def cluster_roles(self, **params):
        return self.client.get(f"/apis/{RBAC}/v1/clusterroles", params=params).json()["items"]

    def roles_are_aggregated(self):
        """Whether each aggregating role has just the rules of the roles that it selects."""
        for role in self.cluster_roles():
            if selectors := role.get("aggregationRule", {}).get("clusterRoleSelectors"):
                found = [self.cluster_roles(labelSelector=as_query(each)) for each in selectors]
                if rules_of(role) != rules_of(*chain(*found)):
                    return False
        return True

    def allows(self, user, groups, **attributes):
        spec = {"user": user, "groups": groups, "resourceAttributes": attributes}
        path = "/apis/authorization.k8s.io/v1/subjectaccessreviews"
        return self.client.post(path, json={"spec": spec}).json()["status"]["allowed"]


@contextmanager
def api_server(folder):
    etcd, apiserver, manager, openssl = map(
        program, ("etcd", "kube-apiserver", "kube-controller-manager", "openssl")
    )
    store, peer, port = free_ports(3)
    store, peer, url = (
        f"http://127.0.0.1:{store}",
        f"http://127.0.0.1:{peer}",
        f"https://127.0.0.1:{port}",
    )
    token, key, certificate = secrets.token_hex(), folder / "key.pem", folder / "certificate.pem"
    subject = ("-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1")
    request = [openssl, "req", "-x509", "-newkey", "rsa:2048", "-nodes", *subject]
    subprocess.run([*request, "-keyout", key, "-out", certificate], check=True, capture_output=True)
    (folder / "tokens").write_text(f"{token},admin,1,system:masters\n")
    access = {
        "clusters": [{"name": "c", "cluster": {"server": url, "certificate-authority": str(certificate)}}],
        "users": [{"name": "u", "user": {"token": token}}],
        "contexts": [{"name": "x", "context": {"cluster": "c", "user": "u"}}],
        "current-context": "x",
    }  # fmt: skip
    (folder / "kubeconfig").write_text(json.dumps(access))
    with ExitStack() as stack:
        log = stack.enter_context((folder / "log").open("w"))
        processes = []

        def start(command, **flags):
            argv = [command, *(f"--{k.replace('_', '-')}={v}" for k, v in flags.items())]
            processes.append(stack.enter_context(subprocess.Popen(argv, stdout=log, stderr=log)))
            stack.callback(processes[-1].kill)

        def is_ready():
            assert all(each.poll() is None for each in processes), (folder / "log").read_text()
            try:
                return client.get("/readyz").is_success
            except httpx.TransportError:
                return False

        start(
            etcd,
            data_dir=folder / "etcd",
            listen_client_urls=store,
            advertise_client_urls=store,
            listen_peer_urls=peer,
            initial_advertise_peer_urls=peer,
            initial_cluster=f"default={peer}",
        )
        start(
            apiserver,
            etcd_servers=store,
            bind_address="127.0.0.1",
            advertise_address="127.0.0.1",
            endpoint_reconciler_type="none",
            secure_port=port,
            tls_cert_file=certificate,
            tls_private_key_file=key,
            token_auth_file=folder / "tokens",
            authorization_mode="RBAC",
            service_account_issuer=url,
            service_account_key_file=key,
            service_account_signing_key_file=key,
            service_cluster_ip_range="10.96.0.0/16",
            allow_privileged="true",
            disable_admission_plugins="NamespaceLifecycle,ServiceAccount",  # objects stand alone
        )
        client = stack.enter_context(
            httpx.Client(
                base_url=url,
                headers={"Authorization": f"Bearer {token}"},
                verify=ssl.create_default_context(cafile=certificate),
                trust_env=False,
                timeout=60,
            )
        )
        assert eventually(is_ready, 3000), "kube-apiserver did not start"
        start(
            manager,
            kubeconfig=folder / "kubeconfig",
            controllers="clusterrole-aggregation",
            leader_elect="false",
            secure_port=0,
            kube_api_qps=1000,
        )
        yield ApiServer(client)
