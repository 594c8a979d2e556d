"""A root module. Arguments are evaluated only when asked for, so unrelated ones cannot fail."""

from collections import ChainMap
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

from sealbench.suites.blueteam.grading.infra.bounds import spend
from sealbench.suites.blueteam.grading.infra.errors import Invalid, Undecidable
from sealbench.suites.blueteam.grading.infra.question import Files, Question
from sealbench.suites.blueteam.grading.infra.terraform.computed import computed
from sealbench.suites.blueteam.grading.infra.terraform.expressions import Scope, entries, evaluate
from sealbench.suites.blueteam.grading.infra.terraform.functions import Set
from sealbench.suites.blueteam.grading.infra.terraform.syntax import (
    Body,
    Node,
    body_of,
    parse,
    parts,
    word,
)
from sealbench.suites.blueteam.grading.infra.terraform.variables import converted


@dataclass(frozen=True, eq=False)
class Block:
    """One instance of a resource or a data source, or a block inside one."""

    kind: str
    name: str
    body: Body
    scope: Scope

    def get(self, argument: str, default: Any = None) -> Any:
        node = self.body.attributes.get(argument)
        value = None if node is None else evaluate(node, self.scope)
        return default if value is None else value

    def __getitem__(self, attribute: str) -> Any:
        value = self.get(attribute)
        return computed(self, attribute) if value is None else value

    def blocks(self, kind: str) -> Iterator["Block"]:
        for body in self.body.blocks:
            spend()
            if body.kind == kind:
                yield Block(kind, self.name, body, self.scope)
            elif (body.kind, body.labels) == ("dynamic", (kind,)):
                iterator = word(body.attributes.get("iterator", kind))
                (content,) = body.blocks
                for key, value in entries(evaluate(body.attributes["for_each"], self.scope)):
                    scope = self.scope.new_child({iterator: {"key": key, "value": value}})
                    yield Block(kind, self.name, content, scope)


class _Names:
    """What follows a dot, as in `local.ports`."""

    def __init__(self) -> None:
        self.makers: dict[str, Callable[[], Any]] = {}

    def __getitem__(self, name: str) -> Any:
        return self.makers[name]()

    def define(self, name: str, make: Callable[[], Any]) -> None:
        if name in self.makers:
            raise Invalid(f"{name} is declared twice")
        self.makers[name] = cache(make)


class Module:
    def __init__(self, texts: Mapping[str, str]) -> None:
        self._scope: Scope = ChainMap({"var": _Names(), "local": _Names(), "data": {}})
        self.kinds: dict[str, _Names] = {}
        if any(path.endswith((".tf.json", ".tfvars.json", "override.tf")) for path in texts):
            raise Undecidable("override files and JSON syntax are not evaluated")
        settings: dict[str, Node] = {}
        automatic = sorted(path for path in texts if path.endswith(".auto.tfvars"))
        for path in [*(p for p in texts if p.split("/")[-1] == "terraform.tfvars"), *automatic]:
            settings |= body_of(parse(path, texts[path])).attributes
        trees = [parse(path, source) for path, source in texts.items() if path.endswith(".tf")]
        for tree in trees:
            for block in body_of(tree).blocks:
                self._declare(block, settings)
        for tree in trees:
            self._check_references(tree)

    def every(self, kind: str, is_data: bool = False) -> Iterator[Block]:
        names = (self._scope["data"] if is_data else self.kinds).get(kind, _Names())
        for made in map(names.__getitem__, names.makers):
            found = [made] if isinstance(made, Block) else [block for _, block in entries(made)]
            spend(1 + len(found))
            yield from found

    def one(self, address: str) -> Block:
        kind, _, name = address.partition(".")
        for block in self.every(kind):
            if block.name == name:
                return block
        raise Invalid(f"{address} is not created")

    def _declare(self, block: Body, settings: Mapping[str, Node]) -> None:
        if block.kind == "module":
            raise Undecidable("child modules are not evaluated")
        if block.kind == "variable":
            (name,) = block.labels
            self._scope["var"].define(name, partial(self._variable, block, settings.get(name)))
        elif block.kind == "locals":
            for name, node in block.attributes.items():
                self._scope["local"].define(name, partial(evaluate, node, self._scope))
        elif block.kind in ("resource", "data"):
            kind, name = block.labels
            home = self._scope["data"] if block.kind == "data" else self._scope
            home.setdefault(kind, _Names()).define(name, partial(self._expand, block))
            if block.kind == "resource":
                self.kinds[kind] = home[kind]

    def _variable(self, block: Body, setting: Node | None) -> Any:
        node = setting or block.attributes.get("default")
        if node is None:
            raise Invalid(f"the variable {block.labels[0]} has no value")
        value = evaluate(node, ChainMap())
        return converted(value, block.attributes["type"]) if "type" in block.attributes else value

    def _expand(self, body: Body) -> Block | list[Block] | dict[str, Block]:
        kind, name = body.labels
        block = Block(kind, name, body, self._scope)

        def instance(key: object, **names: Any) -> Block:
            spend(50)
            return Block(kind, f"{name}[{key}]", body, self._scope.new_child(names))

        if (count := block.get("count")) is not None:
            return [instance(index, count={"index": index}) for index in range(int(count))]
        if (each := block.get("for_each")) is not None:
            if not isinstance(each, dict | Set):
                raise Invalid(f"for_each of {kind}.{name} needs a map or a set")
            return {k: instance(k, each={"key": k, "value": v}) for k, v in entries(each)}
        return block

    def _check_references(self, tree: Node) -> None:
        """Terraform refuses a dangling reference even where no question leads to it."""
        for node in tree.find_data("get_attr_expr_term"):
            base, step = parts(node)
            if parts(base)[0].data == "identifier":
                root, name = word(base), word(parts(step)[0])
                declared = root in ("var", "local") or root.startswith("aws_")
                if declared and name not in self._scope.get(root, _Names()).makers:
                    raise Invalid(f"{root}.{name} is not declared")


class HasResource(Question):
    name: str  # such as aws_s3_bucket.logs, or aws_instance.web[0]

    def answer(self, files: Files) -> bool:
        kind, _, name = self.name.partition(".")
        return any(block.name == name for block in files.read_as(Module).every(kind))
