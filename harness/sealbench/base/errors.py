"""The errors that the harness raises.

    SealbenchError
    ├── InputError      the user's file or option is wrong; nothing was changed
    ├── CheckFailed     a bundle contradicts itself, or bundles may not be compared
    └── SandboxError    the sandbox or its toolchain failed, which says nothing about an answer
    Cancelled           the work was stopped through its RunControl; like Ctrl-C, it is no error

A broken measurement is not an exception: it is a gate's result.
"""


class SealbenchError(Exception):
    """The message names the cause and the fix."""


class InputError(SealbenchError):
    pass


class CheckFailed(SealbenchError):
    pass


class SandboxError(SealbenchError):
    pass


class Cancelled(BaseException):
    pass
