// Kernels whose results or launches a careless rewrite would change. They are only compiled.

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
