"""The errors that preparing and serving a model raise.

SetupError              a profile, model, port or build is wrong or missing
└── ServerDidNotStart   all was in place, yet llama-server ended or never became ready
"""


class SetupError(Exception):
    """The message names the cause and the fix."""


class ServerDidNotStart(SetupError):
    """The message quotes the server's log."""
