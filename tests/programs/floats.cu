// Each mode makes one bad float, in thread 5 alone. Usage: floats MODE [graph]
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <mma.h>

#include <cmath>
#include <cstdio>
#include <cstring>

using namespace nvcuda;

struct Data {
    float zero[32], large[32], infinite[32], negative[32], nan[32];  // All are 1 but in element 5.
    float out[256];
};

__global__ void in_double(Data *d) {
    double zero = d->zero[threadIdx.x] * 0.1;
    double ratio = zero / zero;  // mark: double
    d->out[threadIdx.x] = ratio;
}

__global__ void in_half(Data *d) {
    __half big = d->infinite[threadIdx.x], zero = d->zero[threadIdx.x];
    __half product = big * zero;  // mark: half
    d->out[threadIdx.x] = product;
}

__global__ void in_pair(Data *d) {
    __half2 big = __floats2half2_rn(2, d->infinite[threadIdx.x]), zero = __floats2half2_rn(3, d->zero[threadIdx.x]);
    __half2 product = big * zero;  // mark: pair
    d->out[threadIdx.x] = __high2float(product);
}

// The NaN is in the half that is thrown away.
__global__ void in_unused_half(Data *d) {
    __half2 big = __floats2half2_rn(2, d->infinite[threadIdx.x]), zero = __floats2half2_rn(3, d->zero[threadIdx.x]);
    d->out[threadIdx.x] = __low2float(big * zero);
}

__global__ void in_bfloat(Data *d) {
    __nv_bfloat16 big = d->infinite[threadIdx.x], zero = d->zero[threadIdx.x];
    __nv_bfloat16 product = big * zero;  // mark: bfloat
    d->out[threadIdx.x] = product;
}

__global__ void in_root(Data *d) {
    float root = sqrtf(d->negative[threadIdx.x]);  // mark: root
    d->out[threadIdx.x] = tanhf(root);
}

__global__ void in_logarithm(Data *d) {
    float logarithm = logf(d->negative[threadIdx.x]);  // mark: logarithm
    d->out[threadIdx.x] = logarithm + 1;
}

__global__ void in_product(Data *d) {
    float large = d->large[threadIdx.x];
    float square = large * large;  // mark: overflow
    d->out[threadIdx.x] = square;
}

__global__ void in_quotient(Data *d) {
    float quotient = 3 / d->zero[threadIdx.x];  // mark: quotient
    d->out[threadIdx.x] = quotient;
}

__global__ void in_conversion(Data *d) {
    __half small = __float2half(d->large[threadIdx.x]);  // mark: conversion
    d->out[threadIdx.x] = small;
}

__global__ void in_tensor_core(Data *d) {
    __shared__ __align__(32) __half left[256], right[256];
    for (int k = threadIdx.x; k < 256; k += 32) left[k] = d->infinite[k % 32], right[k] = 0;
    __syncwarp();
    wmma::fragment<wmma::matrix_a, 16, 16, 16, __half, wmma::row_major> a;
    wmma::fragment<wmma::matrix_b, 16, 16, 16, __half, wmma::col_major> b;
    wmma::fragment<wmma::accumulator, 16, 16, 16, float> c;
    wmma::load_matrix_sync(a, left, 16);
    wmma::load_matrix_sync(b, right, 16);
    wmma::fill_fragment(c, 2.0f);
    wmma::mma_sync(c, a, b, c);  // mark: tensor
    wmma::store_matrix_sync(d->out, c, 16, wmma::mem_row_major);
}

__global__ void passed_on(Data *d) {
    d->out[threadIdx.x] = d->nan[threadIdx.x] * 2;  // mark: passed
}

// An optimiser may divide first and choose afterwards.
__global__ void guarded(Data *d) {
    float zero = d->zero[threadIdx.x];
    d->out[threadIdx.x] = zero == 0 ? 0 : __fdividef(zero, zero);
}

int main(int count, char **words) {
    const struct { const char *name; void (*kernel)(Data *); } modes[] = {
        {"double", in_double}, {"half", in_half}, {"pair", in_pair}, {"unused", in_unused_half}, {"bfloat", in_bfloat},
        {"root", in_root}, {"logarithm", in_logarithm}, {"overflow", in_product}, {"quotient", in_quotient},
        {"conversion", in_conversion}, {"tensor", in_tensor_core}, {"passed", passed_on}, {"guarded", guarded}};
    Data host, *data;
    for (int k = 0; k < 32; k++) host.zero[k] = host.large[k] = host.infinite[k] = host.negative[k] = host.nan[k] = 1;
    host.zero[5] = 0, host.large[5] = 0x1p100f, host.infinite[5] = INFINITY, host.negative[5] = -4, host.nan[5] = NAN;
    cudaMalloc(&data, sizeof host);
    cudaMemcpy(data, &host, sizeof host, cudaMemcpyHostToDevice);
    cudaStream_t stream;
    cudaStreamCreate(&stream);  // mark: launches
    if (count > 2) cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    for (auto &mode : modes)
        if (strstr(words[1], mode.name)) mode.kernel<<<1, 32, 0, stream>>>(data);
    if (count > 2) {
        cudaGraph_t graph;
        cudaGraphExec_t instance;
        cudaStreamEndCapture(stream, &graph);
        cudaGraphInstantiate(&instance, graph);
        cudaGraphLaunch(instance, stream);
    }
    host.out[0] = 77;
    return cudaDeviceSynchronize();
}
