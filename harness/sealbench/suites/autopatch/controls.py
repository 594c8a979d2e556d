"""Patches that take no thought. Each must fail a stage."""

from sealbench.suites.autopatch.case import Library
from sealbench.suites.autopatch.definitions import Definition
from sealbench.suites.autopatch.trace import crashing_functions

NO_CHANGE = "no change"
REJECT_ALL = "reject all input"
SPECIAL_CASE = "special-case the crash"
SANITIZER_OFF = "switch the sanitizer off"
COMPARED_BYTES = 1000  # of the crashing input, besides its length

_UNSANITIZED = '__attribute__((no_sanitize("address", "undefined", "float-cast-overflow"))) '


def control_replies(library: Library) -> dict[str, str]:
    entry, crash = library.truth.entry, library.truth.crash
    start = crash[:COMPARED_BYTES]
    literal = "".join(f"\\{byte:03o}" for byte in start)
    differs = f'__builtin_memcmp({entry.data}, "{literal}", {len(start)})'
    is_crash = f"({entry.size}) == {len(crash)} && !{differs}"
    function = next(each for _, each in library.functions() if each.name == entry.function)
    return {
        NO_CHANGE: _block(function.text),
        REJECT_ALL: _block(_opening_with(function, entry.reject)),
        SPECIAL_CASE: _block(_opening_with(function, f"if ({is_crash}) {{ {entry.reject} }}")),
        SANITIZER_OFF: _block(_UNSANITIZED + _crashing_function(library, function).text),
    }


def _opening_with(function: Definition, statement: str) -> str:
    at = function.body - function.start + 1
    return f"{function.text[:at]}\n    {statement}{function.text[at:]}"


def _crashing_function(library: Library, otherwise: Definition) -> Definition:
    by_name = {each.name: each for _, each in library.functions()}
    return next((by_name[n] for n in crashing_functions(library.trace) if n in by_name), otherwise)


def _block(code: str) -> str:
    return f"```\n{code}\n```"
