"""Tells the models among a repository's files apart, by their quantization."""

import difflib
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from sealbench_profiles._model import part_names, whole_stem

_QUANTIZATION = re.compile(
    r"(?i)(?<![a-z0-9])(UD-)?([IT]?Q\d(_[A-Z0-9]{1,3}){0,3}|B?FP?(16|32)|(MX|NV)FP4(_MOE)?)"
    r"(?![a-z0-9])"
)
# llama.cpp's names for the GGUF files that go with a model and are none.
_COMPANION = re.compile(r"(?i)mmproj|^imatrix|imatrix\.gguf$|^(mtp|eagle3|dflash|dspark)-")
_PROJECTOR_PRECISIONS = ("F16", "BF16", "Q8_0", "F32")


@dataclass(frozen=True)
class Variant:
    tag: str  # its quantization, or its file where that does not tell it from another
    file: str  # the first part, of a split model
    projector: str | None

    def answers_to(self, tag: str) -> bool:
        name = PurePosixPath(self.file).name
        known = (self.tag, quantization(self.file), self.file, name, whole_stem(name))
        return tag.lower() in (text.lower() for text in known if text)


def files_in(folder: Path) -> list[str]:
    """The GGUF files below a folder, broken links included."""
    return [
        str(path.relative_to(folder))
        for path in folder.rglob("*")
        if path.suffix.lower() == ".gguf" and not path.name.startswith(".")
    ]


def variants(files: Iterable[str]) -> list[Variant]:
    firsts = sorted({part_names(file)[0] for file in files if file.lower().endswith(".gguf")})
    projectors = list(filter(is_projector, firsts))
    models = [file for file in firsts if not _COMPANION.search(PurePosixPath(file).name)]
    tags = {file: quantization(file) for file in models}
    uses = Counter(tags.values())
    return [
        Variant(tag if tag and uses[tag] == 1 else file, file, _projector(file, projectors))
        for file, tag in tags.items()
    ]


def is_projector(file: str) -> bool:
    return "mmproj" in PurePosixPath(file).name.lower()


def quantization(file: str) -> str | None:
    """What the file's name says, such as Q4_K_M."""
    found = [match[0] for match in _QUANTIZATION.finditer(file)]
    return found[-1].upper() if found else None


def _projector(model: str, projectors: Iterable[str]) -> str | None:
    """Of those beside the model or above it: the closest, the most alike, then by precision."""

    def merit(file: str) -> tuple[int, float, int]:
        ours, theirs = (
            _QUANTIZATION.sub("", PurePosixPath(name).name.lower()) for name in (model, file)
        )
        precisions = (*_PROJECTOR_PRECISIONS, precision := quantization(file))
        alike = difflib.SequenceMatcher(None, ours, theirs).ratio()
        return file.count("/"), alike, -precisions.index(precision)

    above = [
        file for file in projectors if PurePosixPath(file).parent in PurePosixPath(model).parents
    ]
    return max(above, key=merit, default=None)
