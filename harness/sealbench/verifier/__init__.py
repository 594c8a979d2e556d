"""Builds and runs untrusted programs, always inside a sandbox."""

from sealbench.verifier.bubblewrap import Bubblewrap
from sealbench.verifier.verifier import Verifier


def open_verifier() -> Verifier:
    """Raises SandboxError where no sandbox works."""
    return Verifier(Bubblewrap())
