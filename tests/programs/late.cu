// Starts CUDA only when its input ends.
#include <cstdio>

__global__ void store(int *out, int value) {
    *out = value;  // mark: kernel
}

extern "C" int triple(int) {
    int *out;
    cudaMalloc(&out, sizeof(int));
    store<<<1, 1>>>(out, 7);
    return cudaDeviceSynchronize();
}

int main() {
    puts("waiting");
    fflush(stdout);
    getchar();
    return triple(0);
}
