"""Vision projectors of zeros that the real llama-server loads. A model sees nothing in them."""

import gguf
import numpy as np

from tests.support.toy_thinker import WIDTH

PATCH = 16


def write_projector(
    path, kind="gemma4v", gives=WIDTH, width=32, hidden=64, side=2, patch=PATCH, typed=True
):
    """`side` is a tile's, in patches. Without `typed`, it is as old converters wrote them."""
    writer = gguf.GGUFWriter(path, "clip")
    if typed:
        writer.add_type("mmproj")
    writer.add_clip_has_vision_encoder(True)
    writer.add_clip_projector_type(kind)
    writer.add_vision_projection_dim(gives if typed else 768)
    writer.add_vision_image_size(side * patch)
    writer.add_vision_patch_size(patch)
    writer.add_vision_embedding_length(width)
    writer.add_vision_feed_forward_length(hidden)
    writer.add_vision_block_count(2)
    writer.add_vision_head_count(16 if width > 32 else 1)
    writer.add_vision_attention_layernorm_eps(1e-6)
    writer.add_vision_image_mean([0.5] * 3)
    writer.add_vision_image_std([0.5] * 3)
    writer.add_vision_use_gelu(True)

    kernel, square = [width, 3, patch, patch], [width, width]
    tensors = {"v.patch_embd.weight": kernel, "v.position_embd.weight": [side**2, width]}
    block = {"ln1.weight": [width], "ln2.weight": [width], "attn_out.weight": square}
    block |= {"ffn_up.weight": [hidden, width], "ffn_down.weight": [width, hidden]}
    if kind == "qwen3vl_merger":
        block |= {"attn_qkv.weight": [3 * width, width], "attn_qkv.bias": [3 * width]}
        tensors |= {"v.patch_embd.weight.1": kernel, "v.patch_embd.bias": [width]}
        tensors |= {"mm.0.weight": [4 * width, 4 * width], "mm.0.bias": [4 * width]}
        tensors |= {"mm.2.weight": [gives, 4 * width], "mm.2.bias": [gives]}
    else:
        block |= {f"attn_{part}.weight": square for part in "qkv"}
    if kind == "gemma4v":
        block |= {"ffn_gate.weight": [hidden, width]}
        tensors["v.position_embd.weight"] = [2, 1024, width]
        tensors["mm.input_projection.weight"] = [gives, width]
    if kind == "idefics3":
        writer.add_vision_projector_scale_factor(2)
        writer.add_vision_preproc_image_size(side * patch)
        tensors["mm.model.fc.weight"] = [gives, 4 * width]
    tensors |= {f"v.blk.{n}.{name}": dims for n in range(2) for name, dims in block.items()}
    for name, dims in tensors.items():
        writer.add_tensor(
            name,
            np.zeros(dims, np.float16 if len(dims) == 2 and "position" not in name else np.float32),
        )
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path
