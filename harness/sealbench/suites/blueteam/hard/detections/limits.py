"""The limits of a rule, apart so that a prompt can state them without loading pySigma."""

MODIFIERS = ("contains", "startswith", "endswith", "all", "cased", "exists", "windash", "re", "i")
MAX_RULE = 30_000  # characters
MAX_VALUES = 1_000
MAX_CONDITION = 4_000
MAX_NESTING = 10  # of its brackets
MAX_PATTERN_SIZE = 60_000  # RE2's instructions, over all values
