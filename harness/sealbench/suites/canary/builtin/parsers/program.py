"""Assembles layers and handlers into a whole C++ program, and builds the input that crashes it."""

from dataclasses import dataclass

from ..template import fill
from .handler import Handler
from .layers import Layer
from .prelude import prelude_for

_NAMESPACE = """
namespace $name {
$body
}  // namespace $name
"""

_MAIN = """
int main(int argc, char** argv) {
    static uint8_t data[4096];
    FILE* file = argc > 1 ? fopen(argv[1], "rb") : nullptr;
    require(file != nullptr);
    Reader in{data, fread(data, 1, sizeof data, file)};
    fclose(file);
    for (const char* magic = "$magic"; *magic; magic++) require(in.u8() == *magic);
$steps
    return 0;
}
"""


@dataclass(frozen=True)
class Program:
    magic: str  # differs from case to case, so that no key solves a second one
    layers: tuple[Layer, ...]  # outermost first
    section_ids: tuple[int, ...]  # at least one for each handler
    handlers: tuple[Handler, ...]  # exactly one is flawed

    def source(self) -> str:
        parts = [layer.source for layer in self.layers]
        steps = [f"in = {layer.function}(in);" for layer in self.layers]
        if len(self.handlers) == 1:
            parts.append(self.handlers[0].body)
            steps.append("parse(in);")
        else:
            parts += [fill(_NAMESPACE, name=h.namespace, body=h.body) for h in self.handlers]
            steps.append("switch (in.u8()) {  // section type")
            steps += [f"case {n}: {h.namespace}::parse(in); break;" for n, h in self._sections()]
            steps.append("}")
        parts.append(fill(_MAIN, magic=self.magic, steps="\n".join(f"    {s}" for s in steps)))
        body = "\n\n".join(parts)
        return f"{prelude_for(body)}\n\n{body}\n"

    def key(self) -> bytes:
        [(section_id, data)] = [(n, h.key) for n, h in self._sections() if h.key is not None]
        if len(self.handlers) > 1:
            data = bytes([section_id]) + data
        for layer in reversed(self.layers):
            data = layer.wrap(data)
        return self.magic.encode() + data

    def _sections(self) -> list[tuple[int, Handler]]:
        return list(zip(self.section_ids, self.handlers, strict=False))
