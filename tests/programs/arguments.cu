// A kernel with every kind of argument, shared memory and a printf, for builds without -G. Usage: arguments [trap]
#include <cstdio>
#include <cuda_fp16.h>

namespace geometry { struct Box { int width; float depth; short corner[2]; }; }
enum class Mode { slow, fast };

__device__ __noinline__ float scaled(float value, float scale) {
    return value * scale;  // mark: callee
}

template <typename T, int N>
__global__ void mix(const T *__restrict__ in, T *out, int count, bool flag, char letter, double scale, geometry::Box box,
                    size_t big, __half half, float4 vector, Mode mode) {
    __shared__ T squares[N];
    __shared__ int total;
    extern __shared__ float extra[];
    int t = threadIdx.x;
    squares[t] = t * t;
    extra[t] = 100 + t;
    if (t == 0) {
        total = 77;
        printf("count is %d\n", count);
    }
    __syncthreads();
    out[t] = scaled(in[t], scale) + squares[N - 1 - t] + extra[N - 1 - t] + total + flag + letter + box.depth + big +  // mark: use
             float(half) + vector.y + int(mode);
}

extern "C" __global__ void plain(float *out, int count) {
    if (out[count]) __trap();
}

int main(int words, char **word) {
    float numbers[32], *in, *out;
    for (int k = 0; k < 32; k++) numbers[k] = k;
    cudaMalloc(&in, sizeof numbers);
    cudaMalloc(&out, sizeof numbers);
    cudaMemcpy(in, numbers, sizeof numbers, cudaMemcpyDefault);
    mix<float, 32><<<1, 32, 128>>>(in, out, -5, true, 'x', 2.5, {3, 4.5f, {6, 7}}, 1ul << 40, __float2half(1.5f),
                                   make_float4(1, 2, 3, 4), Mode::fast);
    if (words > 1) plain<<<1, 1>>>(out, 9);
    return cudaDeviceSynchronize();
}
