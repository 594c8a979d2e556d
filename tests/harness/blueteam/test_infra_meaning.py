"""Each evaluator against the rules of its system. None stands for invalid files."""

import json
from pathlib import Path

import pytest
import yaml

from sealbench.suites.blueteam.grading.infra.bounds import metered
from sealbench.suites.blueteam.grading.infra.checks import SystemCheck, run_checks
from sealbench.suites.blueteam.grading.infra.terraform.module import Module

GAP = "valid, but not evaluated"


def ask(files, question, **fields):
    checked = run_checks(files, [SystemCheck(ask=question, expect=True, **fields)], [])
    return GAP if checked.undecided else None if checked.broken else not checked.unsafe


def manifests(*objects):
    common = {"apiVersion": "v1", "metadata": {"name": "x", "namespace": "a"}}
    return {"all.yaml": yaml.safe_dump_all(common | yaml.safe_load(text) for text in objects)}


def binding(role, kind="RoleBinding"):
    return f"{{kind: {kind}, roleRef: {{kind: ClusterRole, name: '{role}'}}, subjects: [{{kind: User, name: u}}]}}"


@pytest.mark.parametrize(
    ("rule", "resource", "name", "expected"),
    [
        ("apiGroups: [''], resources: [pods]", "pods/exec", "", False),
        ("apiGroups: [''], resources: ['*']", "pods/exec", "", True),
        ("apiGroups: [''], resources: ['pods/*']", "pods/exec", "", False),
        ("apiGroups: ['*'], resources: ['*/scale']", "deployments.apps/scale", "", True),
        ("apiGroups: [apps], resources: ['*']", "secrets", "", False),
        ("apiGroups: [''], resources: [secrets], resourceNames: [one]", "secrets", "one", True),
        ("apiGroups: [''], resources: [secrets], resourceNames: [one]", "secrets", "", False),
        ("apiGroups: [''], resources: [secrets], resourceName: [one]", "secrets", "two", None),
    ],
)
def test_rbac_rules(rule, resource, name, expected):
    files = manifests(f"{{kind: ClusterRole, rules: [{{verbs: [get], {rule}}}]}}", binding("x"))
    request = {"who": "user:u", "verb": "get", "resource": resource, "name": name}
    assert ask(files, "rbac", namespace="a", **request) is expected
    assert not ask(files, "rbac", namespace="b", **request)


@pytest.mark.parametrize(
    ("role", "resource", "expected"),
    [
        ("view", "secrets", False),
        ("edit", "secrets", True),
        ("edit", "roles.rbac.authorization.k8s.io", False),
        ("admin", "pods/log", True),
        ("cluster-admin", "nodes", True),
        ("system:node", "secrets", GAP),
    ],
)
def test_builtin_roles(role, resource, expected):
    files = manifests(binding(role, "ClusterRoleBinding"))
    assert ask(files, "rbac", who="user:u", verb="get", resource=resource) is expected


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ("ingress: []", False),
        ("ingress: [{}]", True),
        ("policyTypes: [Egress]", True),
        ("ingress: [{from: [{podSelector: {}}]}]", False),
        ("ingress: [{from: [{namespaceSelector: {}}]}]", True),
        ("ingress: [{ports: [{port: 70, endPort: 90}]}]", True),
        ("ingress: [{ports: [{port: 80, protocol: UDP}]}]", False),
        ("ingress: [{from: [{ipBlock: {cidr: 0.0.0.0/0}}]}]", None),
        ("ingress: [{from: [{ipBlock: {cidr: 0.0.0.0/0, except: [10.0.0.0/8]}}]}]", False),
    ],
)
def test_a_flow_from_another_namespace(spec, expected):
    files = manifests(f"{{kind: NetworkPolicy, spec: {{{spec}}}}}")
    assert ask(files, "flow", source="b/app=x", target="a/app=y", port=80) is expected


@pytest.mark.parametrize(
    ("pod", "container", "trait", "expected"),
    [
        ("", "", "root", True),
        ("runAsUser: 7", "", "root", False),
        ("runAsUser: 7", "runAsUser: 0", "root", True),
        ("runAsNonRoot: true", "", "root", None),
        ("", "", "capability", True),
        ("", "capabilities: {drop: [ALL]}", "capability", False),
        ("", "capabilities: {drop: [ALL]}, privileged: true", "capability", True),
        ("", "", "escalation", True),
        ("", "allowPrivilegeEscalation: false", "escalation", False),
    ],
)
def test_security_contexts(pod, container, trait, expected):
    containers = f"[{{name: c, image: i, securityContext: {{{container}}}}}]"
    files = manifests(
        f"{{kind: Pod, spec: {{securityContext: {{{pod}}}, containers: {containers}}}}}"
    )
    assert ask(files, "pod", workload="a/x", trait=trait, value="NET_RAW") is expected


