"""A judge's reply, read strictly: None unless it says one thing, and says it plainly."""

import re
from collections.abc import Mapping

from sealbench.endpoint.marks import after_thought

# The languages of the multilingual cases, in which a judge tends to answer their questions.
_YES = "yes sí si sì sim oui ja да evet ya iya oo có ใช่ हाँ हां হ্যাঁ نعم 是 是的 はい 예 네"
_NO = (
    "no não non nein нет hay\u0131r tidak hindi không "
    "ไม่ ไม่ใช่ नहीं না لا 否 不 不是 いいえ 아니요 아니오"
)
YES_OR_NO = dict.fromkeys(_YES.split(), "yes") | dict.fromkeys(_NO.split(), "no")

_CLAUSE = re.compile("[^\n.,:;!()\u2013\u2014\u3001\u3002\uff01\uff0c\u0964\u060c]+")
_DRESSING = " \t\r*_`#\"'[]\u201c\u201d"


def one_word(reply: str | None, meanings: Mapping[str, str]) -> str | None:
    """The meaning of the words that stand as clauses of their own, if they agree."""
    clauses = _CLAUSE.finditer(after_thought(reply or "").lower())
    said = {meanings.get(clause[0].strip(_DRESSING)) for clause in clauses} - {None}
    return said.pop() if len(said) == 1 else None


def json_value(reply: str | None, key: str) -> str | None:
    """The bare or quoted word or number that every mention of a key has, however it is wrapped."""
    mention = rf'"{key}"\s*+:\s*+"?([\w.-]{{1,20}})"?\s*+[,}}]'
    said = set(re.findall(mention, after_thought(reply or "").lower()))
    return said.pop() if len(said) == 1 else None


def json_flag(reply: str | None, key: str) -> bool | None:
    return {"true": True, "1": True, "false": False, "0": False}.get(json_value(reply, key) or "")
