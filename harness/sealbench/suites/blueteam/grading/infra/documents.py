"""YAML, read within bounds."""

from typing import Any

import yaml

from sealbench.suites.blueteam.grading.infra.bounds import MAX_DEPTH, Undecidable

MAX_NODES = 20_000


class _Loader(yaml.SafeLoader):
    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node = super().compose_mapping_node(anchor)
        keys = [key.value for key, _ in node.value if isinstance(key, yaml.ScalarNode)]
        if len(set(keys)) < len(node.value):
            raise yaml.YAMLError(
                f"a key is repeated or no scalar, at line {node.start_mark.line + 1}"
            )
        return node


def read_yaml(path: str, text: str) -> list[Any]:
    try:
        _check_size(text)
        return [document for document in yaml.load_all(text, _Loader) if document is not None]
    except yaml.YAMLError as error:
        raise Undecidable(f"{path} is not usable YAML: {error}") from error


def _check_size(text: str) -> None:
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
            raise yaml.YAMLError("it is too large or nested too deeply")
