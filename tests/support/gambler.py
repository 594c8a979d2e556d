"""A toy model that really samples: it babbles words, each with odds that follow from the last."""

import gguf
import numpy as np

from tests.support.toy_thinker import ASSISTANT, END, chat_template, vocabulary, write_table

WORDS = [" the", " a", " port", " key", " log", " host", " is", " was", " open", " shut", " old"]
KEY = " K7x9Q"  # a token that it never says


def write_gambler(path, seed=0):
    """Write the model, and return its tokens in the order of their IDs."""
    table = {token: [END] for token in (ASSISTANT, KEY, *WORDS)}
    kinds = vocabulary(table)
    write_table(path, "gambler", table, kinds, chat_template(declare_tags=False))
    tokens, chance = list(kinds), np.random.default_rng(seed)
    output = next(t.data for t in gguf.GGUFReader(path, "r+").tensors if t.name == "output.weight")
    output[[tokens.index(word) for word in WORDS]] = chance.normal(30, 1, (len(WORDS), 32))
    output[tokens.index(END)] = 0
    output[tokens.index(END), 1 + list(table).index(" shut")] = 31.5
    output.flush()
    return tokens
