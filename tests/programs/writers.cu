// Several kinds of write to device memory.
#include <cstdio>

__device__ int counter = 10;

__global__ void write(float *victim, int *managed) {
    int i = threadIdx.x;  // mark: start
    if (i == 3) victim[0] = 1.5f;  // mark: plain
    __syncthreads();
    if (i == 40) reinterpret_cast<float4 *>(victim)[1] = {4, 5, 6, 7};  // mark: vector
    __syncthreads();
    if (i == 7) atomicAdd(&counter, 5);  // mark: atomic
    __syncthreads();
    if (i == 9) *managed = -2;  // mark: managed
}

int main() {
    float *victim;
    int *managed;
    cudaMalloc(&victim, 64 * sizeof(float));
    cudaMemset(victim, 0, 64 * sizeof(float));
    cudaMallocManaged(&managed, sizeof(int));
    *managed = 1;
    write<<<1, 64>>>(victim, managed);  // mark: ready
    cudaError_t status = cudaDeviceSynchronize();
    *managed = 8;  // mark: host
    printf("status=%d\n", status);  // mark: done
    return status;
}
