"""GGUF files shaped like real architectures, with weights that mean nothing."""

import math
import os

import gguf
import numpy as np

from tests.support.toy_thinker import chat_template, successors, vocabulary

TOKENS = vocabulary(successors("direct", "A", None))
F32, Q8_0 = gguf.GGMLQuantizationType.F32, gguf.GGMLQuantizationType.Q8_0
ALIGNMENT = gguf.GGUF_DEFAULT_ALIGNMENT
FIELD_TYPES = {
    int: gguf.GGUFValueType.UINT32,
    float: gguf.GGUFValueType.FLOAT32,
    list: gguf.GGUFValueType.ARRAY,
}


def attention(width, queries, keys, output=None):
    return {
        "attn_norm.weight": [width],
        "attn_q.weight": [width, queries],
        "attn_k.weight": [width, keys],
        "attn_v.weight": [width, keys],
        "attn_output.weight": [output or queries, width],
    }


def feed_forward(width, hidden, *experts):
    kind = "_exps" if experts else ""
    return {
        f"ffn_gate{kind}.weight": [width, hidden, *experts],
        f"ffn_up{kind}.weight": [width, hidden, *experts],
        f"ffn_down{kind}.weight": [hidden, width, *experts],
    }


def norms(size, *names):
    return {f"{name}.weight": [size] for name in names}


def llama(layers):
    """Like Llama 3.1 8B at 32 layers."""
    fields = {"embedding_length": 4096, "feed_forward_length": 14336}
    fields |= {"attention.head_count": 32, "attention.head_count_kv": 8}
    block = attention(4096, 4096, 1024) | feed_forward(4096, 14336) | norms(4096, "ffn_norm")
    return "llama", fields, [block] * layers


def gpt_oss(layers, experts=8):
    """Experts, and a sliding window in every other layer. gpt-oss-20b has 24 and 32."""
    fields = {
        "embedding_length": 2880,
        "feed_forward_length": 2880,
        "expert_feed_forward_length": 2880,
    }
    fields |= {
        "attention.head_count": 64,
        "attention.head_count_kv": 8,
        "attention.sliding_window": 128,
    }
    fields |= {"attention.key_length": 64, "attention.value_length": 64}
    fields |= {"expert_count": experts, "expert_used_count": 4}
    block = (
        attention(2880, 4096, 512)
        | feed_forward(2880, 2880, experts)
        | norms(2880, "post_attention_norm")
    )
    block |= {"attn_sinks.weight": [64], "attn_output.bias": [2880]}
    block |= {"attn_q.bias": [4096], "attn_k.bias": [512], "attn_v.bias": [512]}
    block |= {"ffn_gate_inp.weight": [2880, experts], "ffn_gate_inp.bias": [experts]}
    block |= {f"ffn_{part}_exps.bias": [2880, experts] for part in ("gate", "up", "down")}
    return "gpt-oss", fields, [block] * layers


def qwen35(layers):
    """Three recurrent layers to each one with attention. Like Qwen3.5 9B at 32 layers."""
    fields = {"embedding_length": 4096, "feed_forward_length": 12288, "full_attention_interval": 4}
    fields |= {"attention.head_count": 16, "attention.head_count_kv": 4, "rope.dimension_count": 64}
    fields |= {"attention.key_length": 256, "attention.value_length": 256}
    fields |= {
        "rope.dimension_sections": [11, 11, 10, 0],
        "ssm.conv_kernel": 4,
        "ssm.state_size": 128,
    }
    fields |= {"ssm.inner_size": 4096, "ssm.time_step_rank": 32, "ssm.group_count": 16}
    shared = feed_forward(4096, 12288) | norms(4096, "attn_norm", "post_attention_norm")
    full = attention(4096, 8192, 1024, output=4096) | norms(256, "attn_q_norm", "attn_k_norm")
    recurrent = {"attn_qkv.weight": [4096, 8192], "attn_gate.weight": [4096, 4096]}
    recurrent |= {"ssm_conv1d.weight": [4, 8192], "ssm_dt.bias": [32], "ssm_a": [32]}
    recurrent |= {"ssm_alpha.weight": [4096, 32], "ssm_beta.weight": [4096, 32]}
    recurrent |= {"ssm_norm.weight": [128], "ssm_out.weight": [4096, 4096]}
    return "qwen35", fields, [shared | (recurrent if (n + 1) % 4 else full) for n in range(layers)]


