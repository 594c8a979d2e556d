"""One way in which a bundle is not what it should be."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Difference:
    file: str
    case: int | None
    detail: str
    conclusive: bool = True  # False: another toolchain or grader, or chance, may explain it
    name: str | None = None  # the case's own

    def __str__(self) -> str:
        case = "" if self.case is None else f", {self.name or f'case {self.case}'}"
        return f"{self.file}{case}: {self.detail}"
