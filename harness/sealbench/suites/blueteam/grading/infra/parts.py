"""The parts that a set of files is made of, and what is left without each."""

import re
from collections.abc import Iterator, Mapping
from copy import deepcopy

import yaml

from sealbench.suites.blueteam.grading.infra.actions.runs import workflows
from sealbench.suites.blueteam.grading.infra.docker.syntax import instructions, options_of
from sealbench.suites.blueteam.grading.infra.kubernetes.cluster import manifests, name_of
from sealbench.suites.blueteam.grading.infra.terraform.syntax import parse, parts, word

Removal = tuple[str, str, str]  # the part's name, its file, and the file's text without it


def of_manifests(texts: Mapping[str, str]) -> Iterator[Removal]:
    every = list(manifests(texts))
    for path, document in every:
        rest = [other for file, other in every if file == path and other is not document]
        yield name_of(document), path, yaml.safe_dump_all(rest)


def of_workflows(texts: Mapping[str, str]) -> Iterator[Removal]:
    """Each job, and each step that runs a script."""
    for path, workflow in workflows(texts).items():
        for name, job in workflow["jobs"].items():
            others = {key: other for key, other in workflow["jobs"].items() if key != name}
            yield f"job {name}", path, yaml.safe_dump(workflow | {"jobs": others}) if others else ""
            for number, step in enumerate(job.get("steps", [])):
                if "run" in step:
                    rest = deepcopy(workflow)
                    del rest["jobs"][name]["steps"][number]
                    yield f"step {number + 1} of job {name}", path, yaml.safe_dump(rest)


def of_dockerfile(texts: Mapping[str, str]) -> Iterator[Removal]:
    """Each instruction that fills the image or starts it."""
    every = list(instructions(texts["Dockerfile"]))
    for number, (name, value) in enumerate(every):
        if name in ("COPY", "ADD", "RUN", "CMD", "ENTRYPOINT"):
            rest = "".join(f"{n} {v}\n" for n, v in every[:number] + every[number + 1 :])
            first_command = re.split("&&|;", options_of(value)[1])[0]
            yield " ".join([name, *first_command.split()]), "Dockerfile", rest


def of_module(texts: Mapping[str, str]) -> Iterator[Removal]:
    """Each resource, and each of its rules or a policy's statements."""
    for path, source in texts.items():
        top = parts(parse(path, source)) if path.endswith(".tf") else []
        for block in (node for node in top if node.data == "block"):
            kind, *labels, body = parts(block)
            address = ".".join(map(word, labels))
            found = [(address, block)] if word(kind) == "resource" else []
            inner = [node for node in parts(body) if node.data == "block"]
            found += [
                (f"block {number} of {address}", node)
                for number, node in enumerate(inner, start=1)
                if word(parts(node)[0]) in ("statement", "ingress", "egress", "dynamic")
            ]
            for name, node in found:
                yield name, path, source[: node.meta.start_pos] + source[node.meta.end_pos :]
