"""Replay's arithmetic, against a sampler that is simulated with known noise."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sealbench.endpoint.token_ids import FIELD, pack, tokens_in, with_packed_tokens
from sealbench.replay.draws import Reading, uniform_draws
from sealbench.replay.tolerance import RUN_ODDS, Misses, chance_of_at_least


def test_the_draws_are_those_of_the_standard_mersenne_twister():
    # The C++ standard gives the 10,000th word of seed 5489, and that is a draw's upper half.
    assert int(uniform_draws(5489, 5000)[-1] * 2**32) == 4123659995


@given(st.lists(st.integers(0, 2**24 - 1), min_size=1, max_size=50))
def test_tokens_survive_packing(tokens):
    assert tokens_in({FIELD: pack(tokens)}) == tokens


@pytest.mark.parametrize("text", ["", "AAA", "AA==", "AAA/", "ÄÄÄÄ", "AAAA\n", 7, None, [1]])
def test_what_no_server_sent_is_no_tokens(text):
    assert tokens_in({FIELD: text}) is None


def test_a_reply_that_quotes_the_servers_field_stays_as_it_is():
    quoted = r'{"content":"\"__verbose\":{\"tokens\":[1]}",'
    body = with_packed_tokens(quoted + '"__verbose":{"tokens":[1,2]}}')
    assert body == quoted + '"token_ids":"AAABAAAC"}'


def intervals(logits, temperature, allowed=True):
    weights = np.exp(logits / temperature) * allowed
    order, bounds = np.argsort(-weights), np.empty((len(logits), 2))
    high = np.cumsum(weights[order]) / weights.sum()
    bounds[order] = np.column_stack([high - weights[order] / weights.sum(), high])
    return bounds


def readings(seed, noise, written_at=0.6, other_weights=0.0, grammar=False, tokens=1200):
    """Write a reply with one arithmetic, and read it with two others."""
    chance, draws = np.random.default_rng(seed), iter(uniform_draws(seed, 2 * tokens))
    positions = [], []
    for logits in chance.normal(0, 1.5, (tokens, 6)):
        allowed = np.arange(6) > 0 if grammar and chance.random() < 0.3 else np.full(6, True)

        def drawn(bounds):
            draw = next(draws)
            return int(np.argmax((bounds[:, 0] <= draw) & (draw < bounds[:, 1])))

        theirs = logits + chance.normal(0, np.hypot(noise, other_weights), 6)
        if not allowed[token := drawn(intervals(theirs, written_at))]:
            token = drawn(intervals(theirs, written_at, allowed))
        for found in positions:
            ours = logits + chance.normal(0, noise, 6)
            bounds = intervals(ours, 0.6)
            found.append(dict(zip(("low", "high"), bounds[token], strict=True)))
            found[-1]["gap"] = ours.max() - ours[token]
            if grammar:
                again = intervals(ours, 0.6, allowed)[token].tolist()
                found[-1] |= {"again": again, "forbidden": bounds[~allowed].ravel().tolist()}
    sampler = {"temperature": 0.6, "ordered": True, "min_p": 0}
    return tuple(Reading.of(sampler | {"positions": each}, seed) for each in positions)


@pytest.mark.parametrize("grammar", [False, True])
def test_without_noise_no_token_misses(grammar):
    first, _ = readings(1, 0, grammar=grammar, tokens=300)
    assert (first.misses.sum(), first.shortfall.max(), first.redrawn.any()) == (0, 0, grammar)


@pytest.mark.parametrize(("seed", "grammar"), [(1, False), (2, True), (3, True)])
def test_two_readings_predict_an_honest_replys_misses(seed, grammar):
    misses = Misses.of([readings(seed, 0.06, grammar=grammar)])
    assert misses.found.sum() == pytest.approx(misses.honest.sum(), rel=0.35)
    assert misses.within_limits


@pytest.mark.parametrize(
    "cheat", [{"other_weights": 0.4}, {"written_at": 0.9}, {"written_at": 0.4}]
)
def test_other_weights_or_another_temperature_miss_too_often(cheat):
    assert Misses.of([readings(4, 0.06, **cheat)]).odds() < RUN_ODDS


def test_they_predict_a_greedy_replys_misses_too():
    chance, sampler = np.random.default_rng(0), {"temperature": 0, "ordered": True, "min_p": 0}
    written, *read = (chance.normal(0, 1, 4000) + chance.normal(0, 0.2, (3, 4000)) > 0).tolist()
    first, second = (
        Reading.of(
            sampler
            | {
                "positions": [
                    {"low": int(a != b), "high": 1, "gap": 0}
                    for a, b in zip(written, each, strict=True)
                ]
            },
            1,
        )
        for each in read
    )
    assert first.misses_against(second) == pytest.approx(first.misses, rel=0.15)


def test_the_tail_is_bounded_from_above_and_closely():
    exact = 0.0034543  # of 20 or more, where 10 are expected
    assert exact <= chance_of_at_least(20, 10) < 1.05 * exact
    assert chance_of_at_least(0, 0) == 1
