// Variables of many kinds for conditions to test, in two launches of two blocks of 32 threads.
#include <cuda_fp16.h>

#include <cmath>
#include <cstdio>

enum Colour { RED, GREEN, BLUE };
struct Point { int id; float weights[4]; };
struct Scaler {
    float factor;
    __device__ float apply(const Point &point) const {
        return point.weights[1] * factor;  // mark: method
    }
};

__constant__ float kScale[4];
__device__ int bias = 3;
__managed__ int launches;

__global__ void mix(const float *in, const float *sometimes, float *out, Scaler scaler, int launch) {
    __shared__ int tile[32];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    int n = i * 7 % 23 - 11;
    unsigned u = i * 2654435761u;
    long l = (i - 20) * 3000000000L;
    short s = i * 1500;
    unsigned char c = i * 9;
    float f = in[i];
    double d = (i - 30) / 8.0;
    __half h = f;
    Colour colour = Colour(i % 3);
    Point p = {i, {0, i * 0.5f, 2, 3}};
    const Point *q = &p;
    tile[threadIdx.x] = n + 1;
    __syncthreads();  // mark: before
    float sum = scaler.apply(p);  // mark: ready
    if (launch < 0) sum += sometimes[i];
    out[i] = sum + n + u + l + s + c + f + d + float(h) + colour + q->id + tile[0] + kScale[i % 4] + bias;
    if (i == 0) launches++;
}

int main() {
    float values[64], scale[4] = {1, 2, 4, 8}, *in, *out, *temporary;
    for (int k = 0; k < 64; k++) values[k] = (k - 25) * 0.75f;
    values[9] = NAN, values[40] = -INFINITY;
    cudaMalloc(&in, sizeof values);
    cudaMalloc(&out, sizeof values);
    cudaMalloc(&temporary, 64 << 20);
    cudaMemset(temporary, 0, 64 << 20);
    cudaMemcpy(in, values, sizeof values, cudaMemcpyHostToDevice);
    cudaMemcpyToSymbol(kScale, scale, sizeof scale);
    mix<<<2, 32>>>(in, temporary, out, {2}, 0);
    cudaFree(temporary);  // The next launch gets the pointer, and doesn't use it.
    mix<<<2, 32>>>(in, temporary, out, {2}, 1);  // mark: second
    cudaError_t status = cudaMemcpy(values, out, sizeof values, cudaMemcpyDeviceToHost);
    printf("status=%d launches=%d out=%a\n", status, launches, values[3]);
    return status;
}
