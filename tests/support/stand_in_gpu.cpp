// A GPU made of the CPU: a ggml back end, and the calls of libcuda that the GPU check makes.
// llama.cpp places, allocates and schedules on it as on a real one, and it can run out of memory.
// Each process notes what it holds in LEDGER/PID. The compiler is given LEDGER and TOTAL_MIB.

#include <filesystem>
#include <fstream>
#include <unistd.h>

#include "ggml-backend-impl.h"
#include "ggml-cpu.h"

namespace fs = std::filesystem;

static const size_t TOTAL = size_t(TOTAL_MIB) << 20;

static size_t free_bytes() {
    size_t left = TOTAL;
    for (const auto & note : fs::directory_iterator(LEDGER)) {
        size_t bytes = 0;
        std::ifstream(note.path()) >> bytes;
        if (fs::exists("/proc" / note.path().filename())) left -= bytes;
    }
    return left;
}

static bool take(long bytes) {
    static long held = 0;
    if (bytes > long(free_bytes())) return false;
    std::ofstream(fs::path(LEDGER) / std::to_string(getpid())) << (held += bytes);
    return true;
}

extern "C" {
int cuInit(unsigned) { return 0; }
int cuDeviceGet(int * device, int) { return *device = 0; }
int cuDeviceGetAttribute(int * value, int, int) { return *value = 0; }
int cuDevicePrimaryCtxRetain(void **, int) { return 0; }
int cuDevicePrimaryCtxRelease_v2(int) { return 0; }
int cuCtxSetCurrent(void *) { return 0; }
int cuCtxSynchronize() { return 0; }
int cuMemAlloc_v2(unsigned long long * address, size_t size) { return take(*address = size) ? 0 : 2; }
int cuMemsetD8_v2(unsigned long long address, unsigned char, size_t size) { return address != size; }
int cuMemFree_v2(unsigned long long address) { return !take(-long(address)); }
int cuGetErrorString(int code, const char ** text) {
    *text = code == 2 ? "out of memory" : "invalid argument";
    return 0;
}
}

static ggml_backend_reg registry;
static ggml_backend_device device;
static ggml_backend_buffer_type memory;
static void (*free_on_cpu)(ggml_backend_buffer_t);

static ggml_backend_buffer_t allocate(ggml_backend_buffer_type_t, size_t size) {
    if (!take(size)) {
        fprintf(stderr, "allocating %zu MiB on device 0: cudaMalloc failed: out of memory\n", size >> 20);
        return nullptr;
    }
    auto buffer = ggml_backend_buft_alloc_buffer(ggml_backend_cpu_buffer_type(), size);
    buffer->buft = &memory;
    free_on_cpu = buffer->iface.free_buffer;
    buffer->iface.free_buffer = [](auto buffer) { take(-long(buffer->size)), free_on_cpu(buffer); };
    return buffer;
}

static ggml_backend_t start(ggml_backend_dev_t, const char *) {
    auto backend = ggml_backend_cpu_init();
    ggml_backend_cpu_set_n_threads(backend, 1);
    static ggml_guid other = {1};
    backend->guid = &other;
    backend->device = &device;
    backend->iface.get_name = [](auto) { return "CUDA0"; };
    return backend;
}

extern "C" ggml_backend_reg_t ggml_backend_init() {
    memory.device = &device;
    memory.iface.get_name = [](auto) { return "CUDA0"; };
    memory.iface.alloc_buffer = allocate;
    memory.iface.get_alignment = [](auto) -> size_t { return 64; };
    // As with CUDA, attention needs room for a quantized cache as f16.
    memory.iface.get_alloc_size = [](auto, const ggml_tensor * made) -> size_t {
        bool converts = made->op == GGML_OP_FLASH_ATTN_EXT && made->src[1]->type != GGML_TYPE_F16;
        long values = converts ? ggml_nelements(made->src[1]) + ggml_nelements(made->src[2]) : 0;
        return ggml_nbytes(made) + values * sizeof(ggml_fp16_t);
    };

    device.reg = &registry;
    device.iface.get_name = [](auto) { return "CUDA0"; };
    device.iface.get_description = [](auto) { return "Stand-in GPU"; };
    device.iface.get_memory = [](auto, size_t * left, size_t * all) { *left = free_bytes(), *all = TOTAL; };
    device.iface.get_type = [](auto) { return GGML_BACKEND_DEVICE_TYPE_GPU; };
    device.iface.get_props = [](auto self, ggml_backend_dev_props * props) {
        props->name = ggml_backend_dev_name(self);
        props->description = ggml_backend_dev_description(self);
        props->type = ggml_backend_dev_type(self);
        ggml_backend_dev_memory(self, &props->memory_free, &props->memory_total);
    };
    device.iface.init_backend = start;
    device.iface.get_buffer_type = [](auto) { return &memory; };
    device.iface.supports_op = [](auto, auto) { return true; };
    device.iface.supports_buft = [](auto, auto type) { return type == &memory; };
    // As with CUDA, weights in system memory visit the GPU for batches of 32 tokens or more.
    device.iface.offload_op = [](auto, const ggml_tensor * op) {
        bool by_token = op->op == GGML_OP_MUL_MAT_ID || op->op == GGML_OP_ROPE;
        long tokens = by_token ? op->ne[2] : op->op == GGML_OP_MUL_MAT ? op->ne[1] : ggml_nrows(op);
        return op->op != GGML_OP_GET_ROWS && tokens >= 32;
    };

    registry.api_version = GGML_BACKEND_API_VERSION;
    registry.iface.get_name = [](auto) { return "StandIn"; };
    registry.iface.get_device_count = [](auto) -> size_t { return 1; };
    registry.iface.get_device = [](auto, size_t) { return &device; };
    return &registry;
}
