"""Reads an answer's keys, lists and words in any spelling that has one plain meaning.

Every kind of case reads its answer through this. The JSON is hostile, and of any shape.
"""

import difflib
import re
from collections.abc import Collection, Iterator, Mapping
from functools import lru_cache

AMBIGUOUS = object()  # two keys of one meaning hold different values
LONGEST_PHRASE = 500

Vocabulary = Mapping[str, Collection[str]]  # each term, with its other names

_WORD = re.compile(r"[A-Z]{2,}s?(?![a-z])\d*|[A-Z]?[a-z]+\d*|[A-Z]\d*|\d+")
_PLURAL = re.compile(r"(?<=ss)es$|(?<=sh)es$|(?<=ch)es$|(?<=[^s])s$")
_NOTHING = re.compile(
    r"\W*(?:(?:none|null|nil|n/?a|unknown|not applicable|nothing)(?: (?:found|identified|needed"
    r"|required|observed|detected))?"
    r"|no(?: \w+){1,3} (?:found|identified|needed|required)"
    r"|no (?:finding|issue|edit|fix|change|action)e?s?)?\W*",
    re.IGNORECASE,
)
_NEGATION = re.compile(r"\b(?:do not|don t|not|never|avoid|without|no)\b")


def words_of(text: str) -> str:
    """Lower-case singular words: `attackerIPs` and `Attacker-IP` both give "attacker ip"."""
    words = (word.lower() for word in _WORD.findall(text[:LONGEST_PHRASE]))
    return " ".join(_PLURAL.sub("", re.sub("ies$", "y", word)) for word in words)


def as_list(value: object) -> list[object]:
    return value if isinstance(value, list) else [value]


def is_empty(value: object) -> bool:
    """Whether it is null, or a way to say so, such as "N/A" or a template left blank."""
    if isinstance(value, str):
        return len(value) < 60 and bool(_NOTHING.fullmatch(value))
    if isinstance(value, dict | list):
        items = value.values() if isinstance(value, dict) else value
        return all(item == 0 or is_empty(item) for item in items)
    return value is None


def text_of(value: object) -> str:
    """A string or number, or a list of them, as one text."""
    return ", ".join(str(part) for part in as_list(value) if type(part) in (str, int, float))


class Fields:
    """An object of an answer. A look-up names the key that was asked for, then its synonyms."""

    def __init__(self, value: object, heading: str = "") -> None:
        self.heading = heading  # its key, where a mapping stands for a list
        self.bare = None if isinstance(value, dict) else value  # what stands for the object
        self._items = list(value.items()) if isinstance(value, dict) else []
        self._read: set[str] = set()

    @classmethod
    def of_answer(cls, answer: Mapping[str, object], *known: str) -> "Fields":
        """An answer, with its own groups opened, as in {"entities": {"hosts": []}}."""
        fields = cls(dict(answer))
        own = {key for name in known for key, _ in fields.items(name)}
        groups = {k: v for k, v in answer.items() if isinstance(v, dict) and k not in own}
        fields._items += [item for group in groups.values() for item in group.items()]
        fields._read = set(groups)
        return fields

    def items(self, *names: str) -> list[tuple[str, object]]:
        wanted = _keys(names)
        found = [
            (key, value)
            for key, value in self._items
            if _key(key) in wanted or _is_misspelled(key, names[0])
        ]
        self._read.update(key for key, _ in found)
        return found

    def has(self, *names: str) -> bool:
        return bool(self.items(*names))

    def all(self, *names: str) -> list[object]:
        """The values under the key that was asked for, or else under its synonyms."""
        given = [value for _, value in self.items(*names) if not is_empty(value)]
        return [value for _, value in self.items(names[0]) if not is_empty(value)] or given

    def one(self, *names: str) -> object:
        """The value, which may be blank; None without one; AMBIGUOUS where synonyms disagree."""
        given = [value for _, value in self.items(*names) if value is not None]
        given = [value for _, value in self.items(names[0]) if value is not None] or given
        return AMBIGUOUS if any(value != given[0] for value in given) else next(iter(given), None)

    def entries(self, names: Collection[str], keys: Collection[str]) -> list["Fields"]:
        """The items of a list. `keys` tell a lone item from a mapping that stands for a list."""
        return [entry for value in self.all(*names) for entry in _entries(value, keys)]

    def unread(self) -> dict[str, object]:
        """What it holds under keys that no look-up has asked for."""
        return {k: v for k, v in self._items if k not in self._read and not is_empty(v)}

    def may_hide(self, *names: str) -> bool:
        """Whether that field is absent, and a list or object under an unknown key may be it."""
        unknown = self.unread().values()
        return not self.has(*names) and any(isinstance(value, list | dict) for value in unknown)


def terms_in(text: str, vocabulary: Vocabulary) -> list[str]:
    """The terms that a phrase names before any negation, by their own names or else by others."""
    said = _NEGATION.split(words_of(text), maxsplit=1)[0]

    def names(name: str) -> bool:
        return f" {_term(name)} " in f" {said} " or _key(name) == said.replace(" ", "")

    own = [term for term in vocabulary if names(term)]
    return own or [term for term, others in vocabulary.items() if any(map(names, others))]


def is_negated(text: str) -> bool:
    return bool(_NEGATION.match(words_of(text)))


def _entries(value: object, keys: Collection[str], heading: str = "") -> Iterator[Fields]:
    if isinstance(value, list):
        for item in value:
            is_row = isinstance(item, list) and not _is_group(item)  # as in [["scanning", "a:1"]]
            yield from [Fields(item)] if is_row and item else _entries(item, keys, heading)
    elif isinstance(value, dict) and not heading and _is_mapping(value, keys):
        for key, item in value.items():
            if _is_group(item):
                yield from _entries(item, keys, key)
            elif not is_empty(item):
                yield Fields(item, key)
    elif not is_empty(value):
        yield Fields(value, heading)


def _is_mapping(value: dict[str, object], keys: Collection[str]) -> bool:
    return not Fields(value).has(*keys) or all(v == [] or _is_group(v) for v in value.values())


def _is_group(value: object) -> bool:
    return isinstance(value, list) and any(isinstance(item, dict) for item in value)


_term = lru_cache(maxsize=1024)(words_of)


@lru_cache(maxsize=256)
def _keys(names: tuple[str, ...]) -> frozenset[str]:
    return frozenset(map(_key, names))


def _key(key: str) -> str:
    return _term(key[:80]).replace(" ", "")


def _is_misspelled(key: str, name: str) -> bool:
    """A letter dropped, added or changed in a long name."""
    given, wanted = _key(key), _key(name)
    if len(wanted) < 7 or abs(len(given) - len(wanted)) > 1 or given[:2] != wanted[:2]:
        return False
    same = sum(b.size for b in difflib.SequenceMatcher(None, given, wanted).get_matching_blocks())
    return same >= max(len(given), len(wanted)) - 1
