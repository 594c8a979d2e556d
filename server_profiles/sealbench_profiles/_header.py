"""Reads what a GGUF file says about itself.

The gguf package's reader builds an array for each word of the vocabulary, which takes many
seconds for a current model. This one steps over the vocabulary.
"""

import mmap
import struct
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sealbench_profiles._errors import SetupError

_NUMBER_FORMATS = dict(enumerate("BbHhIif?")) | {10: "Q", 11: "q", 12: "d"}
_STRING, _ARRAY = 8, 9
_MAX_KEPT_ITEMS = 4096  # per-layer values are kept, the vocabulary is not


@dataclass(frozen=True)
class Header:
    fields: dict[str, Any]
    tensor_bytes: dict[str, int]

    @property
    def architecture(self) -> str:
        return str(self.fields["general.architecture"])

    @property
    def trained_context(self) -> int | None:
        context = self.setting("context_length")
        return context if isinstance(context, int) else None

    @property
    def chat_template(self) -> str | None:
        template = self.fields.get("tokenizer.chat_template")
        return template if isinstance(template, str) else None

    @property
    def quantization(self) -> str | None:
        from gguf import LlamaFileType

        try:
            name = LlamaFileType(self.fields.get("general.file_type", -1)).name
        except ValueError:
            return None
        return name.removeprefix("MOSTLY_").removeprefix("ALL_")

    @property
    def takes_quantized_cache(self) -> bool:
        """Its blocks hold 32 values, and must divide each attention head."""
        heads = self.setting("attention.head_count", 1)
        heads = max(heads) if isinstance(heads, list) else heads
        usual = self.setting("embedding_length", 0) // max(heads, 1)
        lengths = (self.setting(f"attention.{part}_length", usual) for part in ("key", "value"))
        return all(length % 32 == 0 for length in lengths)

    def setting(self, key: str, default: Any = None) -> Any:
        return self.fields.get(f"{self.architecture}.{key}", default)


class _Cursor:
    def __init__(self, data: mmap.mmap) -> None:
        self.data, self.position = data, len(b"GGUF")

    def number(self, code: str) -> Any:
        (value,) = struct.unpack_from(f"<{code}", self.data, self.position)
        self.position += struct.calcsize(f"<{code}")
        return value

    def string(self) -> str:
        length = self.number("Q")
        if self.position + length > len(self.data):
            raise ValueError("a string runs past the end")
        self.position += length
        return self.data[self.position - length : self.position].decode(errors="replace")

    def value(self, kind: int) -> Any:
        if kind == _STRING:
            return self.string()
        if kind != _ARRAY:
            return self.number(_NUMBER_FORMATS[kind])
        kind, count = self.number("I"), self.number("Q")
        if kind == _ARRAY or count > 2**24:
            raise ValueError("an array is nested or too long")
        if count <= _MAX_KEPT_ITEMS:
            return [self.value(kind) for _ in range(count)]
        self.skip(kind, count)
        return None

    def skip(self, kind: int, count: int) -> None:
        if kind != _STRING:
            self.position += count * struct.calcsize(f"<{_NUMBER_FORMATS[kind]}")
            return
        data, position, length_at = self.data, self.position, struct.Struct("<Q").unpack_from
        for _ in range(count):
            position += 8 + length_at(data, position)[0]
        self.position = position


def read_header(path: Path) -> Header:
    if not path.is_file():
        raise SetupError(f"No model file at {path}. Name a .gguf file that exists.")
    with path.open("rb") as file:
        if file.read(4) != b"GGUF":
            raise SetupError(
                f"{path} is not a GGUF file. If it came from Git LFS or a web page, "
                "download the model itself."
            )
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            try:
                return _parse(_Cursor(data))
            except (struct.error, ArithmeticError, KeyError, TypeError, ValueError) as error:
                raise SetupError(
                    f"{path} is damaged or cut short ({error}). Download it again."
                ) from error


def _parse(cursor: _Cursor) -> Header:
    version, tensor_count, field_count = (cursor.number(code) for code in "IQQ")
    if version not in (2, 3) or max(tensor_count, field_count) > 2**20:
        raise ValueError(f"version {version} with {tensor_count} tensors")
    fields = {cursor.string(): cursor.value(cursor.number("I")) for _ in range(field_count)}
    if "general.architecture" not in fields and not fields.get("split.no"):
        raise ValueError("it names no architecture")
    offsets = {}
    for _ in range(tensor_count):
        name, dimensions = cursor.string(), cursor.number("I")
        cursor.position += 8 * dimensions + 4
        offsets[name] = cursor.number("Q")
    # Sizes come from the offsets, so a quantization newer than our tables still has one.
    data_start = cursor.position + -cursor.position % fields.get("general.alignment", 32)
    end = len(cursor.data) - data_start
    sizes = {}
    for name in sorted(offsets, key=offsets.__getitem__, reverse=True):
        sizes[name], end = end - offsets[name], offsets[name]
        if sizes[name] < 0:
            raise ValueError(f"tensor {name!a} lies past the end")
    return Header(fields, sizes)
