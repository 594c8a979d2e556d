"""What the real server's process is given: its variables, its threads and locked memory."""

import os
import platform
import re
import resource
from pathlib import Path

import gguf
import pytest

from sealbench_profiles import (
    LockRefused,
    ModelSource,
    Server,
    ServerBinary,
    Settings,
    prepare_model,
)
from tests.support import shapes
from tests.support.processes import servers_of

pytestmark = pytest.mark.slow


@pytest.fixture
def serve(llama_server, tmp_path):
    def server(path, binary=llama_server, **settings):
        model = prepare_model(ModelSource(path=path))
        return Server(binary, model, Settings(context=256, **settings), tmp_path / "log")

    return server


def test_only_recorded_switches_reach_the_server(serve, toy, monkeypatch):
    hidden = {"GGML_BACKEND_PATH": "/home/me/lib.so", "GGML_VK_X": "/home/me", "AIP_MODE": "a"}
    for name, value in (hidden | {"GGML_CPU_DISABLE_FUSION": "1"}).items():
        monkeypatch.setenv(name, value)
    with serve(model := toy()) as server:
        server.start()
        seen = servers_of(model)[0].environ()
    assert not hidden.keys() & seen.keys()
    passed = {name: value for name, value in seen.items() if name.startswith("GGML_")}
    assert passed == server.ggml_variables == {"GGML_CPU_DISABLE_FUSION": "1"}


def test_threads_spin_briefly_and_only_on_cores_that_they_may_use(serve, toy, monkeypatch):
    monkeypatch.setenv("OMP_DISPLAY_ENV", "verbose")
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    try:
        with serve(toy()) as server:
            server.start()
    finally:
        os.sched_setaffinity(0, cores)
    assert "GOMP_SPINCOUNT = '300'" in server.log()  # as the OpenMP library itself reports
    assert "n_threads = 1 " in server.log()


def test_the_cache_is_in_huge_pages(llama_server, toy, tmp_path):
    mode = Path("/sys/kernel/mm/transparent_hugepage/enabled")
    glibc = [*map(int, platform.libc_ver()[1].split("."))]
    if not (mode.exists() and "[madvise]" in mode.read_text() and glibc >= [2, 35]):
        pytest.skip("needs glibc 2.35, and a kernel that gives huge pages on request")
    model = prepare_model(ModelSource(path=toy()))
    with Server(llama_server, model, Settings(), tmp_path / "log") as server:
        server.start()
        mappings = Path(f"/proc/{servers_of(model.path)[0].pid}/smaps").read_text()
    assert re.search(r"VmFlags:.* hg\b", mappings)


def small_q4_model(path):
    """About 6 MiB, in a type that llama.cpp would repack for the CPU."""
    fields = {"embedding_length": 1024, "feed_forward_length": 2048, "attention.head_count": 8}
    block = shapes.attention(1024, 1024, 1024) | shapes.feed_forward(1024, 2048)
    shape = "llama", fields, [block | shapes.norms(1024, "ffn_norm")]
    return shapes.write_shape(path, shape, gguf.GGMLQuantizationType.Q4_0)


def test_all_the_weights_are_locked(serve, tmp_path):
    model = small_q4_model(tmp_path / "q4.gguf")
    if 0 <= resource.getrlimit(resource.RLIMIT_MEMLOCK)[0] < 2**23:
        pytest.skip("this user may lock less than 8 MiB")
    with serve(model, threads=1, gpu_layers=0, lock_memory=True) as server:
        server.start()
        status = Path(f"/proc/{servers_of(model)[0].pid}/status").read_text()
    locked = 1024 * int(re.search(r"VmLck:\s+(\d+) kB", status)[1])
    assert locked >= sum(server.model.header.tensor_bytes.values())


def test_a_refused_lock_stops_the_server(serve, llama_server, tmp_path):
    model = small_q4_model(tmp_path / "q4.gguf")
    as_a_user = "setpriv --bounding-set -ipc_lock" * (os.getuid() == 0)
    (limited := tmp_path / "limited").write_text(
        f'#!/bin/sh\nulimit -l 64\nexec {as_a_user} {llama_server.path} "$@"'
    )
    limited.chmod(0o755)
    with serve(model, ServerBinary(limited), threads=1, gpu_layers=0, lock_memory=True) as server:
        with pytest.raises(LockRefused, match="refused to lock 6 MiB"):
            server.start()
        assert not servers_of(model)