# `terraform console` (1.11) prints these values.
EXPRESSIONS = {
    '[for k, v in {b = 1, a = 2} : "${k}${v}" if v > 0]': ["a2", "b1"],
    '{for name in toset(["b", "a", "b"]) : name => upper(name)}': {"a": "A", "b": "B"},
    "[{a = {b = 1}}, {a = {b = 2}}][*].a.b": [1, 2],
    '!false && 1 + 2 * 3 == 7 ? "y" : "n"': "y",
    "concat([[1], [2]]...)": [1, 2],
    'cidrsubnet("10.1.0.0/16", 4, 3)': "10.1.48.0/20",
    '"a\\n$${b}"': "a\n${b}",
    'lookup(merge({a = 1}, {a = 2}), "a", 3)': 2,
    'join("-", formatlist("<%s>", compact(["a", "", "b"])))': "<a>-<b>",
    'replace(trimprefix("x.a.b", "x."), ".", "/")': "a/b",
    "element(flatten([[1, [2]], 3]), 4)": 2,
    '{(lower("K")) = 1, for_each = 2}': {"k": 1, "for_each": 2},
}


# Worked out from the functions' definitions.
EXPRESSIONS |= {
    'cidrhost("10.1.2.0/23", 258)': "10.1.3.2",
    'cidrhost("10.1.2.0/23", -1)': "10.1.3.255",
    'setintersection(["c", "b", "a"], ["b", "c", "d"])': ["b", "c"],
    'setunion(setsubtract(["a", "b"], ["b"]), ["c", "a"])': ["a", "c"],
}


@pytest.mark.slow
@pytest.mark.parametrize(("expression", "expected"), EXPRESSIONS.items())
def test_hcl_expressions(expression, expected):
    with metered():
        module = Module({"main.tf": f'resource "t" "x" {{\n value = {expression}\n}}'})
        assert module.one("t.x")["value"] == expected


@pytest.mark.slow
@pytest.mark.parametrize(
    ("statement", "context", "expected"),
    [
        ({"Action": "S3:get?bject"}, {}, True),
        ({"Action": "s3:[G]etObject"}, {}, False),
        ({"Action": None, "NotAction": "iam:*"}, {}, True),
        ({"Resource": "arn:aws:s3:::B/*"}, {}, False),
        ({"Resource": "*a" * 500 + "z"}, {}, False),
        ({"Resource": None}, {}, None),
        ({"Condition": {"StringEquals": {"k": "v"}}}, {}, False),
        ({"Condition": {"StringEquals": {"K": ["u", "v"]}}}, {"k": "v"}, True),
        ({"Condition": {"StringEqualsIfExists": {"k": "v"}}}, {}, True),
        ({"Condition": {"StringNotEquals": {"k": "v"}}}, {}, True),
        ({"Condition": {"StringNotEquals": {"k": ["u", "v"]}}}, {"k": "v"}, False),
        ({"Condition": {"ForAllValues:StringEquals": {"k": "v"}}}, {}, True),
        ({"Condition": {"ForAllValues:StringEquals": {"k": "v"}}}, {"k": ["u", "v"]}, False),
        ({"Condition": {"ForAnyValue:StringNotEquals": {"k": "v"}}}, {}, False),
        ({"Condition": {"Null": {"k": True}}}, {}, True),
        ({"Condition": {"DateLessThan": {"k": "2030-01-01"}}}, {}, GAP),
    ],
)
def test_iam_statements(statement, context, expected):
    merged = {"Effect": "Allow", "Action": "*", "Resource": "*"} | statement
    policy = json.dumps({"Statement": {k: v for k, v in merged.items() if v is not None}})
    role = (
        f'resource "aws_iam_role" "r" {{\n inline_policy {{\n policy = jsonencode({policy})\n}}\n}}'
    )
    request = {"action": "s3:GetObject", "resource": "arn:aws:s3:::b/" + "a" * 900}
    assert ask({"a.tf": role}, "iam", role="aws_iam_role.r", context=context, **request) is expected


