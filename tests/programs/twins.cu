// Two kernels that hang at once, the second in clusters of two blocks. Both give up after 30 s.
#include <cstdio>

__device__ __forceinline__ bool expired(long long start) { return clock64() - start > 60000000000ll; }

__global__ void producer(volatile int *flag, int *out) {
    int mine = 1000 + threadIdx.x;
    long long start = clock64();
    if (threadIdx.x == 3)
        while (flag[0] == 0 && !expired(start)) {}  // mark: producer
    __syncthreads();  // mark: barrier
    out[threadIdx.x] = mine;
}

__global__ void __cluster_dims__(2, 1, 1) consumer(volatile int *flag, int *out) {
    int mine = 2000 + threadIdx.x;
    long long start = clock64();
    while (flag[1] == 0 && !expired(start)) {}  // mark: consumer
    out[threadIdx.x] = mine;
}

int main() {
    int *flag, *out;
    cudaMalloc(&flag, 8), cudaMemset(flag, 0, 8), cudaMalloc(&out, 1024);
    cudaFuncAttributes attributes;  // Loading a kernel lazily would wait for the one that runs.
    cudaFuncGetAttributes(&attributes, producer), cudaFuncGetAttributes(&attributes, consumer);
    cudaStream_t first, second;
    cudaStreamCreate(&first), cudaStreamCreate(&second);
    producer<<<1, 64, 0, first>>>(flag, out);
    consumer<<<4, 32, 0, second>>>(flag, out);
    printf("launched\n");
    fflush(stdout);
    return cudaDeviceSynchronize();
}
