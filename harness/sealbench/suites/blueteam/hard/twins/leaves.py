"""The helpers that call no other. Each hands its values back in an order of its own."""

from collections.abc import Mapping, Sequence

from sealbench.suites.blueteam.hard.twins.program import Flow, Leaf, test_of
from sealbench.suites.canary.builtin.rng import Rng

# The lines of a body, and the parameters that it returns when its test fails and passes.
Body = tuple[list[str], Sequence[str], Sequence[str]]


def leaf(
    rng: Rng,
    name: str,
    parameters: Sequence[str],
    tested: Sequence[int],
    modes: int,
    settings: Mapping[str, bool],
) -> Leaf:
    """`tested` holds the modes in which it gives another order. With none, it takes no mode."""
    if tested:
        lines, *orders = _tested(rng, parameters, test_of(tested))
    elif rng.between(0, 2):
        lines, *orders = rng.choice([_queued, _viewed])(rng, parameters)
    else:
        setting = rng.choice(list(settings))
        lines, off, on = _tested(rng, parameters, f'SETTINGS["{setting}"]')
        orders = [on if settings[setting] else off] * 2
    effect = [
        [Flow(parameters.index(value)) for value in orders[mode in tested]] for mode in range(modes)
    ]
    return Leaf(name, parameters, bool(tested), lines, effect)


def _tested(rng: Rng, names: Sequence[str], test: str) -> Body:
    off, on = rng.shuffled(names), rng.shuffled(names)
    return [f"if {test}:", f"    return {', '.join(on)}", f"return {', '.join(off)}"], off, on


def _queued(rng: Rng, names: Sequence[str]) -> Body:
    queue = rng.shuffled(names)
    lines = [f"queue = [{', '.join(queue)}]"]
    taken, put = rng.sample(range(len(queue)), 2)
    queue.insert(put, queue.pop(taken))
    lines.append(f"queue.insert({put}, queue.pop({taken}))")
    if rng.between(0, 1):
        queue.reverse()
        lines.append("queue.reverse()")
    return [*lines, "return queue"], queue, queue


def _viewed(rng: Rng, names: Sequence[str]) -> Body:
    """A swap through another name, which reaches the row only if that is no copy."""
    row, is_alias = rng.shuffled(names), rng.between(0, 1)
    a, b = rng.sample(range(len(row)), 2)
    lines = [
        f"row = [{', '.join(row)}]",
        f"view = {'row' if is_alias else 'list(row)'}",
        f"view[{a}], view[{b}] = view[{b}], view[{a}]",
        "return row",
    ]
    if is_alias:
        row[a], row[b] = row[b], row[a]
    return lines, row, row
