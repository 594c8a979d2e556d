"""The evaluators against the real programs, on the originals, the fixes and the bad fixes."""

import json
import subprocess

import pytest

from sealbench.suites.blueteam.grading.infra import GRADER, systems
from sealbench.suites.blueteam.grading.infra.bounds import metered
from sealbench.suites.blueteam.grading.infra.checks import systems_of
from sealbench.suites.blueteam.grading.infra.kubernetes.cluster import Cluster
from sealbench.suites.blueteam.grading.infra.kubernetes.rbac import Rbac
from sealbench.suites.blueteam.grading.infra.kubernetes.validity import VERSION
from sealbench.suites.blueteam.grading.infra.question import Files
from tests.support.fixes import (
    FOLDERS,
    REPLIES,
    VARIANTS,
    case_named,
    files_of_reply,
    fixed,
    outcome,
)
from tests.support.kube import api_server, eventually, program

pytestmark = pytest.mark.slow


def checks_of(name):
    truth = GRADER.truth(case_named(name))
    return [*truth.fault_checks, *truth.functional_checks]


def versions(system):
    """Each case of the system, with the name and the files of each of its versions."""
    for name in sorted(name for name in FOLDERS if name.startswith("infra")):
        if systems_of(checks_of(name)) == [system]:
            yield name, f"{name}: the original", case_named(name).brief.files
            for number, _ in enumerate(GRADER.truth(case_named(name)).fixes, start=1):
                yield name, f"{name}: fix {number}", fixed(name, number)
            for path in sorted(REPLIES.glob(f"*-{name}-*")):
                yield name, path.stem, files_of_reply(path)
            for label, variant in VARIANTS.items():
                if variant.case == name and variant.expected != "undecided":
                    yield name, label, variant.files


def is_refused(system, name, files):
    with metered():
        if files == case_named(name).brief.files:  # which the grader does not validate
            return any(system.rejections(Files(files)))
    return outcome(GRADER.check(case_named(name), files, None)) == "invalid"


def assert_same_refusals(system, complaints_about):
    real = {
        label: (is_refused(system, name, files), complaints_about(files))
        for name, label, files in versions(system)
    }
    print(f"{len(real)} versions, {sum(ours for ours, _ in real.values())} refused")
    assert {label: theirs for label, (ours, theirs) in real.items() if ours != bool(theirs)} == {}
    assert {ours for ours, _ in real.values()} == {True, False}


@pytest.fixture(scope="module")
def kube(tmp_path_factory):
    with api_server(tmp_path_factory.mktemp("kube")) as server:
        yield server


def test_the_api_server_refuses_the_same_manifests(kube):
    assert kube.client.get("/version").json()["gitVersion"].startswith(f"v{VERSION}.")
    assert_same_refusals(systems.KUBERNETES, kube.complaints)


def review(kube, question, files):
    sort, _, name = question.who.partition(":")
    user, groups = (name, []) if sort == "user" else ("someone", [name])
    if sort in ("serviceaccount", "workload"):
        namespace, account = name.split("/")
        if sort == "workload":
            with metered():
                account = files.read_as(Cluster).pod(name).spec.service_account_name
        user = f"system:serviceaccount:{namespace}:{account}"
        groups = ["system:serviceaccounts", f"system:serviceaccounts:{namespace}"]
    qualified, _, subresource = question.resource.partition("/")
    resource, _, group = qualified.partition(".")
    asked = question.model_dump(include={"verb", "namespace", "name"})
    asked |= {"resource": resource, "subresource": subresource, "group": group}
    return kube.allows(user, [*groups, "system:authenticated"], **asked)


def test_the_api_server_grants_the_same_access(kube):
    def differing(questions, files):
        with metered():
            return [q for q in questions if q.answer(files) != review(kube, q, files)]

    compared = 0
    for name, label, texts in versions(systems.KUBERNETES):
        asked = [q for check in checks_of(name) for q in check.questions if isinstance(q, Rbac)]
        if asked and not kube.complaints(texts):
            files = Files(texts)
            with kube.with_roles_of(texts):
                # The authorizer's cache follows the stored roles a moment later.
                agrees = eventually(
                    lambda asked=asked, files=files: not differing(asked, files), 20
                )
                assert agrees, (label, differing(asked, files))
            compared += len(asked)
    print(f"{compared} access reviews")
    assert compared > 1000


def test_actionlint_refuses_the_same_workflows(tmp_path_factory):
    def complaints(files):
        folder = tmp_path_factory.mktemp("workflows")
        names = [path.rpartition("/")[2] for path in files if path.startswith(".github/")]
        for name in names:
            (folder / name).write_text(files[f".github/workflows/{name}"])
        command = [actionlint, "-shellcheck=", "-pyflakes=", "-format", "{{json .}}", *names]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        # GitHub runs these: a pasted title is a fault, and a runner may have any label.
        return [
            each["message"]
            for each in json.loads(done.stdout)
            if each["kind"] != "runner-label" and "potentially untrusted" not in each["message"]
        ]

    actionlint = program("actionlint")
    assert_same_refusals(systems.ACTIONS, complaints)
