"""HCL's blocks and attributes, with their expressions left as parse trees."""

from dataclasses import dataclass, field
from typing import Any

from sealbench.suites.blueteam.grading.infra.bounds import MAX_DEPTH, spend
from sealbench.suites.blueteam.grading.infra.errors import Invalid, TooLarge

Node = Any  # a tree of python-hcl2's grammar


@dataclass
class Body:
    kind: str = ""
    labels: tuple[str, ...] = ()
    attributes: dict[str, Node] = field(default_factory=dict)
    blocks: list["Body"] = field(default_factory=list)


def parse(path: str, source: str) -> Node:
    import hcl2
    from lark import LarkError

    spend(len(source))
    try:
        return hcl2.parses_to_tree(source).children[0]
    except LarkError as error:
        raise Invalid(f"{path} is not valid HCL, at line {getattr(error, 'line', 1)}") from error


def parts(node: Node) -> list[Node]:
    """The subtrees, without punctuation or comments."""
    subtrees = (child for child in node.children if not isinstance(child, str))
    return [child for child in subtrees if child.data != "new_line_or_comment"]


def word(node: Node) -> str:
    """The source of a name, a number or a label."""
    if isinstance(node, str):
        return str(node)
    return "".join(map(word, node.children)).strip('"')


def body_of(node: Node, depth: int = 0) -> Body:
    if depth > MAX_DEPTH:
        raise TooLarge("blocks are nested too deeply")
    body = Body()
    for item in parts(node):
        name, *labels, content = parts(item)
        if item.data == "block":
            block = body_of(content, depth + 1)
            block.kind, block.labels = word(name), tuple(map(word, labels))
            body.blocks.append(block)
        elif word(name) in body.attributes:
            raise Invalid(f"the argument {word(name)} is set twice")
        else:
            body.attributes[word(name)] = content
    return body
