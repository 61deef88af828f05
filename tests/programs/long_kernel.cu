// A kernel that is over 16,384 instructions long under -G. At its end, thread 5 stores through a bad pointer.
struct Counter {
    int count;
    __device__ __forceinline__ int value() const { return count; }
};

template <int DEPTH>
__device__ __forceinline__ float stirred(float x) {
    if constexpr (DEPTH == 0) {
        return x > 100 ? x - 100 : x + 1;
    } else {
        return stirred<DEPTH - 1>(stirred<DEPTH - 1>(x));
    }
}

__global__ void stir(float *out, Counter rounds) {
    float x = threadIdx.x;
    Counter done{0};
    while (done.count < rounds.count) {
        int round = done.value();  // mark: call
        x = stirred<10>(x) + round;  // mark: long
        done.count++;  // mark: after
    }
    float *target = threadIdx.x == 5 ? (float *)0xdead0000 : out + threadIdx.x;
    *target = x;  // mark: store
    asm volatile("membar.gl;");  // A warp that runs on can lose its fault.
}

int main() {
    float *out;
    cudaMalloc(&out, 32 * sizeof(float));
    stir<<<1, 32>>>(out, Counter{2});
    return cudaDeviceSynchronize();
}
