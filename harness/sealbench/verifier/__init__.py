"""Builds and runs untrusted programs, always inside a sandbox."""

from sealbench.verifier.verifier import Verifier


def open_verifier(build: bool = True) -> Verifier:
    """Raises SandboxError where no sandbox works. `build` allows building the verifier image."""
    from sealbench.verifier.choice import open_sandbox

    return Verifier(open_sandbox(build))
