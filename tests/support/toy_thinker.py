"""Write tiny GGUF models whose reply is fixed by chosen weights.

A toy is a one-layer Llama with all-zero attention and feed-forward weights. The next
token then depends only on the current one: the embedding is a one-hot state and the
output matrix is a table of ranked successors. A real llama-server loads it in well under
a second and applies its real template, grammar, reasoning parser and budgets to it.

    python toy_thinker.py OUT_DIR [--variant NAME ...] [--answer TEXT] [--plain TEXT]

    variant   what the model emits
    clean     <think>Let me check this.</think>{"answer": "AAAA"}
    endless   thinks until stopped; answers if the server closes the thought for it
    leak      as clean, but its template declares no think tags, so nothing parses them
    silent    thinks, closes the thought and ends the turn without an answer
    fenced    as clean, with the JSON inside a Markdown code fence
    direct    the JSON alone, no thought

A toy ignores the prompt, so it cannot echo a nonce. With --plain it says that fixed text
in place of the JSON unless the request forces JSON: one file then passes a fixed-token
preflight and answers a benchmark prompt. One prompt byte costs one token; size -c for it.

Needs only the gguf and numpy packages. The same arguments give the same bytes.
"""

from __future__ import annotations

import argparse
import hashlib
import json
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import gguf
import numpy as np
from numpy.typing import NDArray

VARIANTS = ("clean", "endless", "leak", "silent", "fenced", "direct")

WIDTH = 32  # embedding size, which is also the most states a toy can have
CONTEXT = 65536
RANK_GAP = 40.0  # logits between ranks: too wide for temperature or seed to matter

UNKNOWN, BEGIN, END = "<unk>", "<s>", "</s>"
SYSTEM, USER, ASSISTANT = "<|system|>", "<|user|>", "<|assistant|>"
OPEN, CLOSE = "<think>", "</think>"
SPACE = "\u2581"  # how a SentencePiece vocabulary spells a space
THOUGHT = ("Let", " me", " check", " this.")

# The server finds the think tags by rendering an assistant turn with and without
# reasoning_content and comparing the two. This clause is all it needs.
THINK_CLAUSE = "{% if m.reasoning_content %}<think>{{ m.reasoning_content }}</think>{% endif %}"

Successors = dict[str, list[str]]


def chat_template(declare_tags: bool) -> str:
    """Return a template whose prompt always ends on the ASSISTANT token."""
    return (
        "{% for m in messages %}<|{{ m.role }}|>"
        + (THINK_CLAUSE if declare_tags else "")
        + "{{ m.content }}</s>{% endfor %}"
        + "{% if add_generation_prompt %}<|assistant|>{% endif %}"
    )


def successors(variant: str, answer: str, plain: str | None) -> Successors:
    """Map each token to the tokens that may follow it, best first.

    A lower rank is reached only when a grammar or a budget forbids the higher ones.
    """
    if variant not in VARIANTS:
        raise ValueError(f"unknown variant {variant!r}")
    # Three pieces, so that a token limit can cut the JSON short.
    reply = ['{"answer":', " " + json.dumps(answer), "}"]
    if variant == "fenced":
        reply = ["```json\n", *reply, "\n```"]
    table: Successors = {a: [b] for a, b in pairwise([*reply, END])}
    table.update({a: [b] for a, b in pairwise([OPEN, *THOUGHT, CLOSE])})
    if variant == "endless":
        table[THOUGHT[-1]] = [THOUGHT[1]]

    starts = [reply[0]]
    if plain is not None:
        taken = {*table, "", UNKNOWN, BEGIN, END, SYSTEM, USER, ASSISTANT, CLOSE}
        if plain in taken:
            raise ValueError(f"plain text {plain!r} is empty or already a token")
        table[plain] = [END]
        starts.insert(0, plain)
    table[CLOSE] = [END, *starts] if variant == "silent" else starts
    table[ASSISTANT] = starts if variant == "direct" else [OPEN, *starts]
    return table


def vocabulary(table: Successors) -> dict[str, gguf.TokenType]:
    """Return every token and its type, in id order."""
    kinds = {UNKNOWN: gguf.TokenType.UNKNOWN}
    kinds |= dict.fromkeys((BEGIN, END, SYSTEM, USER, ASSISTANT), gguf.TokenType.CONTROL)
    kinds |= dict.fromkeys((OPEN, CLOSE), gguf.TokenType.USER_DEFINED)
    kinds |= {f"<0x{byte:02X}>": gguf.TokenType.BYTE for byte in range(256)}
    for token in (" ", *table):
        kinds.setdefault(token, gguf.TokenType.NORMAL)
    return kinds


