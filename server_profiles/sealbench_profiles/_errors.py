"""The errors that preparing and serving a model raise.

SetupError              a profile, model, port or build is wrong or missing
└── ServerDidNotStart   all was in place, yet llama-server ended or never became ready
    └── LockRefused     it loaded the weights, and the system would not let it lock them
"""


class SetupError(Exception):
    """The message names the cause and the fix."""


class ServerDidNotStart(SetupError):
    """The message quotes the server's log."""


class LockRefused(ServerDidNotStart):
    """llama-server only warns of this, and would go on with the weights unlocked."""
