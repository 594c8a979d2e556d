"""Reads the patch in a reply's code fences: unified diffs, and rewritten definitions."""

import re
from collections.abc import Mapping, Sequence
from difflib import SequenceMatcher
from itertools import groupby
from textwrap import dedent
from typing import NamedTuple

from sealbench.suites.autopatch.definitions import Definition, definitions_in
from sealbench.suites.blueteam.grading.review.diffs import hunks_in, is_diff
from sealbench.suites.blueteam.grading.review.edits import MOST_EDITS, apply_edits
from sealbench.suites.blueteam.grading.review.patching import LARGEST_FILE, EditError

_FENCE = re.compile(
    r"```++([^\n`]*+)\n(.*?)(?:^[ \t]*+```|```[ \t]*+$|\Z)", re.DOTALL | re.MULTILINE
)


class Block(NamedTuple):
    text: str
    is_diff: bool


def blocks_in(reply: str | None) -> list[Block]:
    """List the code blocks. A reply with no fence is one, if it is a diff or ends as code does."""
    text = (reply or "").replace("\r\n", "\n")
    if fences := _FENCE.findall(text):
        return [_block(code, tag.strip()) for tag, code in fences]
    return [_block(text)] if is_diff(text) or text.rstrip().endswith("}") else []


def _block(code: str, tag: str = "") -> Block:
    if is_diff(code) or (tag in ("diff", "patch") and any(hunks_in(code))):
        return Block(code, True)
    return Block(dedent(code), False)


def fenced(diff: str) -> str:
    """Put a diff as a model would."""
    return f"```diff\n{diff.rstrip()}\n```"


def patched(sources: Mapping[str, str], reply: str | None) -> dict[str, str]:
    """Apply a reply's blocks in order, and return all the files. Raises EditError."""
    blocks = list(dict.fromkeys(reversed(blocks_in(reply))))[::-1]  # a repeat applies once
    if len(blocks) > MOST_EDITS or sum(len(block.text) for block in blocks) > LARGEST_FILE:
        raise EditError(f"it has over {MOST_EDITS} blocks or {LARGEST_FILE:,} characters")
    files, is_patch = dict(sources), False
    for are_diffs, group in groupby(blocks, key=lambda block: block.is_diff):
        texts = [block.text for block in group]
        if are_diffs:
            edits = [{"diff": text} for text in texts if any(hunks_in(text))]
            files, is_patch = apply_edits(files, edits), is_patch or bool(edits)
        else:
            is_patch |= _redefine(files, texts)
    if not is_patch:
        raise EditError(
            "it has no + or - line of a diff, and no whole function or type of the library"
        )
    return files


def _redefine(files: dict[str, str], blocks: Sequence[str]) -> bool:
    """Put each definition in the place of its namesake. Returns whether any has one.

    A new one goes before the next that has a namesake, or else before the last.
    """
    known = {each.key for text in files.values() for each in definitions_in(text)}
    given = _definitions_given(blocks, known)
    includes = [each for each in given if each.kind == "include"]
    groups: list[list[Definition]] = [[]]
    for each in given:
        if each.kind != "include":
            groups[-1].append(each)
            groups += [[]] * (each.key in known)
    if len(groups) == 1:
        return False
    trailing = groups.pop()
    groups[-1][-1:-1] = trailing
    changed = {name for group in groups if (name := _replace(files, group))}
    for name in changed:
        missing = (i.text for i in includes if i.name not in files[name] and i.name[1:-1] != name)
        files[name] = "".join(f"{line}\n" for line in missing) + files[name]
    return True


def _definitions_given(blocks: Sequence[str], known: set[tuple[str, str]]) -> list[Definition]:
    """A later block's definition takes an earlier one's place, as a fix follows a quotation."""
    given: dict[tuple[str, str], list[Definition]] = {}
    for block in blocks:
        found = [each for each in definitions_in(block) if each.name != "main"]
        if not any(each.key in known for each in found):  # an excerpt, or only additions
            found = [each for each in found if each.kind not in ("variable", "prototype")]
        if len(given) + len(found) > MOST_EDITS:
            raise EditError(f"it has over {MOST_EDITS} definitions")
        for key in dict.fromkeys(each.key for each in found):
            given.pop(key, None)
            given[key] = [each for each in found if each.key == key]
    return [each for overloads in given.values() for each in overloads]


def _replace(files: dict[str, str], group: Sequence[Definition]) -> str | None:
    """Put the group where its last member's namesake is. Returns the file, if that changes it."""
    new = group[-1]

    def likeness(place: tuple[str, Definition]) -> float:
        return SequenceMatcher(None, place[1].text.split()[:500], new.text.split()[:500]).ratio()

    places = [(n, old) for n in files for old in definitions_in(files[n]) if old.key == new.key]
    if not places:
        raise EditError(f"it is not clear where {new.name[:80]} belongs")
    name, old = max(places, key=likeness)  # of overloads, or static functions in several files
    text = "\n\n".join(each.text for each in group)
    if text.split() == old.text.split():
        return None
    files[name] = files[name][: old.start] + text + files[name][old.end :]
    return name
