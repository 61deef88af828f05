#include <torch/library.h>

__global__ void shift_kernel(float *data) {
    float value = data[threadIdx.x] + 10.0f;
    data[threadIdx.x] = value;  // mark: store
}

void shift(int64_t address, int64_t count) {
    float *data = (float *)address;
    shift_kernel<<<1, count>>>(data);  // mark: host
}

TORCH_LIBRARY(tests, library) { library.def("shift", shift); }
