import gguf
import pytest

from sealbench_profiles import (
    Device,
    ModelFile,
    ModelSource,
    Server,
    Settings,
    fit,
    lighter_fit,
    load_profile,
    more_memory_advice,
    prepare_model,
    read_model_header,
)
from sealbench_profiles._server import read_placement
from tests.support import shapes

CARD = [Device("RTX 4060", total_mib=8188, free_mib=7900)]
MEMORY = 32768


@pytest.fixture
def header(tmp_path):
    def make(shape, matrices=shapes.Q8_0):
        return read_model_header(shapes.write_shape(tmp_path / "shape.gguf", shape, matrices))

    return make


def placed(result):
    return result.settings.gpu_layers, result.settings.cpu_expert_layers


def test_an_8b_model_at_4_bits_goes_on_the_card_whole(header):
    result = fit(header(shapes.llama(32), gguf.GGMLQuantizationType.Q4_K), Settings(), CARD, MEMORY)
    # 3,744 MiB of weights, 2,048 of cache and 132 of scratch.
    assert (placed(result), result.estimate.gpu_mib, result.problem) == ((33, 0), 5926, None)


def test_a_dense_model_that_is_too_large_gives_up_layers(header):
    model = header(shapes.llama(32))
    result = fit(model, Settings(), CARD, MEMORY)
    one_more = fit(model, Settings(gpu_layers=result.settings.gpu_layers + 1), CARD, MEMORY)
    assert result.estimate.gpu_mib <= 8188 - 1024 < one_more.estimate.gpu_mib
    assert "of the GPU's 8188" in fit(model, Settings(gpu_layers="all"), CARD, MEMORY).problem


def test_experts_leave_the_card_before_layers_do(header):
    model = header(shapes.gpt_oss(48))
    layers, experts = placed(result := fit(model, Settings(), CARD, MEMORY))
    assert (layers, 0 < experts < 48, result.estimate.gpu_mib <= 7164) == (49, True, True)
    assert placed(fit(model, Settings(cpu_expert_layers="all"), CARD, MEMORY)) == (49, 48)
    assert "system memory" in fit(model, Settings(), CARD, 2048).problem


def test_the_choice_holds_while_free_memory_wavers(header):
    model = header(shapes.llama(32))
    choices = [
        placed(fit(model, Settings(), [Device("", 8188, free)], MEMORY))
        for free in (8100, 7600, 4000)
    ]
    assert choices[0] == choices[1] > choices[2]
    assert placed(fit(model, Settings(gpu_layers="all"), [], MEMORY)) == (0, 0)


@pytest.mark.parametrize(
    ("free", "settings", "layers", "overflows"),
    [
        (6400, Settings(), 33, None),  # it is whole all the same
        (4000, Settings(), 19, False),
        (300, Settings(), 0, False),
        (4000, Settings(gpu_layers=20), 20, None),
        (4000, Settings(gpu_layers="all"), 33, True),
        (300, Settings(gpu_layers=0), 0, None),
    ],
)
def test_a_gpu_is_busy_only_if_other_programs_decide_the_placement(
    header, free, settings, layers, overflows
):
    model = header(shapes.llama(32), gguf.GGMLQuantizationType.Q4_K)
    result = fit(model, settings, [Device("", 8188, free)], MEMORY)
    assert (result.settings.gpu_layers, result.held_mib) == (layers, 8188 - free)
    assert (result.busy and result.busy.overflows) is overflows
    assert not result.busy or result.busy.idle_settings.gpu_layers == 33


def test_what_the_driver_keeps_is_held_by_no_program(header):
    model = header(shapes.gpt_oss(48))
    under_wsl = fit(model, Settings(), [Device("", 8187, 7099, driver_mib=1088)], MEMORY)
    assert (under_wsl.busy, under_wsl.held_mib) == (None, 0)
    assert fit(model, Settings(), [Device("", 8187, 7099)], MEMORY).busy


def test_an_integrated_gpu_takes_its_share_of_system_memory(header):
    model = header(shapes.llama(32), gguf.GGMLQuantizationType.Q4_K)
    assert fit(model, Settings(), CARD, 4096).shortage is None
    shared = [Device("", 8188, 8188, shares_system_memory=True)]
    shortage = fit(model, Settings(), shared, 4096).shortage
    assert (shortage.memory, shortage.needed_mib > 5926, shortage.has_mib) == ("system", True, 4096)


def test_each_overflow_leaves_less_on_the_gpu_until_nothing_is_left(header):
    model, settings, taken = header(shapes.gpt_oss(24)), Settings(), []
    while lighter := lighter_fit(model, settings, CARD, MEMORY):
        settings = lighter.settings
        taken.append(lighter.estimate.gpu_mib)
    assert taken == sorted(set(taken), reverse=True)
    assert (taken[0] > 0, taken[-1]) == (True, 0)


def test_wslconfig_is_named_only_under_wsl():
    assert ".wslconfig" in more_memory_advice("6.6.87.2-microsoft-standard-WSL2")
    assert ".wslconfig" not in more_memory_advice("6.8.0-51-generic")


def test_what_a_cuda_build_logs_is_read():
    log = """load_tensors: offloaded 33/33 layers to GPU
        load_tensors:        CUDA0 model buffer size =  4403.49 MiB
        load_tensors:    CUDA_Host model buffer size =   281.81 MiB
        llama_kv_cache:      CUDA0 KV buffer size =  2048.00 MiB"""
    assert read_placement(log).model_dump() == {
        "gpu_layers": 33,
        "gpu_mib": 6451,
        "system_mib": 282,
    }
    log += """
        clip_ctx: CLIP using CUDA0 backend
        load_hparams: model size:         800.00 MiB
        reserve_compute_meta:      CUDA0 compute buffer size =   200.00 MiB"""
    assert read_placement(log).gpu_mib == 7451


@pytest.mark.slow
@pytest.mark.parametrize(
    ("shape", "matrices", "settings"),
    [
        (None, None, Settings(context=8192)),
        (shapes.llama(2), "Q4_K", Settings(cache_type="q8_0")),
        (shapes.gpt_oss(2), "Q8_0", Settings(context=4096, slots=3)),
        (shapes.qwen35(4), "Q4_0", Settings()),
        (shapes.gemma4(6), "Q4_0", Settings()),
    ],
    ids=["smoke", "llama", "gpt-oss", "qwen35", "gemma4"],
)
def test_the_estimate_is_within_a_tenth_of_what_the_server_reports(
    shape, matrices, settings, llama_server, tmp_path
):
    if shape:
        path = shapes.write_shape(
            tmp_path / "shape.gguf", shape, gguf.GGMLQuantizationType[matrices]
        )
        model = ModelFile(path, "0" * 64, 0, read_model_header(path), ModelSource(path=path), None)
    else:
        model = prepare_model(load_profile("smoke").model)
    result = fit(model.header, settings.changed(threads=1), [], MEMORY)
    with Server(llama_server, model, result.settings, tmp_path / "log") as server:
        server.start()
        reported = server.placement().system_mib
    print(f"estimated {result.estimate.system_mib} MiB, reported {reported} MiB")
    assert result.estimate.system_mib == pytest.approx(reported, rel=0.1)
