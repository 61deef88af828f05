// Build it together with second_module.cu.
#include "two_modules.cuh"

int main() {
    int *out;
    cudaMalloc(&out, 32 * sizeof(int));
    fill<<<1, 32>>>(out, 1);
    cudaDeviceSynchronize();
    fill_again(out);
    return cudaDeviceSynchronize();
}
