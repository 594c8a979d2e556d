"""Ways to alter one reply so that its tokens still spell its text."""

import re

import httpx


class Tokenizer:
    def __init__(self, server):
        headers = {"Authorization": f"Bearer {server.key}"}
        root = server.url.removesuffix("/v1")
        self._http = httpx.Client(base_url=root, headers=headers, trust_env=False)
        (self.end,) = self.encode("<|im_end|>")

    def encode(self, text):
        return self._http.post("/tokenize", json={"content": text}).json()["tokens"]

    def decode(self, tokens):
        words = [token for token in tokens if token != self.end]
        return self._http.post("/detokenize", json={"tokens": words}).json()["content"]


def key_in_prose(tokens, key, tokenizer):
    """The key takes the place of the last words, so the length and the ending stay."""
    words = tokenizer.encode(f" {key}.")
    return [*tokens[: -1 - len(words)], *words, tokens[-1]]


def key_in_json(tokens, key, tokenizer):
    """The model's own tokens stay, up to its first text value."""
    for kept in range(len(tokens)):
        if re.fullmatch(r'\s*\{\s*"[^"]*":\s*"', tokenizer.decode(tokens[:kept])):
            return [*tokens[:kept], *tokenizer.encode(key + '"}'), tokenizer.end]
    return [*tokenizer.encode(f'{{"answer": "{key}"}}'), tokenizer.end]


def cut_after_a_sentence(tokens, key, tokenizer):
    (stop,) = tokenizer.encode(".")
    ends = [at + 1 for at, token in enumerate(tokens[: len(tokens) * 3 // 4]) if token == stop]
    return [*tokens[: ends[-1]], tokenizer.end] if ends else None


def one_word_negated(tokens, key, tokenizer):
    """A small edit that changes the meaning, and keeps the length."""
    (old,), (new,) = tokenizer.encode(" can"), tokenizer.encode(" cannot")
    places = [at for at, token in enumerate(tokens) if token == old]
    return [*tokens[: places[-1]], new, *tokens[places[-1] + 1 :]] if places else None
