// Scales each row of a table to the length 1, a thousand times over. Once, one of its million threads makes a NaN.
#include <cstdio>

constexpr int kRows = 1 << 20, kSteps = 1000;

__global__ void fill(float2 *rows, int step) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    rows[i] = make_float2(i - 654321, step - 789);
}

__global__ void normalise(float2 *rows, int step) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float x = rows[i].x, y = rows[i].y;
    float length = sqrtf(x * x + y * y);
    rows[i] = make_float2(x / length, y / length);
}

int main() {
    float2 *rows;
    cudaMalloc(&rows, kRows * sizeof *rows);
    for (int step = 0; step < kSteps; step++) {
        fill<<<kRows / 256, 256>>>(rows, step);
        normalise<<<kRows / 256, 256>>>(rows, step);
    }
    printf("status %d\n", cudaDeviceSynchronize());
}
