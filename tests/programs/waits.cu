// Hangs in several kinds of wait. Usage: waits barrier|spin|cluster
#include <cooperative_groups.h>
#include <cstring>
#include <cuda/barrier>
#include "limit.cuh"

// Threads 0 to 2 leave after the first round, so the second lacks their arrivals.
__global__ void rounds(int *out) {
    __shared__ cuda::barrier<cuda::thread_scope_block> ready;
    if (threadIdx.x == 0) init(&ready, blockDim.x);
    __syncthreads();
    ready.arrive_and_wait();
    if (threadIdx.x < 3) return;
    ready.arrive_and_wait();  // mark: second-round
    out[threadIdx.x] = 1;
}

__device__ void await_flag(int *flag) {
    unsigned pause = 8;
    while (atomicAdd(flag, 0) == 0) {
        __nanosleep(pause);
        pause = pause < 64 ? 2 * pause : 8;
    }
}

// Nobody sets either flag. The first warp of each block waits for one, and the other three for the other.
__global__ void spin(int *flags) {
    if (threadIdx.x < 32) {
        await_flag(flags);  // mark: first-flag
        flags[2] = 1;
    } else {
        await_flag(flags + 1);  // mark: second-flag
        flags[3] = 2;
    }
}

// Block 1 never reaches the cluster's barrier.
__global__ void __cluster_dims__(2) pair(int *flags) {
    if (blockIdx.x == 1) await_flag(flags);  // mark: absent
    cooperative_groups::this_cluster().sync();  // mark: cluster
    flags[2] = 1;
}

int main(int, char **words) {
    int *data;
    cudaMalloc(&data, 4096);
    cudaMemset(data, 0, 4096);
    rounds<<<1, 3>>>(data), cudaDeviceSynchronize();  // A first launch may set things up, and wait for the watchdog.
    if (!strcmp(words[1], "barrier")) rounds<<<1, 96, 0, guard(rounds)>>>(data);
    if (!strcmp(words[1], "spin")) spin<<<8, 128, 0, guard(spin)>>>(data);
    if (!strcmp(words[1], "cluster")) pair<<<2, 64, 0, guard(pair)>>>(data);
    return finish();
}
