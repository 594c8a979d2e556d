"""Runs a Sigma rule on events, in bounded time and memory. pySigma parses it, and RE2 matches."""

import re
from collections.abc import Callable, Mapping, Sequence
from itertools import accumulate
from typing import Any

import re2  # type: ignore[import-untyped]
from sigma import conditions, types
from sigma.exceptions import SigmaError
from sigma.policy import SigmaPolicy
from sigma.policy.regex_engine import RE2RegexEngine
from sigma.rule.detection import SigmaDetections

from sealbench.base.text import quote
from sealbench.suites.blueteam.hard.detections.limits import (
    MAX_CONDITION,
    MAX_NESTING,
    MAX_PATTERN_SIZE,
    MAX_VALUES,
    MODIFIERS,
)

Event = Mapping[str, str]

_FLAGS = {re.IGNORECASE: "i", re.MULTILINE: "m", re.DOTALL: "s"}
_WILDCARDS: Mapping[object, str] = {
    types.SpecialChars.WILDCARD_MULTI: ".*",
    types.SpecialChars.WILDCARD_SINGLE: ".",
}


class _Patterns(RE2RegexEngine):
    """Compiles all of one rule's patterns within one budget, and logs nothing."""

    def __init__(self) -> None:
        super().__init__()
        self._options = re2.Options()
        self._options.log_errors = False
        self._options.never_capture = True
        self._options.max_mem = 1024**2
        self._compiled: dict[str, Any] = {}
        self._size = 0

    def compile(self, pattern: str, flags: int = 0) -> Any:
        letters = "".join(letter for flag, letter in _FLAGS.items() if flags & flag)
        pattern = f"(?{letters}){pattern}" if letters else pattern
        if pattern not in self._compiled:
            self._compiled[pattern] = re2.compile(pattern, self._options)
            self._size += self._compiled[pattern].programsize
            if self._size > MAX_PATTERN_SIZE:
                raise ValueError("its patterns are too large")
        return self._compiled[pattern]


def matching(detection: Mapping[Any, Any], events: Sequence[Event]) -> set[int]:
    """The positions of the events that a rule's `detection` matches. Raises ValueError."""
    try:
        _check_modifiers(detection)
        return _Search(detection, events).of_conditions()
    # pySigma trusts the types in a rule, and fails on others in many ways.
    except (SigmaError, re2.error, TypeError, AttributeError, LookupError, OverflowError) as error:
        raise ValueError(str(error)) from None
    except RecursionError:
        raise ValueError("it nests too deeply") from None


def _check_modifiers(value: object) -> None:
    """Before pySigma applies them: some multiply a value's size each time."""
    if isinstance(value, Mapping):
        for key in value:
            modifiers = str(key).split("|")[1:]
            if len(set(modifiers) & set(MODIFIERS)) < len(modifiers):
                raise ValueError(f"{quote(str(key))} has a modifier twice, or one not on offer")
        value = list(value.values())
    for item in value if isinstance(value, list) else ():
        _check_modifiers(item)


class _Search:
    def __init__(self, detection: Mapping[Any, Any], events: Sequence[Event]) -> None:
        self._events, self._patterns = events, _Patterns()
        self._rule = SigmaDetections.from_dict(dict(detection), policy=SigmaPolicy(self._patterns))
        self._values = 0
        self._named: dict[str, set[int]] = {}

    def of_conditions(self) -> set[int]:
        text = " ".join(self._rule.condition)
        depth = max(accumulate({"(": 1, ")": -1}.get(letter, 0) for letter in text), default=0)
        if len(text) > MAX_CONDITION or depth > MAX_NESTING:
            raise ValueError("its condition is too long, or nests too deeply")
        # Names are resolved here, each once. pySigma would copy a search for each mention.
        trees = [each.parse(postprocess=False) for each in self._rule.parsed_condition]
        return set().union(*map(self._of, trees))

    def _of(self, node: Any) -> set[int]:
        match node:
            case conditions.ConditionOR():
                return set().union(*map(self._of, node.args))
            case conditions.ConditionAND():
                return set.intersection(*map(self._of, node.args))
            case conditions.ConditionNOT():
                return set(range(len(self._events))) - self._of(node.args[0])
            case conditions.ConditionSelector():
                if not (named := node.resolve_referenced_detections(self._rule)):
                    raise ValueError(f"no search is named {quote(node.pattern)}")
                return self._of(node.cond_class(list(named)))
            case conditions.ConditionIdentifier():
                if node.identifier not in self._named:
                    self._named[node.identifier] = self._of(node.postprocess(self._rule))
                return self._named[node.identifier]
            case conditions.ConditionValueExpression():
                holds = self._test(node.value, anywhere=True)
                return {
                    n for n, event in enumerate(self._events) if any(map(holds, event.values()))
                }
        texts = [event.get(node.field) for event in self._events]
        if isinstance(node.value, types.SigmaNull | types.SigmaExists):
            exists = isinstance(node.value, types.SigmaExists) and node.value.exists
            return {n for n, text in enumerate(texts) if (text is not None) == exists}
        found = set(filter(self._test(node.value), {text for text in texts if text is not None}))
        return {n for n, text in enumerate(texts) if text in found}

    def _test(self, value: object, anywhere: bool = False) -> Callable[[str], object]:
        self._values += 1
        if self._values > MAX_VALUES:
            raise ValueError(f"it has over {MAX_VALUES:,} values")
        match value:
            case types.SigmaExpansion():
                tests = [self._test(each, anywhere) for each in value.values]
                return lambda text: any(test(text) for test in tests)
            case types.SigmaRegularExpression():
                flags = sum(value.sigma_to_python_flags[flag] for flag in value.flags)
                pattern = self._patterns.compile(str(value.regexp), flags)
                return lambda text: pattern.search(text)
            case types.SigmaString():
                parts = (_WILDCARDS.get(part) or re2.escape(part) for part in value.s)
                cased = isinstance(value, types.SigmaCasedString)
                pattern = self._patterns.compile("".join(parts), 0 if cased else re.IGNORECASE)
                return lambda text: (pattern.search if anywhere else pattern.fullmatch)(text)
        return self._test(types.SigmaString(str(value)), anywhere)
