"""Checks a vision projector against its model, and says what serving it takes."""

from dataclasses import dataclass
from pathlib import Path

from sealbench_profiles._errors import SetupError
from sealbench_profiles._header import Header, read_header

BATCH = 512  # llama-server's --ubatch-size
FLOAT = 4

# These encode an image whole, up to this many patches (set_limit_image_tokens in llama.cpp's
# clip.cpp). The others take one tile of their image_size at a time.
_MOST_PATCHES = {
    **dict.fromkeys(("qwen2vl_merger", "qwen2.5vl_merger", "qwen3vl_merger", "glm4v"), 4096 * 4),
    **dict.fromkeys(("pixtral", "kimivl"), 1024 * 4),
    "gemma4v": 1120 * 9,
    "lfm2": 256 * 4,
}
# An image's tokens attend to each other here, and the server aborts unless one batch holds all.
_BATCH_FOR_AN_IMAGE = dict.fromkeys(("gemma4v", "gemma4uv"), 1120)


@dataclass(frozen=True)
class Vision:
    """What a projector adds to a server."""

    weight_bytes: int
    scratch_bytes: int  # for the largest image
    batch: int  # the --ubatch-size that its images need


def read_vision(projector: Path) -> Vision:
    header = read_header(projector)
    kind = str(header.setting("projector_type") or header.setting("vision.projector_type"))
    side = _number(header, "image_size") // max(_number(header, "patch_size"), 1)
    width, hidden = _number(header, "embedding_length"), _number(header, "feed_forward_length")
    gated = "v.blk.0.ffn_gate.weight" in header.tensor_bytes
    floats_per_patch = hidden * (3 if gated else 1) + 3 * width
    return Vision(
        weight_bytes=sum(header.tensor_bytes.values()),
        scratch_bytes=FLOAT * floats_per_patch * _MOST_PATCHES.get(kind, side**2),
        batch=_BATCH_FOR_AN_IMAGE.get(kind, BATCH),
    )


def check_projector(projector: Path, model: Path, model_header: Header) -> None:
    """Raise unless the headers allow that `projector` was made for `model`."""
    header = read_header(projector)
    if header.architecture != "clip" or not header.setting("has_vision_encoder"):
        raise SetupError(
            f"{projector.name} is not a vision projector. "
            "Name the file that is published beside the model, usually as mmproj-*.gguf."
        )
    # Older converters put another number here. For their files, the server's own check decides.
    gives = _number(header, "projection_dim") * (header.fields.get("general.type") == "mmproj")
    takes = model_header.setting("embedding_length")
    if gives and isinstance(takes, int) and gives != takes:
        raise for_another_model(projector, model, gives, takes)


def for_another_model(projector: Path, model: Path, gives: int, takes: int) -> SetupError:
    return SetupError(
        f"{projector.name} is a projector for another model: its embeddings are {gives} wide, "
        f"and {model.name} takes {takes}. Name the projector that is published with this model."
    )


def _number(header: Header, key: str) -> int:
    value = header.setting(f"vision.{key}")
    return value if isinstance(value, int) and value > 0 else 0