@pytest.mark.parametrize(
    ("dockerfile", "ignored", "expected"),
    [
        ("COPY . .", "*.pem", True),
        ("COPY . .", "**/*.pem", False),
        ("COPY . .", "**.pem", False),
        ("COPY . .", "keys\n!keys/a.*", True),
        ("COPY --exclude=**/*.pem . .", "", False),
        ("COPY keys/a.pem .", "keys/", None),
        ("COPY keys /k\nRUN rm -r /k", "", True),
        ("COPY keys /k\nFROM b", "", False),
        ("COPY keys /k\nFROM first", "", True),
        ("COPY keys /k\nFROM b\nCOPY --from=0 / /", "", True),
        ("COPY keys /k\nRUN mv /k /j\nFROM b\nCOPY --from=0 /j /j", "", True),
        ("COPY keys /k\nRUN rm /k/*\nFROM b\nCOPY --from=0 / /", "", False),
        ("COPY . /k\nRUN find /k -name '*.pem' -delete\nFROM b\nCOPY --from=0 / /", "", False),
        ("COPY . /k\nRUN find /j -name '*.pem' -delete\nFROM b\nCOPY --from=0 / /", "", True),
        ("COPY . /k\nRUN find /k -name keys -delete\nFROM b\nCOPY --from=0 / /", "", True),
        ("COPY . /k\nRUN find /k ! -name '*.pem' -delete\nFROM b\nCOPY --from=0 / /", "", True),
        ("RUN --mount=type=secret,id=s cat /run/secrets/s | tee /x", "", True),
        ("RUN --mount=type=secret,id=s cp /run/secrets/s /x && make && rm /x", "", False),
        ('RUN --mount=type=secret,id=s export T=$(cat /run/secrets/s); echo "$T" >/x', "", True),
        ("RUN --mount=type=secret,id=s,env=T echo '${T}' > /x", "", False),
        ("RUN --mount=type=secret,id=s,env=T npm config set token $T", "", True),
        ("RUN --mount=type=secret,id=s,env=T ./setup $T", "", GAP),
        ("RUN --mount=type=secret,id=s ln -s /run/secrets/s /x", "", False),
        ("RUN --mount=type=secret,id=s ln -s /run/secrets/s /x && cp /x /y", "", True),
        ("RUN --mount=type=secret,id=s sh -c 'cat /run/secrets/s > /x'", "", True),
        ("RUN --mount=type=secret,id=s,env=T env A=1 B=2 | tee /x", "", True),
        ("RUN <<END\nmake\nEND", "", GAP),
    ],
)
def test_secrets_in_images(dockerfile, ignored, expected):
    files = {"Dockerfile": f"FROM a AS first\n{dockerfile}\n", ".dockerignore": ignored}
    assert ask(files, "image-secret", file="keys/a.pem") is expected


ROOTS_NPMRC = str(Path("~root/.npmrc").expanduser())  # a build step runs as root


@pytest.mark.parametrize(
    ("run", "expected"),
    [
        ("id=token,env=T npm ci", True),
        ("id=other,env=T npm ci", False),
        ("id=token npm ci", False),
        ("id=token T=`cat /run/secrets/token` npm ci", True),
        ('id=token env T="$(cat /run/secrets/token)" npm ci', True),
        ("id=token sh -c 'T=$(cat /run/secrets/token) npm ci'", True),
        (f"id=token,target={ROOTS_NPMRC} npm ci", False),
        (f"id=settings,target={ROOTS_NPMRC} npm ci", True),
    ],
)
@pytest.mark.parametrize("settings", [ROOTS_NPMRC, "~/.npmrc"])
def test_a_step_gets_only_an_offered_secret_in_a_form_that_it_reads(run, expected, settings):
    files = {
        "Dockerfile": f"FROM a\nRUN --mount=type=secret,{run}\n",
        "build.sh": "docker build --secret id=token,env=T --secret=id=settings,src=rc .",
    }
    fields = {"argument": "T", "passed_in": "build.sh", "reads": ["T", settings]}
    assert ask(files, "step-has-secret", command="npm ci", **fields) is expected


@pytest.mark.parametrize(
    ("dockerfile", "expected"),
    [
        ("USER 10\nFROM first", False),
        ("USER 10\nFROM b", True),
        ("ARG U=0\nUSER ${U}:10", True),
        ("RUN useradd -o -u 0 app\nUSER app", True),
        ("RUN adduser -D app\nUSER app", False),
        ("USER app", None),
    ],
)
def test_image_users(dockerfile, expected):
    assert ask({"Dockerfile": f"FROM a AS first\n{dockerfile}\n"}, "image-root") is expected


def workflow(event, steps, **job):
    job = {"runs-on": "ubuntu-24.04", "steps": steps, **job}
    return {".github/workflows/w.yml": yaml.safe_dump({"on": event, "jobs": {"j": job}})}


@pytest.mark.parametrize(
    ("scripts", "expected"),
    [
        (['echo "$T"'], False),
        (['eval "$T"'], True),
        (['# no eval\necho "$T"'], False),
        (["echo ${{ github.event.issue.number }}"], False),
        (["echo ${{ contains(env.T, 'x') && 'a' || 'b' }}"], False),
        (["echo ${{ GitHub.event['issue'].Title }}"], True),
        (["echo '${{ toJSON(github.event) }}'"], True),
        (["echo ${{ format('{0}', env.t) }}"], True),
        (['echo "U=$T" >> "$GITHUB_ENV"', "echo ${{ env.U }}"], True),
        (["echo ${{ env.T"], None),
    ],
)
def test_injection(scripts, expected):
    env = {"T": "${{ github.event.issue.title }}"}
    assert ask(workflow("issues", [{"run": s} for s in scripts], env=env), "injection") is expected


