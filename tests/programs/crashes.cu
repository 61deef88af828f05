// Faults that are harder to pin on a thread: crashes load | chase | inlined | all | overrun
#include <cstdio>
#include <cstring>

struct Node {
    Node *next;
};

__global__ void bad_load(const double *data, double *out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    long long index = i == 75 ? 1ll << 34 : i;
    out[i] = data[index] + data[index + 1];  // mark: load
}

// The load writes its result over its own address.
__global__ void chase(Node *nodes, Node **out) {
    int start = threadIdx.x == 11 ? 1 << 30 : threadIdx.x;
    unsigned long long node = (unsigned long long)(nodes + start);
#pragma unroll 1
    for (int hop = 0; hop < blockDim.x; hop++) asm volatile("ld.global.u64 %0, [%0];" : "+l"(node));  // mark: chase
    out[threadIdx.x] = (Node *)node + start;
}

__device__ __forceinline__ void put(int *slot, int value) {
    *slot = value;  // mark: put
}

__device__ __forceinline__ void scatter(int *data, int i) {
    put(data + (i == 44 ? 1ll << 33 : i), i);  // mark: scatter
}

__global__ void inlined(int *data) {
    scatter(data, blockIdx.x * blockDim.x + threadIdx.x);  // mark: inlined
    __threadfence_system();  // Without it the warp may exit before the GPU reports its fault.
}

__global__ void all_null(int *data) {
    data[threadIdx.x] = 1;  // mark: all
    __syncthreads();
}

int main(int argc, char **argv) {
    const char *mode = argc > 1 ? argv[1] : "load";
    Node *nodes, ring[32];
    cudaMalloc(&nodes, 4096);
    for (int i = 0; i < 32; i++) ring[i].next = nodes + (i + 1) % 32;
    cudaMemcpy(nodes, ring, sizeof ring, cudaMemcpyHostToDevice);
    if (!strcmp(mode, "load")) bad_load<<<2, 64>>>((double *)nodes, (double *)nodes + 256);
    if (!strcmp(mode, "chase")) chase<<<1, 32>>>(nodes, (Node **)nodes + 64);
    if (!strcmp(mode, "inlined")) inlined<<<1, 64>>>((int *)nodes);
    if (!strcmp(mode, "all")) all_null<<<1, 32>>>(nullptr);
    cudaError_t status = cudaDeviceSynchronize();
    printf("status=%d\n", status);
    return status != cudaSuccess;
}
