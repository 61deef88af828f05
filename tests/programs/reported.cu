// Bugs of kinds that people have reported in public projects. Usage: reported peer|named|atomic|dynamic|grid|reduce
#include <cooperative_groups.h>
#include <cstring>
#include "limit.cuh"
namespace cg = cooperative_groups;

// Block 0 exits while block 1 has yet to read its shared memory, since no barrier ends the kernel.
__global__ void __cluster_dims__(2) peer(int *out) {
    __shared__ int value;
    value = 7;
    cg::this_cluster().sync();
    if (blockIdx.x == 0) return;
    for (int k = 0; k < 20; k++) __nanosleep(1000000);
    out[threadIdx.x] = *cg::this_cluster().map_shared_rank(&value, 0);  // mark: peer
}

// The consumers' barrier counts 96 threads, but there are only 64 consumers. The producers wait for them.
__global__ void named(int *out) {
    if (threadIdx.x < 64) {
        asm volatile("bar.sync 1, 96;" ::: "memory");  // mark: named
        out[threadIdx.x] = 1;
    }
    __syncthreads();  // mark: whole-block
    out[threadIdx.x] += 2;
}

// An atomic operation on a copy of the element, which lies in local memory.
struct Bin { int counts[4]; };
__device__ __noinline__ void count(Bin *bin, int k) {
    atomicAdd(&bin->counts[k], 1);  // mark: atomic
}
__global__ void histogram(Bin *bins) {
    Bin bin = bins[threadIdx.x];
    count(&bin, threadIdx.x % 4);
    bins[threadIdx.x] = bin;
}

// The launch asks for 1,024 bytes of shared memory, where it needs 1,024 floats.
__global__ void dynamic(float *out) {
    extern __shared__ float workspace[];
    workspace[4 * threadIdx.x] = threadIdx.x;  // mark: dynamic
    __syncthreads();
    out[threadIdx.x] = workspace[255 - threadIdx.x];
}

// The last block has no work and returns early, so the others wait for it for ever.
__global__ void steps(int *out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    cg::this_grid().sync();  // mark: grid
    out[i] = 1;
}

// There is one partial sum for each of 8 warps, but 32 lanes read one.
__global__ void reduce(float *out) {
    __shared__ float partial[8];
    if (threadIdx.x % 32 == 0) partial[threadIdx.x / 32] = threadIdx.x;
    __syncthreads();
    if (threadIdx.x < 32) out[threadIdx.x] = partial[threadIdx.x];  // mark: reduce
}

int main(int, char **words) {
    const char *mode = words[1];
    int *data, n = 192;
    cudaMalloc(&data, 4096);
    cudaMemset(data, 0, 4096);
    cudaDeviceSynchronize();
    void *arguments[] = {&data, &n};
    if (!strcmp(mode, "peer")) peer<<<2, 32>>>(data);
    if (!strcmp(mode, "named")) named<<<1, 128, 0, guard(named)>>>(data);
    if (!strcmp(mode, "atomic")) histogram<<<1, 32>>>((Bin *)data);
    if (!strcmp(mode, "dynamic")) dynamic<<<1, 256, 1024>>>((float *)data);
    if (!strcmp(mode, "grid")) cudaLaunchCooperativeKernel((void *)steps, 4, 64, arguments, 0, guard(steps));
    if (!strcmp(mode, "reduce")) reduce<<<1, 256>>>((float *)data);
    return finish();
}
