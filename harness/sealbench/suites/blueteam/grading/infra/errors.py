"""The three ways in which files can leave a question without an answer."""

from pydantic import ValidationError


class Invalid(ValueError):
    """The real system would reject the files, or not start them. The fix fails."""


class TooLarge(ValueError):
    """The files are past a limit on size or work. The fix fails."""


class Undecidable(ValueError):
    """The files use something valid that is not evaluated. That is our gap, not the fix's."""


# Those, and what a value of the wrong shape raises deep in an evaluator.
MALFORMED = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError)


def cause_of(error: Exception) -> str:
    """Python's own wording varies with its version, and a stored detail must not."""
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        return f"{error.title} {'.'.join(map(str, first['loc']))}: {first['msg']}"
    if isinstance(error, KeyError):
        return f"{error} is missing"
    is_ours = isinstance(error, Invalid | TooLarge | Undecidable)
    return str(error) if is_ours else "a value has the wrong form"