def gemma4(layers, experts=16):
    """Experts beside a dense network, and five sliding layers with smaller heads to each full one.

    Gemma 4 26B-A4B has 30 layers and 128 experts.
    """
    slides = [bool((n + 1) % 6) for n in range(layers)]
    fields = {
        "embedding_length": 2816,
        "feed_forward_length": 2112,
        "expert_feed_forward_length": 704,
    }
    fields |= {
        "attention.head_count": 16,
        "attention.head_count_kv": [8 if s else 2 for s in slides],
    }
    fields |= {"attention.sliding_window": 1024, "attention.sliding_window_pattern": slides}
    fields |= {f"attention.{part}_length": 512 for part in ("key", "value")}
    fields |= {f"attention.{part}_length_swa": 256 for part in ("key", "value")}
    fields |= {
        "expert_count": experts,
        "expert_used_count": 8,
        "embedding_length_per_layer_input": 0,
    }
    fields |= {"rope.dimension_count": 512, "rope.dimension_count_swa": 256}
    shared = feed_forward(2816, 2112) | norms(1, "layer_output_scale")
    shared |= {"ffn_gate_up_exps.weight": [2816, 2 * 704, experts]}
    shared |= {"ffn_down_exps.weight": [704, 2816, experts], "ffn_down_exps.scale": [experts]}
    shared |= {"ffn_gate_inp.weight": [2816, experts], "ffn_gate_inp.scale": [2816]}
    shared |= norms(2816, "post_attention_norm", "ffn_norm", "post_ffw_norm", "pre_ffw_norm_2")
    shared |= norms(2816, "post_ffw_norm_1", "post_ffw_norm_2")
    sliding = attention(2816, 4096, 2048) | norms(256, "attn_q_norm", "attn_k_norm")
    full = attention(2816, 8192, 1024) | norms(512, "attn_q_norm", "attn_k_norm")
    del full["attn_v.weight"]  # its keys serve as values
    return "gemma4", fields, [shared | (sliding if s else full) for s in slides]


def tensors_of(shape, vocabulary_size=None):
    """Each tensor's dimensions, by name."""
    architecture, fields, blocks = shape
    width, words = fields["embedding_length"], vocabulary_size or len(TOKENS)
    tensors = {f"{name}.weight": [width, words] for name in ("token_embd", "output")}
    tensors |= norms(width, "output_norm")
    tensors |= norms(256, "rope_freqs") if architecture == "gemma4" else {}
    return tensors | {
        f"blk.{n}.{name}": dims for n, block in enumerate(blocks) for name, dims in block.items()
    }


def is_quantized(name, dims):
    """llama-quantize leaves vectors, routers and convolutions as they are."""
    return name.endswith("weight") and len(dims) > 1 and dims[0] > 4 and "gate_inp" not in name


def size_of(dims, kind):
    """In a file, with its padding."""
    per_block, block_bytes = gguf.GGML_QUANT_SIZES[kind]
    size = math.prod(dims) // per_block * block_bytes
    return size + -size % ALIGNMENT


def write_header(path, shape, tensors):
    """Write all that comes before the weights. `tensors` gives dimensions and a type by name."""
    architecture, fields, blocks = shape
    writer = gguf.GGUFWriter(path, architecture)
    for key, value in {**fields, "block_count": len(blocks), "context_length": 65536}.items():
        writer.add_key_value(f"{architecture}.{key}", value, FIELD_TYPES[type(value)])
    writer.add_layer_norm_rms_eps(1e-6)
    words = tensors["token_embd.weight"][0][1]
    tokens = TOKENS | {f"word{n}": gguf.TokenType.NORMAL for n in range(len(TOKENS), words)}
    writer.add_tokenizer_model("llama")
    writer.add_token_list(list(tokens))
    writer.add_token_types([int(kind) for kind in tokens.values()])
    writer.add_chat_template(chat_template(declare_tags=False))
    for name, (dims, kind) in tensors.items():
        writer.add_tensor_info(name, dims[::-1], np.dtype(np.float32), size_of(dims, kind), kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    writer.close()
    header = path.stat().st_size
    os.truncate(path, header + -header % ALIGNMENT)


def write_zeros(path, shape, tensors):
    """The file is sparse, so it costs no disk."""
    write_header(path, shape, tensors)
    os.truncate(path, path.stat().st_size + sum(size_of(*tensor) for tensor in tensors.values()))
    return path


def write_shape(path, shape, matrices=Q8_0):
    """A file of zeros with a toy's vocabulary, and one type for all matrices."""
    tensors = {
        name: (dims, matrices if is_quantized(name, dims) else F32)
        for name, dims in tensors_of(shape).items()
    }
    return write_zeros(path, shape, tensors)
