// Loads the next module just as its kernel asserts. Build it with second_module.cu.
#include <cassert>

void fill_again(int *out);

__global__ void fail(volatile int *has_started) {
    *has_started = 1;
    __threadfence_system();
    assert(false);  // mark: assert
}

int main() {
    int *has_started, *out;
    cudaMallocHost(&has_started, sizeof(int));
    cudaMalloc(&out, 32 * sizeof(int));
    *has_started = 0;
    fail<<<1, 1>>>(has_started);
    for (long spins = 0; spins < 5000000000 && !*(volatile int *)has_started; spins++) {}
    fill_again(out);
    return cudaDeviceSynchronize();
}
