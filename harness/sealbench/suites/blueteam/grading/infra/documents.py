"""YAML, read within bounds."""

import re
from typing import Any

import yaml

from sealbench.suites.blueteam.grading.infra.bounds import MAX_DEPTH
from sealbench.suites.blueteam.grading.infra.errors import Invalid, TooLarge

MAX_NODES = 20_000

_TAG = "tag:yaml.org,2002:"


def _resolvers_without(*tags: str) -> dict[Any, list[Any]]:
    return {
        first: [(tag, form) for tag, form in resolvers if tag.removeprefix(_TAG) not in tags]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }


class KubernetesLoader(yaml.SafeLoader):
    """YAML 1.1 on its way to JSON, which has no dates."""

    yaml_implicit_resolvers = _resolvers_without("timestamp", "value")

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node = super().compose_mapping_node(anchor)
        keys = [key.value for key, _ in node.value if isinstance(key, yaml.ScalarNode)]
        if len(set(keys)) < len(node.value):
            raise yaml.YAMLError(
                f"a key is repeated or no scalar, at line {node.start_mark.line + 1}"
            )
        return node

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        return {str(key): value for key, value in super().construct_mapping(node, deep).items()}


class WorkflowLoader(KubernetesLoader):
    """As in YAML 1.2, `on` and `yes` are words. GitHub has no merge keys."""

    yaml_implicit_resolvers = _resolvers_without("timestamp", "value", "bool", "merge")


WorkflowLoader.add_implicit_resolver(
    f"{_TAG}bool", re.compile("^(?:[Tt]rue|TRUE|[Ff]alse|FALSE)$"), list("tTfF")
)


def read_yaml(path: str, text: str, loader: type[KubernetesLoader]) -> list[Any]:
    try:
        _check_size(path, text)
        return [document for document in yaml.load_all(text, loader) if document is not None]
    except yaml.YAMLError as error:
        raise Invalid(f"{path} is not usable YAML: {error}") from error


def _check_size(path: str, text: str) -> None:
    """Count the nodes with aliases expanded, before anything is built."""
    total = 0
    sizes: dict[str | None, int] = {}
    opened: list[tuple[str | None, int]] = []
    for event in yaml.parse(text, yaml.SafeLoader):
        if isinstance(event, yaml.CollectionStartEvent):
            sizes.pop(event.anchor, None)
            opened.append((event.anchor, total))
            total += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = opened.pop()
            sizes[anchor] = total - start
        elif isinstance(event, yaml.ScalarEvent):
            sizes[event.anchor] = 1 + len(event.value) // 50
            total += sizes[event.anchor]
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in sizes:
                raise yaml.YAMLError("an alias is undefined or contains itself")
            total += sizes[event.anchor]
        if total > MAX_NODES or len(opened) > MAX_DEPTH:
            raise TooLarge(f"{path} is too large or nested too deeply")