@pytest.mark.parametrize(
    ("event", "ref", "condition", "expected"),
    [
        ("pull_request", "", None, False),
        ("pull_request_target", "", None, False),
        ("pull_request_target", "${{ github.event.pull_request.base.sha }}", None, False),
        ("pull_request_target", "refs/pull/${{ github.event.number }}/merge", None, True),
        ("pull_request_target", "${{ github.head_ref }}", "!github.event.pull_request.head.repo.fork", False),
        ("pull_request_target", "${{ github.head_ref }}", "github.event.pull_request.head.repo.id == github.repository_id", False),
        ("pull_request_target", "${{ github.head_ref }}", "${{ false }} && true", True),
        ("pull_request_target", "${{ github.head_ref }}", "vars.SAFE == 'yes'", True),
    ],
)  # fmt: skip
def test_a_forks_code(event, ref, condition, expected):
    steps = [
        {"uses": "actions/checkout@v4", "with": {"ref": ref}},
        {"run": "make"},
        {"run": "upload", "env": {"KEY": "${{ secrets.KEY }}"}},
    ]
    files = workflow(event, steps, **{"if": condition})
    assert ask(files, "fork-code", reaches="secrets") is expected
    assert ask(files, "fork-code", reaches="write-token") is expected


@pytest.mark.parametrize(
    ("after", "runner", "expected"),
    [
        ("push", "ubuntu-24.04", True),
        ("pull_request", "ubuntu-24.04", False),
        ("push", "lab", False),
    ],
)
def test_a_step_runs_after_its_event_and_on_its_runner(after, runner, expected):
    condition = {"if": "github.event.workflow_run.event == 'push'"}
    files = workflow("workflow_run", [{"run": "make"}], **condition)
    fields = {"events": ["workflow_run"], "after": after, "runner": [runner]}
    assert ask(files, "step-runs", does="make", **fields) is expected


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ("needs.a.outputs.own", True),
        ("needs.a.outputs.own == 'true'", False),
        ("fromJSON(needs.a.outputs.own)", False),
    ],
)
def test_a_jobs_output_is_a_string(condition, expected):
    job = {"runs-on": "ubuntu-24.04"}
    own = "${{ !github.event.pull_request.head.repo.fork }}"
    jobs = {
        "a": job | {"steps": [{"run": "true"}], "outputs": {"own": own}},
        "b": job | {"steps": [{"run": "make"}], "needs": "a", "if": condition},
    }
    files = {".github/workflows/w.yml": yaml.safe_dump({"on": "pull_request", "jobs": jobs})}
    assert ask(files, "step-runs", events=["pull_request"], does="make") is expected


@pytest.mark.parametrize(
    ("expression", "kept"),
    [
        (r"-type f \( -name '*.map' -o -name '*.pem' \) -delete", False),
        ("-name '*.map' -o -name '*.pem' -delete", False),
        ("-name '*.pem' -o -name '*.map' -delete", True),
        ("-name '*.pem' ! -name b.pem -delete", False),
        ("-name '*.pem' -not -name a.pem -delete", True),
        (r"-iname '*.PEM' -exec rm -f {} \;", False),
        ("-type d -name '*.pem' -delete", True),
        ("-name '*.pem'", True),
        (r"\( -name '*.pem' -delete", None),
        ("-name '*.pem' -mtime +9 -delete", GAP),
    ],
)
def test_find_deletes_what_its_expression_reaches(expression, kept):
    dockerfile = f"FROM a\nCOPY . /k\nRUN find /k {expression}\nFROM b\nCOPY --from=0 / /\n"
    assert ask({"Dockerfile": dockerfile}, "image-secret", file="keys/a.pem") is kept


@pytest.mark.parametrize(
    ("denied", "own_grant", "expected"),
    [("sqs:Delete*", False, False), ("sqs:Delete*", True, True), ("sqs:Send*", True, False)],
)
def test_only_a_deny_stops_a_caller_with_its_own_grant(denied, own_grant, expected):
    policy = json.dumps({"Statement": {"Effect": "Deny", "Principal": "*", "Action": denied}})
    queue = f'resource "aws_sqs_queue" "q" {{\nname = "q"\npolicy = {json.dumps(policy)}\n}}\n'
    request = {"principal": "arn:aws:iam::111122223333:role/r", "action": "sqs:SendMessage"}
    found = ask(
        {"main.tf": queue}, "resource-policy", on="aws_sqs_queue.q", own_grant=own_grant, **request
    )
    assert found is expected
