// A small kernel that proves a CUDA toolchain, on the headers that llama.cpp's kernels include.
#include <cmath>
#include <cstdio>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <memory>
#include <mutex>
#include <string>

__global__ void inverse_root(float * value) {
    *value = __half2float(__float2half(rsqrtf(*value)));
}

static bool failed(cudaError_t status) {
    if (status != cudaSuccess) {
        std::printf("error: %s\n", cudaGetErrorString(status));
    }
    return status != cudaSuccess;
}

int main() {
    float value = 4, * on_gpu = nullptr;
    if (failed(cudaMalloc(&on_gpu, sizeof value)) ||
        failed(cudaMemcpy(on_gpu, &value, sizeof value, cudaMemcpyHostToDevice))) {
        return 1;
    }
    inverse_root<<<1, 1>>>(on_gpu);
    if (failed(cudaGetLastError()) ||
        failed(cudaMemcpy(&value, on_gpu, sizeof value, cudaMemcpyDeviceToHost))) {
        return 1;
    }
    if (value != 0.5f) {
        std::printf("error: the GPU computed %g in place of 0.5\n", value);
        return 1;
    }
}
