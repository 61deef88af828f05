// Runs its kernel through the runtime, or loads a build of it through the driver.
// Usage: loaders runtime|data|file|library RESULT_FILE [IMAGE]
#include <cuda.h>

#include <cmath>
#include <csignal>
#include <cstdio>
#include <cstring>

extern "C" __global__ void divide(float *out) {
    out[threadIdx.x] = out[threadIdx.x] / threadIdx.x;  // mark: divide
}

static char image[1 << 20];

int main(int, char **words) {
    signal(SIGHUP, SIG_IGN);  // Its terminal closes when the debugger detaches.
    float *out, values[4];
    cudaMalloc(&out, sizeof values);
    cudaMemset(out, 0, sizeof values);
    if (!strcmp(words[1], "runtime")) {
        for (int launch = 0; launch < 2; launch++) divide<<<1, 4>>>(out);
    } else {
        CUmodule module;
        CUlibrary library;
        CUfunction function;
        void *arguments[] = {&out};
        if (!fread(image, 1, sizeof image - 1, fopen(words[3], "rb"))) return 2;
        if (!strcmp(words[1], "data")) cuModuleLoadData(&module, image);
        if (!strcmp(words[1], "file")) cuModuleLoad(&module, words[3]);
        if (!strcmp(words[1], "library")) {
            cuLibraryLoadFromFile(&library, words[3], nullptr, nullptr, 0, nullptr, nullptr, 0);
            cuLibraryGetModule(&module, library);
        }
        cuModuleGetFunction(&function, module, "divide");
        cuLaunchKernel(function, 1, 1, 1, 4, 1, 1, 0, nullptr, arguments, nullptr);
    }
    cudaError_t status = cudaMemcpy(values, out, sizeof values, cudaMemcpyDeviceToHost);
    int nans = 0;
    for (float value : values) nans += std::isnan(value);
    fprintf(fopen(words[2], "w"), "status %d, NaNs %d\n", status, nans);
    return status;
}
