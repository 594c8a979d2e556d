"""The base of the harness's stored types."""

from typing import Any, Self

from pydantic import BaseModel


class Frozen(BaseModel, frozen=True):
    def but(self, **changes: Any) -> Self:
        """Copy it with other values in these fields. They are not validated."""
        return self.model_copy(update=changes)
