"""The four 8 GB profiles' models: every tensor's name, dimensions and type, without its values."""

import re
from dataclasses import dataclass

from gguf import GGMLQuantizationType

from tests.support import shapes

# The layers of 32 to which Q4_K_M gives more bits: `use_more_bits` in llama-quant.cpp.
MORE_BITS = "|".join(str(n) for n in range(32) if n < 4 or n >= 28 or (n - 4) % 3 == 2)
Q4_K_M = {rf"^output|\.({MORE_BITS})\.(attn_v|ffn_down)": "Q6_K", "": "Q4_K"}


@dataclass(frozen=True)
class Model:
    shape: tuple
    vocabulary_size: int
    types: dict[str, str]  # the first pattern found in a matrix's name gives its type
    tied: bool = False  # the embeddings serve as the output too

    @property
    def layers(self):
        """As llama.cpp counts them, with the output."""
        return len(self.shape[2]) + 1

    @property
    def has_experts(self):
        return "expert_count" in self.shape[1]

    @property
    def tensors(self):
        return {
            name: (dims, self._type(name) if shapes.is_quantized(name, dims) else shapes.F32)
            for name, dims in shapes.tensors_of(self.shape, self.vocabulary_size).items()
            if not (self.tied and name == "output.weight")
        }

    @property
    def weight_bytes(self):
        return sum(shapes.size_of(*tensor) for tensor in self.tensors.values())

    def _type(self, name):
        found = next(kind for pattern, kind in self.types.items() if re.search(pattern, name))
        return GGMLQuantizationType[found]


MODELS = {
    "qwen-9b": Model(
        shapes.qwen35(32),
        248320,
        {"ssm_(alpha|beta)": "Q8_0", "ssm_out|attn_qkv": "Q5_K", **Q4_K_M},
    ),
    "foundation-sec-8b": Model(shapes.llama(32), 128256, Q4_K_M),
    "gpt-oss-20b": Model(shapes.gpt_oss(24, experts=32), 201088, {"_exps": "MXFP4", "": "Q8_0"}),
    "gemma-4-26b": Model(
        shapes.gemma4(30, experts=128), 262144, {"token_embd": "Q6_K", "": "Q4_0"}, tied=True
    ),
}
