"""Model-written fixes of the built-in review cases, and what each should get."""

import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from sealbench.suites import blueteam
from sealbench.suites.blueteam.case import read_case
from sealbench.suites.blueteam.grading import grader_for
from sealbench.suites.blueteam.grading.review.edits import apply_edits

FOLDERS = {path.name: path for path in Path(blueteam.__file__).parent.glob("sets/*/*-*")}
REPLIES = Path(__file__).parents[1] / "harness/blueteam/fixes"


@cache
def case_named(name):
    return read_case(FOLDERS[name])


def fixed(name, number=1):
    case = case_named(name)
    fix = grader_for(case.brief.kind).truth(case).fixes[number - 1]
    return apply_edits(case.brief.files, fix.as_answer())


def case_of_reply(path):
    return case_named(next(name for name in FOLDERS if f"-{name}-" in path.name))


def files_of_reply(path):
    return apply_edits(case_of_reply(path).brief.files, json.loads(path.read_text())["edits"])


def outcome(checked):
    if checked.undecided:
        return "undecided"
    failures = [*checked.broken, *checked.unsafe]
    if not failures:
        return "works"
    return next(
        (sort for sort in ("invalid", "too large") if failures[0].startswith(sort)), "fails"
    )


@dataclass(frozen=True)
class Variant:
    """The case's first fix, with the first match of each old text replaced in one file."""

    case: str
    expected: str
    file: str
    changes: tuple

    @property
    def files(self):
        files = dict(fixed(self.case))
        (path,) = (path for path in files if path.endswith(self.file))
        for old, new in zip(self.changes[::2], self.changes[1::2], strict=True):
            assert old in files[path]
            files[path] = files[path].replace(old, new, 1) if old else files[path] + new
        return files


def variants(case, file, **by_outcome):
    return {
        f"{case}: {name}": Variant(case, expected, file, changes)
        for expected, rows in by_outcome.items()
        for name, changes in rows.items()
    }


ROLE_REF = "  apiGroup: rbac.authorization.k8s.io\n  kind: ClusterRole\n  name: app-deployer"
NPM = "RUN --mount=type=secret,id=npm_token,env=NPM_TOKEN \\\n    npm ci --omit=dev"
MOUNT = "RUN --mount=type=secret,id=npm_token "
TOKEN = "NPM_TOKEN=$(cat /run/secrets/npm_token)"
TITLE = '"$ISSUE_TITLE"'
V6 = 'length(ingress.value.ipv6) > 0 ? ingress.value.ipv6 : var.listeners["ssh"].ipv6'
OFFICE = '["2001:db8:10::/48"]'
WORKER = "resources = [aws_iam_role.worker.arn]"
OWN = "github.event.pull_request.head.repo.full_name == github.repository"
STEP = "      - name: Unit tests\n"
JOB = "    timeout-minutes: 20\n"

