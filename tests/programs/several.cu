// Two bugs for each of compute-sanitizer's tools, in kernels that run one after the other.
// Usage: several memory|race|uninitialized|api
#include <cstdio>
#include <cstring>

__device__ __forceinline__ float next_of(const float *values, int i) {
    return values[i + 1];  // mark: helper
}

__global__ void first(const float *in, float *out) {
    out[threadIdx.x] = next_of(in, threadIdx.x);  // mark: first
}

__global__ void second(const float *in, float *out) {
    out[threadIdx.x] = in[2 * threadIdx.x];  // mark: second
}

__global__ void shared_bugs(float *out) {
    __shared__ float last, tile[64];
    last = threadIdx.x;  // mark: both-write
    __syncthreads();
    tile[threadIdx.x] = last;  // mark: write
    out[threadIdx.x] = tile[63 - threadIdx.x];  // mark: read
}

int main(int, char **words) {
    const char *mode = words[1];
    float *in, *out, host[128];
    cudaMalloc(&in, (strcmp(mode, "memory") ? 128 : 64) * sizeof(float));
    cudaMalloc(&out, 64 * sizeof(float));
    cudaMemset(in, 0, 64 * sizeof(float));
    if (!strcmp(mode, "race")) {
        shared_bugs<<<1, 64>>>(out);
    } else if (!strcmp(mode, "api")) {
        cudaMemcpy(host, in, sizeof host, cudaMemcpyDeviceToHost);  // mark: copy-unset
        cudaMemcpy(host, out, sizeof host, cudaMemcpyDeviceToHost);  // mark: copy-too-much
    } else {
        first<<<1, 64>>>(in, out);  // mark: launch-first
        second<<<1, 64>>>(in, out);  // mark: launch-second
    }
    printf("status=%d\n", cudaDeviceSynchronize());
    cudaFree(in);
    cudaFree(out);
}
