"""Estimates, from a GGUF header alone, the buffers that llama-server will allocate."""

import re
from dataclasses import dataclass

from sealbench_profiles._header import Header
from sealbench_profiles._settings import Settings
from sealbench_profiles._vision import BATCH, FLOAT, Vision

MIB = 1024**2
CELL_STEP = 256
CACHE_BYTES = {"f16": 2, "q8_0": 34 / 32, "q4_0": 18 / 32}
# Where the header gives no pattern, every Nth layer attends in full and the others slide.
FULL_ATTENTION_EVERY = {"gpt-oss": 2, "gemma2": 2, "gemma3": 6, "cohere2": 4, "olmo2": 4}
# These load tied embeddings twice even on the CPU, since they ask for the output first.
OUTPUT_FIRST = ("gemma3n", "gemma4")

_LAYER = re.compile(r"blk\.(\d+)\.")
_EXPERTS = re.compile(r"\.ffn_(up|down|gate|gate_up)_(ch)?exps")


@dataclass(frozen=True)
class Estimate:
    gpu_mib: int
    system_mib: int


class ModelShape:
    def __init__(self, header: Header, vision: Vision | None = None) -> None:
        self._header = header
        self._batch = vision.batch if vision else BATCH
        self._projector = vision.weight_bytes + vision.scratch_bytes if vision else 0
        self.layers = min(self._number("block_count"), 4096)
        self._dense, self._experts = [0] * self.layers, [0] * self.layers
        self._input = self._output = 0
        self._largest_experts = 0  # of one tensor
        for name, size in header.tensor_bytes.items():
            if (layer := _LAYER.match(name)) and int(layer[1]) < self.layers:
                if _EXPERTS.search(name):
                    self._experts[int(layer[1])] += size
                    self._largest_experts = max(self._largest_experts, size)
                else:
                    self._dense[int(layer[1])] += size
            elif "token_embd" in name:
                self._input += size
            else:
                self._output += size
        tied = "output.weight" not in header.tensor_bytes
        self._tied_output = header.tensor_bytes.get("token_embd.weight", 0) if tied else 0

    @property
    def has_experts(self) -> bool:
        return any(self._experts)

    def estimate(self, settings: Settings, gpu_layers: int, cpu_expert_layers: int) -> Estimate:
        """llama.cpp counts the output as one more layer, and fills the GPU from there down."""
        gpu, system = 0.0, float(self._input)
        # For a prompt, the GPU takes a copy of one thing at a time: experts or a layer's cache
        # from system memory, and a quantized cache as f16.
        copy: float = self._largest_experts if cpu_expert_layers else 0
        as_f16 = 0 if settings.cache_type == "f16" else 2 / CACHE_BYTES[settings.cache_type]
        for layer in range(self.layers):
            cache = self._cache(settings, layer) * settings.slots
            size = self._dense[layer] + cache
            system += cache * settings.checkpoints * (self._slides(layer) or self._recurs(layer))
            on_gpu = layer > self.layers - gpu_layers
            copy = max(copy, cache * (as_f16 + (not on_gpu)))
            experts = self._experts[layer] if on_gpu and layer >= cpu_expert_layers else 0
            gpu += on_gpu * size + experts
            system += (not on_gpu) * size + self._experts[layer] - experts
        scratch = self._scratch(settings) + self._projector
        if gpu_layers:
            gpu += self._output + self._tied_output + scratch + copy
        else:
            twice = self._header.architecture in OUTPUT_FIRST
            system += self._output + twice * self._tied_output + scratch
        return Estimate(round(gpu / MIB), round(system / MIB))

    def _number(self, key: str, layer: int = 0, default: int = 0) -> int:
        value = self._header.setting(key)
        if isinstance(value, list):
            value = value[layer] if layer < len(value) else None
        return value if isinstance(value, int) and value >= 0 else default

    def _cache(self, settings: Settings, layer: int) -> float:
        number = self._number
        if layer >= self.layers - number("attention.shared_kv_layers") - number(
            "nextn_predict_layers"
        ):
            return 0
        heads = number("attention.head_count", layer)
        kv_heads = number("attention.head_count_kv", layer, heads)
        if self._recurs(layer):
            inner, state = number("ssm.inner_size"), number("ssm.state_size")
            window = max(number("ssm.conv_kernel") - 1, 0)
            return FLOAT * (
                inner * state + window * (inner + 2 * number("ssm.group_count") * state)
            )
        key, value = (
            number(f"attention.{part}_length", default=number("embedding_length") // max(heads, 1))
            for part in ("key", "value")
        )
        cells = settings.slot_size
        if self._slides(layer):
            cells = min(cells, number("attention.sliding_window") + self._batch)
            key = number("attention.key_length_swa", default=key)
            value = number("attention.value_length_swa", default=value)
        cells += -cells % CELL_STEP
        return cells * kv_heads * (key + value) * CACHE_BYTES[settings.cache_type]

    def _recurs(self, layer: int) -> bool:
        heads = self._number("attention.head_count", layer)
        interval = self._number("full_attention_interval")
        between = interval and (layer + 1) % interval
        return bool(between) or not self._number("attention.head_count_kv", layer, heads)

    def _slides(self, layer: int) -> bool:
        if not self._number("attention.sliding_window"):
            return False
        key = "attention.sliding_window_pattern"
        if isinstance(self._header.setting(key), list):
            return bool(self._number(key, layer))
        every = self._number(key, default=FULL_ATTENTION_EVERY.get(self._header.architecture, 1))
        return bool((layer + 1) % every) if every else True

    def _scratch(self, settings: Settings) -> int:
        """The widest point of one batch's pass through a layer, and the attention mask."""
        width = self._number("embedding_length")
        chosen = self._number("expert_used_count")
        experts = chosen * max(3 * self._number("expert_feed_forward_length"), 2 * width)
        hidden = max(3 * self._number("feed_forward_length"), experts)
        return self._batch * (FLOAT * (hidden + 4 * width) + 2 * settings.slot_size)
