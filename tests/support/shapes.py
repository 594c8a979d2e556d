"""GGUF files of zeros, shaped like real architectures. They are sparse, so they cost no disk."""

import math
import os

import gguf
import numpy as np

from tests.support.toy_thinker import chat_template, successors, vocabulary

TOKENS = vocabulary(successors("direct", "A", None))
F32, Q8_0 = gguf.GGMLQuantizationType.F32, gguf.GGMLQuantizationType.Q8_0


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


def gpt_oss(layers):
    """Experts, and a sliding window in every other layer."""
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
    fields |= {"expert_count": 8, "expert_used_count": 4}
    block = (
        attention(2880, 4096, 512)
        | feed_forward(2880, 2880, 8)
        | norms(2880, "post_attention_norm")
    )
    block |= {"attn_sinks.weight": [64], "attn_output.bias": [2880]}
    block |= {"ffn_gate_inp.weight": [2880, 8], "ffn_gate_inp.bias": [8]}
    block |= {f"ffn_{part}_exps.bias": [2880, 8] for part in ("gate", "up", "down")}
    return "gpt-oss", fields, [block] * layers


def qwen35(layers):
    """Three recurrent layers to each one with attention."""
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


def gemma4(layers):
    """Experts beside a dense network, and five sliding layers with smaller heads to each full one."""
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
    fields |= {"expert_count": 16, "expert_used_count": 8, "embedding_length_per_layer_input": 0}
    fields |= {"rope.dimension_count": 512, "rope.dimension_count_swa": 256}
    shared = feed_forward(2816, 2112) | feed_forward(2816, 704, 16)
    shared |= {"ffn_gate_inp.weight": [2816, 16], "ffn_gate_inp.scale": [2816]}
    shared |= norms(2816, "post_attention_norm", "ffn_norm", "post_ffw_norm", "pre_ffw_norm_2")
    shared |= norms(2816, "post_ffw_norm_1", "post_ffw_norm_2")
    sliding = attention(2816, 4096, 2048) | norms(256, "attn_q_norm", "attn_k_norm")
    full = attention(2816, 8192, 1024) | norms(512, "attn_q_norm", "attn_k_norm")
    return "gemma4", fields, [shared | (sliding if s else full) for s in slides]


def write_shape(path, shape, matrices=Q8_0):
    architecture, fields, blocks = shape
    width = fields["embedding_length"]
    writer = gguf.GGUFWriter(path, architecture)
    for key, value in {**fields, "block_count": len(blocks), "context_length": 65536}.items():
        add = writer.add_array if isinstance(value, list) else writer.add_uint32
        add(f"{architecture}.{key}", value)
    writer.add_layer_norm_rms_eps(1e-6)
    writer.add_tokenizer_model("llama")
    writer.add_token_list(list(TOKENS))
    writer.add_token_types([int(kind) for kind in TOKENS.values()])
    writer.add_chat_template(chat_template(declare_tags=False))

    tensors = {f"{name}.weight": [width, len(TOKENS)] for name in ("token_embd", "output")}
    tensors |= norms(width, "output_norm")
    tensors |= norms(256, "rope_freqs") if architecture == "gemma4" else {}
    tensors |= {
        f"blk.{n}.{name}": dims for n, block in enumerate(blocks) for name, dims in block.items()
    }
    total = 0
    for name, dims in tensors.items():
        kind = matrices if name.endswith("weight") and len(dims) > 1 and dims[0] > 4 else F32
        per_block, block_bytes = gguf.GGML_QUANT_SIZES[kind]
        size = math.prod(dims) // per_block * block_bytes
        writer.add_tensor_info(name, dims[::-1], np.dtype(np.float32), size, kind)
        total += size + -size % 32
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    writer.close()
    header = path.stat().st_size
    os.truncate(path, header + -header % 32 + total)
    return path
