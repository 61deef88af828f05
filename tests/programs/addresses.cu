// Bad addresses of several kinds. Usage: addresses null|heap|past|odd_copy|tensor_map
#include <cstdio>
#include <cstdlib>
#include <cstring>

__global__ void fill(float *out, long first) {
    out[first + threadIdx.x] = 1;  // mark: store
    asm volatile("membar.gl;");  // A warp that exits at once can lose its fault.
    out[first] = 2;
}

// Starts one bulk copy, from plain memory or through a tensor map, and waits a limited time for it.
__global__ void fetch(const float *source, bool is_map, float *out) {
    __shared__ alignas(128) float tile[256];
    __shared__ unsigned long long full;
    unsigned barrier = __cvta_generic_to_shared(&full), to = __cvta_generic_to_shared(tile);
    if (threadIdx.x == 5) {
        asm volatile("mbarrier.init.shared::cta.b64 [%0], 1; fence.proxy.async;" ::"r"(barrier) : "memory");
        asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], 1024;" ::"r"(barrier) : "memory");
        if (is_map)
            asm volatile("cp.async.bulk.tensor.1d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {0}], [%2];" ::"r"(to), "l"(source), "r"(barrier) : "memory");  // mark: tensor_map
        else
            asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], 1024, [%2];" ::"r"(to), "l"(source), "r"(barrier) : "memory");  // mark: odd_copy
        __nanosleep(1000000);
    }
    __syncthreads();
    out[threadIdx.x] = tile[threadIdx.x];
}

int main(int, char **words) {
    const char *mode = words[1];
    const long count = 2 << 20;
    float *data, *gap;
    cudaMalloc(&data, count * sizeof(float)), cudaMalloc(&gap, count * sizeof(float));
    cudaMemset(data, 0, 4096), cudaFree(gap);  // Nothing is mapped after `data` now.
    if (!strcmp(mode, "null")) fill<<<1, 32>>>(nullptr, 4);
    if (!strcmp(mode, "heap")) fill<<<1, 32>>>((float *)calloc(32, sizeof(float)), 0);
    if (!strcmp(mode, "past")) fill<<<1, 32>>>(data, count - 31);
    if (!strcmp(mode, "odd_copy")) fetch<<<1, 32>>>(data + 1, false, data + 512);
    if (!strcmp(mode, "tensor_map")) fetch<<<1, 32>>>(data, true, data + 512);
    printf("%s\n", cudaGetErrorName(cudaDeviceSynchronize()));
}
