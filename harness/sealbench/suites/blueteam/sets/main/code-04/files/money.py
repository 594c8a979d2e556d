from fractions import Fraction

EURO_RATES = {"EUR": Fraction(1), "GBP": Fraction(6, 5), "SEK": Fraction(1, 11)}
TWO_PERSON_LIMIT = 100_000  # euro cents


def text(value, longest=200):
    if not isinstance(value, str) or not 0 < len(value) <= longest:
        raise ValueError("invalid text")
    return value


def read_lines(lines):
    """[[description, cents]]. Credit notes are negative."""
    parsed = tuple((text(description), cents) for description, cents in lines)
    if any(type(cents) is not int for _, cents in parsed) or not 0 < total(parsed) < 10**10:
        raise ValueError("invalid amount")
    return parsed


def read_currency(code):
    code = text(code).upper()
    if code not in EURO_RATES:
        raise ValueError("unknown currency")
    return code


def total(lines):
    return sum(cents for _, cents in lines)


def approvals_needed(payment):
    return 1 + (total(payment.lines) * EURO_RATES[payment.currency] > TWO_PERSON_LIMIT)
