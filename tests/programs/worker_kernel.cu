// A library for workers.py. Thread 5 stores to a bad address if the number is 4.
__global__ void fill(int *out, int number) {
    int *target = number == 4 && threadIdx.x == 5 ? (int *)0xdead0000 : out + threadIdx.x;
    *target = 3 * number;  // mark: store
}
extern "C" int triple(int number) {
    int *out, result = -1;
    cudaMalloc(&out, 32 * sizeof(int));
    fill<<<1, 32>>>(out, number);
    cudaMemcpy(&result, out, sizeof(int), cudaMemcpyDeviceToHost);
    return result;
}
