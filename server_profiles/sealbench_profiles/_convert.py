"""Converts SmolLM2 weights from safetensors to GGUF, with neither PyTorch nor transformers."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray

from sealbench_profiles._errors import SetupError

# The tokenizer's splitting rules are named in a GGUF, not stored, and only this one is known.
SMOLLM_PRE_TOKENIZERS = ["Digits", "ByteLevel"]


def convert(weights: Path, target: Path, name: str) -> None:
    """The model's three JSON files lie beside `weights`."""
    try:
        config, tokenizer, tokenizer_config = (
            json.loads(weights.with_name(f"{stem}.json").read_bytes())
            for stem in ("config", "tokenizer", "tokenizer_config")
        )
        splitters = [step["type"] for step in tokenizer["pre_tokenizer"]["pretokenizers"]]
        if config["model_type"] != "llama" or splitters != SMOLLM_PRE_TOKENIZERS:
            raise ValueError("it is of another family")
        writer = gguf.GGUFWriter(target, "llama")
        writer.add_name(name)
        _add_shape(writer, config)
        _add_tokenizer(writer, config, tokenizer, tokenizer_config["chat_template"])
        for tensor_name, values in _tensors(weights, config):
            writer.add_tensor(tensor_name, values)
    except (FileNotFoundError, KeyError, TypeError, ValueError) as error:
        raise SetupError(
            f"Cannot convert {name} ({error}): only SmolLM2 converts. Name a GGUF file instead."
        ) from error
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _add_shape(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_F16)
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])


def _add_tokenizer(
    writer: gguf.GGUFWriter, config: dict[str, Any], tokenizer: dict[str, Any], template: str
) -> None:
    ids = tokenizer["model"]["vocab"]
    tokens = sorted(ids, key=ids.get)
    special = {token["content"] for token in tokenizer["added_tokens"] if token["special"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens]
    )
    writer.add_token_merges(tokenizer["model"]["merges"])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(template)


def _tensors(weights: Path, config: dict[str, Any]) -> Iterator[tuple[str, NDArray[Any]]]:
    data = np.memmap(weights, mode="r")
    start = 8 + int.from_bytes(data[:8].tobytes(), "little")
    index = json.loads(data[8:start].tobytes())
    index.pop("__metadata__", None)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    for name, entry in sorted(index.items()):
        target = names.get_name(name, try_suffixes=(".weight",))
        if entry["dtype"] != "BF16" or target is None:
            raise ValueError(f"tensor {name} is unknown or not BF16")
        first, last = entry["data_offsets"]
        upper_halves = data[start + first : start + last].view("<u2").astype(np.uint32)
        values = (upper_halves << 16).view(np.float32).reshape(entry["shape"])
        if count := heads.get(name.split(".")[-2]):
            # llama.cpp rotates neighbouring rows; the source pairs row i with row i + half.
            halves = values.reshape(count, 2, -1, values.shape[1])
            values = halves.swapaxes(1, 2).reshape(values.shape)
        yield target, values.astype(np.float16) if values.ndim > 1 else values