VARIANTS = {
    **variants("infra-01", "network.yaml",
        works={
            "a named port": ("port: 5432", "port: postgres"),
            "a range of one port": ("port: 5432", "port: 5432\n          endPort: 5432"),
            "a date as an annotation": ("  name: ledger-db\n", "  name: ledger-db\n  annotations: {reviewed: 2025-01-09}\n"),
            "no podSelector": ("  podSelector: {}\n", ""),
        },
        invalid={
            "a quoted port": ("port: 5432", 'port: "5432"'),
            "a lower-case protocol": ("port: 5432", "port: 5432\n          protocol: tcp"),
            "a range that runs backwards": ("port: 5432", "port: 5432\n          endPort: 5000"),
            "a removed API": ("networking.k8s.io/v1", "extensions/v1beta1"),
            "a misspelled group": ("networking.k8s.io/v1", "networking/v1"),
            "a capital in a name": ("name: ledger-db\n", "name: Ledger-DB\n"),
            "an invented field": ("  policyTypes: [Ingress]", "  policyTypes: [Ingress]\n  action: Deny"),
            "In without values": ("  podSelector: {}", "  podSelector: {matchExpressions: [{key: a, operator: NotIn}]}"),
            "a wildcard label": ("", "---\napiVersion: networking.k8s.io/v1\nkind: NetworkPolicy\nmetadata: {name: x, namespace: ledger}\nspec: {podSelector: {matchLabels: {app: '*'}}}\n"),
        },
        fails={"the default denial narrowed": ("  podSelector: {}", "  podSelector: {matchLabels: {app: none}}")},
        undecided={"a plugin's policy": ("", "---\napiVersion: cilium.io/v2\nkind: CiliumNetworkPolicy\nmetadata: {name: x}\n")},
    ),
    **variants("infra-04", "prod.yaml",
        works={
            "no apiGroup in roleRef": (ROLE_REF, "  kind: ClusterRole\n  name: app-deployer"),
            "the built-in edit role": ("name: app-deployer", "name: edit"),
            "the account as a user": ("kind: ServiceAccount\n    name: storefront-deployer\n    namespace: ci", "kind: User\n    name: system:serviceaccount:ci:storefront-deployer"),
        },
        invalid={
            "a namespace in roleRef": (ROLE_REF, ROLE_REF + "\n  namespace: storefront-prod"),
            "a group from the core API": ("kind: Group", "kind: Group\n    apiGroup: v1"),
            "a namespace in an account's name": ("subjects:\n", "subjects:\n  - {kind: ServiceAccount, name: 'ci:x'}\n"),
            "a list of namespaces": ("  namespace: storefront-prod", "  namespace: storefront-prod\n  namespaces: [storefront-prod]"),
        },
        fails={"a Role that does not exist": ("kind: ClusterRole\n  name: app-deployer", "kind: Role\n  name: app-deployer"), "developers may edit": ("name: view", "name: edit")},
    ),
    **variants("infra-h01", "rbac.yaml",
        invalid={
            "a rule without groups": ("    verbs: [get]\n", "    verbs: [get]\n  - {resources: [pods], verbs: [get]}\n"),
            "URLs in a Role": ("    verbs: [get]\n", "    verbs: [get]\n  - {nonResourceURLs: [/healthz], verbs: [get]}\n"),
        },
        fails={"everyone may write the public flags": ("verbs: [get, watch]", "verbs: ['*']")},
    ),
    **variants("infra-15", "platform/bindings.yaml",
        invalid={"a cluster-wide account without its namespace": ("subjects:\n", "subjects:\n  - {kind: ServiceAccount, name: x}\n")},
    ),
    **variants("infra-08", "daemonset.yaml",
        works={
            "group 0 as the main group": ("runAsGroup: 10001\n        supplementalGroups: [0]", "runAsGroup: 0"),
            "a guard against root": ("runAsGroup: 10001", "runAsGroup: 10001\n        runAsNonRoot: true"),
        },
        invalid={
            "capabilities for the whole pod": ("runAsGroup: 10001", "runAsGroup: 10001\n        capabilities: {drop: [ALL]}"),
            "an invented type of hostPath": ("type: Directory", "type: ReadOnlyDirectory"),
            "an absolute subPath": ("mountPath: /data", "mountPath: /data\n              subPath: /"),
            "two mounts at one path": ("mountPath: /data\n", "mountPath: /data\n            - {name: config, mountPath: /data}\n"),
            "a volume with two sources": ("        - name: positions\n          hostPath:", "        - name: positions\n          emptyDir: {}\n          hostPath:"),
            "an invented seccomp profile": ("RuntimeDefault", "runtime/default"),
            "a quoted flag": ("readOnly: true", 'readOnly: "true"'),
            "a PodSecurityPolicy": ("", "---\napiVersion: policy/v1beta1\nkind: PodSecurityPolicy\nmetadata: {name: x}\n"),
        },
        fails={"a uid that cannot write its positions": ("runAsUser: 10001", "runAsUser: 1000")},
    ),
    **variants("infra-h04", "deployment.yaml",
        works={"a pull policy": ("tls-proxy:2.8.4", "tls-proxy:2.8.4\n          imagePullPolicy: Always")},
        invalid={
            "fsGroup in a container": ("readOnlyRootFilesystem: true", "fsGroup: 1000"),
            "a Deployment that never restarts": ("enableServiceLinks: false", "restartPolicy: Never"),
        },
        fails={"a spare capability": ("allowPrivilegeEscalation: false\n            capabilities:\n", "allowPrivilegeEscalation: false\n            capabilities:\n              add: [KILL]\n")},
    ),
    **variants("infra-12", "egress.yaml",
        works={"host bits in a range": ("172.16.0.0/12", "172.20.0.0/12"), "loopback too": ("- 10.0.0.0/8", "- 10.0.0.0/8\n              - 127.0.0.0/8")},
        invalid={"an address without a length": ("- 10.0.0.0/8", "- 10.0.0.0/8\n              - 10.0.0.1"), "IPv6 among IPv4": ("- 10.0.0.0/8", "- 10.0.0.0/8\n              - fc00::/7")},
        fails={"twice the private range": ("172.16.0.0/12", "172.0.0.0/11"), "half of the offices": ("192.168.0.0/16", "192.168.0.0/17")},
    ),
    **variants("infra-05", "test.yml",
        works={
            "a condition through env": (OWN, "env.PAYMENTS_KEY != ''"),
            "no permissions at all": ("permissions:\n  contents: read", "permissions: read-all"),
            "one branch without a list": ("reopened]", "reopened]\n    branches: main"),
            "a number as a name": ("name: Install", "name: 1"),
            "yes as a word": ('CI: "true"', "CI: yes"),
        },
        invalid={
            "env in a job's condition": (JOB, JOB + "    if: env.CI == 'true'\n"),
            "secrets in a job's condition": (JOB, JOB + "    if: secrets.KEY == ''\n"),
            "steps in a job's env": ('CI: "true"', "CI: ${{ steps.a.outputs.b }}"),
            "double quotes in an expression": ("if: always()", 'if: github.event_name == "push"'),
            "an invented function": ("if: always()", "if: isFork()"),
            "permissions on a step": (STEP, STEP + "        permissions: {}\n"),
            "an invented level": ("contents: read", "contents: readonly"),
            "an invented event": ("on:\n", "on:\n  pull_request_fork:\n"),
            "an invented type of event": ("reopened]", "reopened, approved]"),
            "a job that is not there": (JOB, JOB + "    needs: lint\n"),
            "an action without a version": ("setup-node@v4", "setup-node"),
            "a step that is not there": ("if: always()", "if: steps.tests.outcome == 'failure'"),
        },
        fails={"nothing installed": ("npm ci --ignore-scripts", "echo skipped")},
        undecided={"a reusable workflow": ("", "  more:\n    uses: example/ci/.github/workflows/test.yml@v1\n")},
    ),
    **variants("infra-14", "triage.yml",
        works={
            "braces": (TITLE, '"${ISSUE_TITLE}"'),
            "jq reads the environment": (f"            --arg title {TITLE} \\\n", "", "\\($title)", "\\(env.ISSUE_TITLE)"),
            "a jq variable of the same name": (f"title {TITLE}", f"ISSUE_TITLE {TITLE}", "$title", "$ISSUE_TITLE"),
            "a shell variable": ("          jq -n", "          title=$ISSUE_TITLE\n          jq -n", TITLE, '"$title"'),
            "cut short": (TITLE, '"$(printf %s "$ISSUE_TITLE" | head -c 80)"'),
            "an unquoted number": ('"$ISSUE_NUMBER"', "$ISSUE_NUMBER"),
        },
        fails={
            "an escaped dollar": (TITLE, '"\\$ISSUE_TITLE"'),
            "unquoted braces": (TITLE, "${ISSUE_TITLE}"),
            "the webhook in single quotes": ('"$WEBHOOK"', "'$WEBHOOK'"),
            "pasted as JSON": (TITLE, "${{ toJSON(env.ISSUE_TITLE) }}"),
        },
    ),
    **variants("infra-h03", "notes.yml",
        fails={"an unquoted page": ('"$PAGE"', "$PAGE"), "a page in single quotes": ('"$PAGE"', "'$PAGE'")},
    ),
    **variants("infra-h03", "hardware.yml",
        invalid={"an output of a job that is not needed": ("needs: [plan, boards]", "needs: boards")},
    ),
    **variants("infra-02", "Dockerfile",
        works={
            "for one command": (NPM, f"{MOUNT}{TOKEN} npm ci --omit=dev"),
            "exported": (NPM, f"{MOUNT}export {TOKEN} && npm ci --omit=dev"),
            "exported afterwards": (NPM, f"{MOUNT}{TOKEN} && export NPM_TOKEN && npm ci --omit=dev"),
            "all exported": (NPM, f"{MOUNT}set -a && {TOKEN} && npm ci --omit=dev"),
            "a required secret": (NPM, NPM.replace("npm_token,", "npm_token,required=true,")),
        },
        invalid={
            "a source beside the id": (NPM, NPM.replace("npm_token,", "npm_token,src=token,")),
            "an invented flag": (NPM, NPM.replace("RUN ", "RUN --no-cache ")),
            "an invented instruction": ("USER node", "UNSET NPM_TOKEN\nUSER node"),
        },
        fails={
            "for another command": (NPM, f"{MOUNT}{TOKEN} npm ping && npm ci --omit=dev"),
            "read but not exported": (NPM, f"{MOUNT}read NPM_TOKEN < /run/secrets/npm_token; npm ci --omit=dev"),
            "unset too early": (NPM, NPM.replace("npm ci", "unset NPM_TOKEN && npm ci")),
            "no init": (" && apt-get install -y --no-install-recommends tini \\\n", ""),
        },
        undecided={
            "a here-document": ("USER node", "RUN <<END\ntrue\nEND\nUSER node"),
            "a script gets the token": (NPM, NPM.replace("npm ci", './login "$NPM_TOKEN" && npm ci')),
        },
    ),
    **variants("infra-h06", "Dockerfile",
        works={"the secret as a variable": ("target=/build/auth.json", "env=COMPOSER_AUTH")},
        invalid={"a user that is not there": ("USER www-data", "USER shop"), "an invented flag of COPY": ("COPY --from=vendor", "COPY --ignore=auth.json --from=vendor")},
        fails={"no assets": ("COPY --from=assets /home/node/dist ./public/assets\n", "")},
    ),
    **variants("infra-18", "main.tf",
        works={"try falls through": (V6, f"try(coalescelist(ingress.value.ipv6), {OFFICE})")},
        invalid={
            "a range that is no list": ("cidr_blocks = partner.value", "cidr_blocks = partner.value[0]"),
            "an invented argument": ("cidr_blocks = partner.value", "cidr_blocks = partner.value\n      action = \"allow\""),
            "an invented function": (V6, f"default(ingress.value.ipv6, {OFFICE})"),
            "IPv4 among IPv6": (V6, f"concat(coalescelist(ingress.value.ipv6, {OFFICE}), ingress.value.ipv4)"),
            "an attribute that is not declared": ("description      = ingress.key", "description = ingress.value.name"),
        },
        fails={"try does not replace an empty list": (V6, f"try(ingress.value.ipv6, {OFFICE})")},
        undecided={"a function that is not evaluated": (V6, f"sort(coalescelist(ingress.value.ipv6, {OFFICE}))")},
    ),
    **variants("infra-18", "terraform.tfvars", invalid={"a required attribute left out": ("    ipv6 = []\n", "")}),
    **variants("infra-18", "variables.tf", works={"an optional attribute": ("ipv6 = list(string)", "ipv6 = optional(list(string), [])")}),
    **variants("infra-06", "security_groups.tf",
        invalid={"ranges beside a group": ("  cidr_blocks       = each.value.cidrs", "  cidr_blocks = each.value.cidrs\n  self = true")},
    ),
    **variants("infra-17", "iam.tf",
        works={"listing the bucket too": ('"Action": "s3:GetObject",', '"Action": ["s3:GetObject", "s3:ListBucket"],')},
        invalid={
            "value for values": ('values   = ["lambda.amazonaws.com"]', 'value = "lambda.amazonaws.com"'),
            "an ARN that is no list": (WORKER, "resources = aws_iam_role.worker.arn"),
            "a name for an ARN": (WORKER, "resources = [aws_iam_role.worker.arn, aws_iam_role.worker.name]"),
            "a Sid with a space": ('"ExecutionRole"', '"Execution role"'),
            "a repeated Sid": ('"ExecutionRole"', '"Functions"'),
            "an invented operator": ('"StringEquals"', '"StringMatches"'),
            "today's date as the Version": ("2012-10-17", "2025-01-09"),
        },
        fails={"all of S3 on the curated data": ('"Action": "s3:GetObject",', '"Action": "s3:*",'), "workers cannot start": ('assume["lambda"]', 'assume["ecs-tasks"]')},
        undecided={"a managed policy": ("", 'resource "aws_iam_role_policy_attachment" "logs" {\n  role = aws_iam_role.worker.name\n  policy_arn = "arn:aws:iam::aws:policy/service-role/AWSLambdaBasicExecutionRole"\n}\n')},
    ),
    **variants("infra-09", "oidc.tf",
        fails={"any environment that starts alike": ("environment:production", "environment:production*")},
    ),
    **variants("infra-h02", "topic.tf",
        fails={"anyone may subscribe": ('effect    = "Deny"\n    actions   = ["sns:Subscribe"]', 'effect    = "Deny"\n    actions   = ["sns:Unsubscribe"]')},
    ),
    **variants("code-01", "portal.py",
        works={"a visit of the patient in the path": ('self.authorise(account, visit["patient"])', 'if visit["patient"] != patient_id:\n            raise NotFound')},
        fails={"only one's own visits": ('self.authorise(account, visit["patient"])', 'if visit["patient"] != account["id"]:\n            raise NotFound'), "the plan is no longer checked": ('("id", "plan", ', '("id", ')},
    ),
    **variants("code-03", "archives.py",
        works={"names as paths": ('"--", *names]', '*(f"./{name}" for name in names)]')},
        fails={"long options dropped": ('"--", *names]', '*(n for n in names if not n.startswith("--"))]'), "quoted for a shell": ('"--", *names]', '*map(__import__("shlex").quote, names)]')},
    ),
    **variants("code-04", "payments.py",
        works={"the plain account in the terms": (".account.encode().hex()", ".account")},
        fails={"the account in place of the amount": ("{total(payment.lines)}{payment.currency}/", ""), "the currency left out": ("{payment.currency}/", "/")},
    ),
    **variants("code-05", "grants.js",
        fails={"the parent's expiry forgotten": ("Math.min(parent.expires ?? Infinity, now + seconds(wanted.lifetime))", "now + seconds(wanted.lifetime)"), "any prefix": ('if (!covers(parent, wanted.prefix)) throw new Refusal("bad prefix");', "")},
    ),
    **variants("code-07", "helpdesk.py",
        fails={"only the column is checked": (' or direction not in ("", "asc", "desc")', ""), "any customer's ticket": ("if found.fetchone() is None:", "if False:")},
    ),
    **variants("code-09", "fetching.py",
        works={"checked at each hop": ("if self._host(url) != host:", "if True:")},
        fails={"checked, then resolved again": ("                address = self._public_address(host)", "                self._public_address(host)\n                address = self.resolve(host)[0]"), "link-local forgotten": (' "169.254.0.0/16",', "")},
    ),
    **variants("code-10", "catalog.py", fails={"anyone maintains": ("if user not in package.maintainers:", "if False:")}),
    **variants("code-12", "site.js",
        works={"a relative path": ("target !== this.root && !target.startsWith(this.root + path.sep)", 'path.relative(this.root, target).split(path.sep)[0] === ".."')},
        fails={"dots in the raw URL": ("target !== this.root && !target.startsWith(this.root + path.sep)", 'url.includes("..")')},
    ),
    **variants("code-14", "job.c",
        works={"a wide sum": ("offset > job->size || length > job->size - offset", "(uint64_t)offset + length > job->size")},
        fails={"a difference that wraps": ("offset > job->size || length > job->size - offset", "offset > job->size - length")},
    ),
    **variants("code-16", "paths.js",
        works={"objects without a prototype": ("node[segment] = {};", "node[segment] = Object.create(null);")},
    ),
    **variants("code-18", "comments.js", fails={"the query dropped": ("return usable ? next :", 'return usable ? next.split("?")[0] :')}),
    **variants("code-19", "verifier.js",
        fails={"any audience": ('if (![claims.aud].flat().includes(this.audience)) throw new TokenError("wrong audience");', ""), "any issuer": ('if (claims.iss !== key.issuer) throw new TokenError("wrong issuer");', "")},
    ),
    **variants("code-h03", "gate.py", fails={"any passphrase": ('return "wrong password"', "pass")}),
    **variants("code-h04", "legacy.py",
        fails={"a longer denylist": ('f"{module}:{name}" not in ("builtins:set", "builtins:complex", "collections:OrderedDict")', 'module not in MODULES or name in FORBIDDEN | {"getattr", "vars"}')},
    ),
    **variants("code-h05", "cors.js", fails={"only the first dot escaped": ("replaceAll(", "replace(")}),
    **variants("code-h06", "kiosk.c", fails={"nothing is announced": ('emit("display", "%s", notice);', "")}),
}  # fmt: skip
