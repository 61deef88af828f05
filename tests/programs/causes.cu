// Kernels whose breakpoints are awkward: causes [hungry | loop]
#include <cstdio>
#include <cstring>

#include "causes.cuh"

__global__ void unused(int *out) {
    out[0] = 1;  // mark: unused
}

// Needs so many registers under -G that 1,024 threads don't fit in a block.
#define TEN(f, n) f(n##0) f(n##1) f(n##2) f(n##3) f(n##4) f(n##5) f(n##6) f(n##7) f(n##8) f(n##9)
#define MANY(f) TEN(f, 1) TEN(f, 2) TEN(f, 3) TEN(f, 4) TEN(f, 5) TEN(f, 6) TEN(f, 7) TEN(f, 8) TEN(f, 9)
#define LOAD(n) int v##n = out[n];
#define ADD(n) +v##n
__global__ void hungry(int *out) {
    MANY(LOAD)
    out[threadIdx.x] = 0 MANY(ADD);  // mark: hungry
}

__global__ void loop(int *out) {
    int wasted = threadIdx.x * 7;  // mark: wasted
    int sum = 0;
    for (int round = 0; round < 3; round++) {
        sum += round;  // mark: round
    }
    if (threadIdx.x % 2) sum++;
    else sum--;  // mark: even
    out[blockIdx.x * blockDim.x + threadIdx.x] = sum;  // mark: store
}

int main(int argc, char **argv) {
    int *out;
    cudaMalloc(&out, 4096);
    if (argc > 9) unused<<<1, 1>>>(out);
    if (argc > 1 && !strcmp(argv[1], "hungry")) hungry<<<1, 1024>>>(out);
    else loop<<<2, 48>>>(out);
    fill<<<1, 4>>>(out, 5), fill<<<1, 4>>>((float *)out, 2.5f);
    return cudaDeviceSynchronize();
}
