"""The four systems whose files are reviewed."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

from sealbench.suites.blueteam.grading.infra import parts
from sealbench.suites.blueteam.grading.infra.actions import validity as actions
from sealbench.suites.blueteam.grading.infra.actions.exposure import ForkCode, Injection, StepRuns
from sealbench.suites.blueteam.grading.infra.docker import validity as docker
from sealbench.suites.blueteam.grading.infra.docker.image import (
    BuildRuns,
    ImageFile,
    ImageRoot,
    ImageSecret,
    ImageStarts,
    StepHasFile,
    StepHasSecret,
)
from sealbench.suites.blueteam.grading.infra.kubernetes import validity as kubernetes
from sealbench.suites.blueteam.grading.infra.kubernetes.cluster import HasObject
from sealbench.suites.blueteam.grading.infra.kubernetes.network import Flow
from sealbench.suites.blueteam.grading.infra.kubernetes.pods import PodTrait
from sealbench.suites.blueteam.grading.infra.kubernetes.rbac import Rbac
from sealbench.suites.blueteam.grading.infra.question import Files, Question
from sealbench.suites.blueteam.grading.infra.schemas import Rejection
from sealbench.suites.blueteam.grading.infra.terraform import validity as terraform
from sealbench.suites.blueteam.grading.infra.terraform.iam import Iam, ResourcePolicy
from sealbench.suites.blueteam.grading.infra.terraform.module import HasResource
from sealbench.suites.blueteam.grading.infra.terraform.security_groups import Reach


@dataclass(frozen=True)
class System:
    questions: Mapping[str, type[Question]]  # by the name that a check asks them under
    rejections: Callable[[Files], Iterator[Rejection]]
    removals: Callable[[Mapping[str, str]], Iterator[parts.Removal]]


KUBERNETES = System(
    {"rbac": Rbac, "flow": Flow, "pod": PodTrait, "object": HasObject},
    kubernetes.rejections,
    parts.of_manifests,
)
TERRAFORM = System(
    {"reach": Reach, "iam": Iam, "resource-policy": ResourcePolicy, "resource": HasResource},
    terraform.rejections,
    parts.of_module,
)
DOCKER = System(
    {
        "image-root": ImageRoot,
        "image-secret": ImageSecret,
        "image-file": ImageFile,
        "image-starts": ImageStarts,
        "step-has-secret": StepHasSecret,
        "step-has-file": StepHasFile,
        "build-runs": BuildRuns,
    },
    docker.rejections,
    parts.of_dockerfile,
)
ACTIONS = System(
    {"injection": Injection, "fork-code": ForkCode, "step-runs": StepRuns},
    actions.rejections,
    parts.of_workflows,
)
SYSTEMS = (KUBERNETES, TERRAFORM, DOCKER, ACTIONS)