def tensors(table: Successors, tokens: Sequence[str]) -> dict[str, NDArray[np.float32]]:
    """Return weights that make the logits a look-up in the table."""
    ids = {token: i for i, token in enumerate(tokens)}
    embedding = np.zeros((len(tokens), WIDTH), np.float32)
    output = np.zeros((len(tokens), WIDTH), np.float32)
    # State 0 holds every token outside the table, and ends the turn.
    embedding[[ids[token] for token in tokens if token not in table], 0] = 1.0
    output[ids[END], 0] = RANK_GAP
    for state, (token, ranked) in enumerate(table.items(), start=1):
        embedding[ids[token], state] = 1.0
        for height, follower in enumerate(reversed(ranked), start=1):
            output[ids[follower], state] = RANK_GAP * height

    # RMS norm scales a one-hot vector by sqrt(WIDTH); this weight undoes that.
    norm = np.full(WIDTH, WIDTH**-0.5, np.float32)
    weights = {"token_embd": embedding, "output_norm": norm, "output": output}
    weights |= {"blk.0.attn_norm": norm, "blk.0.ffn_norm": norm}
    for name in ["attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down"]:
        weights[f"blk.0.{name}"] = np.zeros((WIDTH, WIDTH), np.float32)
    return weights


def write_toy(
    path: Path, variant: str, answer: str = "AAAA", plain: str | None = None, blocks: int = 1
) -> None:
    """Write one toy model to path."""
    table = successors(variant, answer, plain)
    template = chat_template(declare_tags=variant not in ("leak", "direct"))
    write_table(path, f"toy-{variant}", table, vocabulary(table), template, blocks)


def write_table(
    path: Path,
    name: str,
    table: Successors,
    kinds: dict[str, gguf.TokenType],
    template: str,
    blocks: int = 1,
) -> None:
    """Write a model that follows this table, with these tokens and this chat template."""
    tokens = list(kinds)

    out = gguf.GGUFWriter(path, "llama")
    out.add_name(name)
    out.add_file_type(gguf.LlamaFileType.ALL_F32)
    out.add_context_length(CONTEXT)
    out.add_block_count(blocks)
    out.add_embedding_length(WIDTH)
    out.add_feed_forward_length(WIDTH)
    out.add_head_count(1)
    out.add_head_count_kv(1)
    out.add_rope_dimension_count(WIDTH)
    out.add_layer_norm_rms_eps(1e-9)

    out.add_tokenizer_model("llama")
    out.add_token_list([token.replace(" ", SPACE) for token in tokens])
    out.add_token_types([int(kind) for kind in kinds.values()])
    out.add_token_scores([0.0] * len(tokens))
    out.add_unk_token_id(tokens.index(UNKNOWN))
    out.add_bos_token_id(tokens.index(BEGIN))
    out.add_eos_token_id(tokens.index(END))
    out.add_add_bos_token(False)
    out.add_add_space_prefix(False)
    out.add_chat_template(template)

    for tensor, values in tensors(table, tokens).items():
        for name in dict.fromkeys(tensor.replace("blk.0", f"blk.{n}") for n in range(blocks)):
            out.add_tensor(f"{name}.weight", values)
    out.write_header_to_file()
    out.write_kv_data_to_file()
    out.write_tensors_to_file()
    out.close()


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("out_dir", type=Path, help="receives toy-VARIANT.gguf")
    parser.add_argument("--variant", action="append", choices=VARIANTS, help="default: all")
    parser.add_argument("--answer", default="AAAA", help="value of the JSON answer key")
    parser.add_argument("--plain", help="reply when the request does not force JSON")
    args = parser.parse_args()

    args.out_dir.mkdir(parents=True, exist_ok=True)
    for variant in args.variant or VARIANTS:
        path = args.out_dir / f"toy-{variant}.gguf"
        try:
            write_toy(path, variant, args.answer, args.plain)
        except ValueError as error:
            parser.error(str(error))
        print(f"{hashlib.sha256(path.read_bytes()).hexdigest()}  {path}")


if __name__ == "__main__":
    main()
