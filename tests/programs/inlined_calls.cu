// Lines that call long inlined functions. Usage: inlined_calls [BLOCKS]
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cstdlib>

namespace cg = cooperative_groups;

__device__ __forceinline__ float twice(float value) {
    float result = value * 2;  // mark: callee
    return result;
}

__global__ void sums(float *out) {
    auto warp = cg::tiled_partition<32>(cg::this_thread_block());
    float x = threadIdx.x;
    float sum = cg::reduce(warp, x, cg::plus<float>());  // mark: reduce
    float doubled = twice(sum);  // mark: twice
    for (int pass = 0; pass < 2; pass++) {  // mark: loop
        if (threadIdx.x >= 32) sum = cg::reduce(warp, sum, cg::plus<float>());  // mark: branch
        warp.sync();  // mark: sync
    }
    out[blockIdx.x * blockDim.x + threadIdx.x] = sum + doubled;  // mark: store
}

int main(int words, char **word) {
    float *out;
    int blocks = words > 1 ? atoi(word[1]) : 1;
    cudaMalloc(&out, blocks * 64 * sizeof(float));
    sums<<<blocks, 64>>>(out);
    return cudaDeviceSynchronize();
}
