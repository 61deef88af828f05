// Kernels that a careless rewrite would get wrong. They are only compiled.

// ptxas fuses each product with the subtraction, across the store between them.
__global__ void fused(float *out, const float *in, float count) {
    float mean = in[0] / count, square = in[1] / count;
    float product = in[2] * in[3];
    out[0] = mean;
    out[1] = square - mean * mean;
    out[2] = product - in[4] * in[5];
}

// It needs few registers, but its checks keep many operands alive.
__global__ void crowded(double *out, const double *in) {
    double sums[20] = {};
    for (int step = 0; step < int(in[0]); step++)
        for (int k = 0; k < 20; k++) sums[k] = sums[k] * in[step + k] + in[step + k + 100];
    for (int k = 0; k < 20; k++) out[k] = sums[k];
}

__device__ __noinline__ float descend(const float *in, int depth) {
    return depth ? descend(in, depth - 1) * descend(in + 1, depth / 2) : *in;  // mark: recursion
}

__global__ void recursive(float *out, int depth) { *out = descend(out, depth); }

struct Shape { __device__ virtual float area() const = 0; };
struct Square : Shape { float side; __device__ float area() const override { return side * side; } };
struct Pair : Shape { Shape *parts[2]; __device__ float area() const override { return parts[0]->area() + parts[1]->area(); } };

__global__ void shapes(Shape **shapes, float *out) {
    shapes[0] = new Square, shapes[1] = new Pair;
    *out = shapes[2]->area();
}

__global__ void unrolled(float *out, int count) {
    for (int k = 0; k < count; k++)
        out[k] = out[k] * 3;  // mark: unrolled
}

__global__ void with_vector_registers(float2 *out) {
    asm("{ .reg .v2 .f32 v; .reg .f32 r; ld.v2.f32 v, [%0]; mul.f32 r, v.x, v.y; st.f32 [%0], r; }" ::"l"(out) : "memory");
}

__device__ int limit = 1;

namespace inner {
__device__ int limit = 2;
__global__ void limited(int *out) {
    *out = limit + ::limit;  // mark: namespace
}
}
