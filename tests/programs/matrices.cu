// A tiled matrix product with one wrong tile, its reference, and a buffer of each kind of number.
// In each of those buffers element k is k % 8, but element 70 is -2 if it can be, and element 90 of the floats is NaN.
#include <cmath>
#include <cstdint>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

constexpr int ROWS = 256, COLUMNS = 192, DEPTH = 64, TILE = 16;

struct Buffers {
    double *f64; __half *f16; __nv_bfloat16 *bf16; __nv_fp8_e4m3 *e4m3; __nv_fp8_e5m2 *e5m2;
    int8_t *i8; uint8_t *u8; short *i16; uint16_t *u16; int *i32; unsigned *u32; int64_t *i64; size_t *u64;
    bool *flags; float2 *pairs;
};

__global__ void fill(float *a, float *b) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < ROWS * DEPTH) a[i] = 1 + i % 7;
    if (i < DEPTH * COLUMNS) b[i] = 1 + i % 5;
}

__global__ void plain_product(const float *a, const float *b, float *c) {
    int row = blockIdx.y * TILE + threadIdx.y, column = blockIdx.x * TILE + threadIdx.x;
    float sum = 0;
    for (int k = 0; k < DEPTH; k++) sum += a[row * DEPTH + k] * b[k * COLUMNS + column];
    c[row * COLUMNS + column] = sum;
}

__global__ void tiled_product(const float *a, const float *b, float *c) {
    __shared__ float a_tile[TILE][TILE], b_tile[TILE][TILE];
    int x = threadIdx.x, y = threadIdx.y, row = blockIdx.y * TILE + y, column = blockIdx.x * TILE + x;
    int depth = blockIdx.y == 9 && blockIdx.x == 4 ? DEPTH - TILE : DEPTH;  // This is the bug.
    float sum = 0;
    for (int start = 0; start < depth; start += TILE) {
        a_tile[y][x] = a[row * DEPTH + start + x];
        b_tile[y][x] = b[(start + y) * COLUMNS + column];
        __syncthreads();
        for (int k = 0; k < TILE; k++) sum += a_tile[y][k] * b_tile[k][x];
        __syncthreads();
    }
    c[row * COLUMNS + column] = sum;
}

__global__ void look(const float *c, const float *reference, Buffers all) {
    __shared__ float staged[4][8];
    float own[6] = {3, -INFINITY, 4, 1, 5, 9};
    staged[threadIdx.x / 8][threadIdx.x % 8] = threadIdx.x;
    __syncthreads();
    all.f64[127] = own[threadIdx.x % 6] * 0 == staged[0][0] ? 7 : 7 + c[0] - reference[0];  // mark: device
}

template <typename T>
T *numbers(bool is_signed, bool is_float) {
    T values[128], *on_device;
    for (int k = 0; k < 128; k++) values[k] = T(float(k % 8));
    if (is_signed) values[70] = T(-2.f);
    if (is_float) values[90] = T(NAN);
    cudaMalloc(&on_device, sizeof values);
    cudaMemcpy(on_device, values, sizeof values, cudaMemcpyDefault);
    return on_device;
}

int main() {
    float *a, *b, *c, *reference;
    cudaMalloc(&a, ROWS * DEPTH * sizeof(float));
    cudaMalloc(&b, DEPTH * COLUMNS * sizeof(float));
    cudaMalloc(&c, ROWS * COLUMNS * sizeof(float));
    cudaMalloc(&reference, ROWS * COLUMNS * sizeof(float));
    fill<<<ROWS, DEPTH>>>(a, b);
    dim3 grid(COLUMNS / TILE, ROWS / TILE), block(TILE, TILE);
    plain_product<<<grid, block>>>(a, b, reference);
    tiled_product<<<grid, block>>>(a, b, c);
    Buffers all{
        numbers<double>(true, true), numbers<__half>(true, true), numbers<__nv_bfloat16>(true, true),
        numbers<__nv_fp8_e4m3>(true, true), numbers<__nv_fp8_e5m2>(true, true), numbers<int8_t>(true, false),
        numbers<uint8_t>(false, false), numbers<short>(true, false), numbers<uint16_t>(false, false),
        numbers<int>(true, false), numbers<unsigned>(false, false), numbers<int64_t>(true, false),
        numbers<size_t>(false, false), numbers<bool>(false, false), (float2 *)numbers<float>(true, true)};
    float *on_host = new float[ROWS * COLUMNS];
    cudaMemcpy(on_host, reference, ROWS * COLUMNS * sizeof(float), cudaMemcpyDefault);
    look<<<1, 32>>>(c, reference, all);  // mark: host
    return cudaDeviceSynchronize();
}
