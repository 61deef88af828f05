// The debug information names, for each marked line, a register that only the branch above it sets.
__global__ void branches(int *out, int limit) {
    int x = threadIdx.x, y = x + out[0], z = x + out[1];
    if (x > limit) {
        x = limit;
        out[2] = x;
    } else {
        out[3] = x;  // mark: else
    }
    if (y > limit) {
        y = y * 2;
        out[4] = y;
        return;
    }
    out[5] = y;  // mark: returned
    for (int j = 0; j < 3; j++) {
        if (out[6] > j) {
            z = j;
            break;
        }
        out[7] = z;  // mark: loop
    }
    out[8] = z;
}

int main() {
    int *out;
    cudaMalloc(&out, 9 * sizeof(int));
    cudaMemset(out, 0, 9 * sizeof(int));
    branches<<<1, 32>>>(out, 20);
    return cudaDeviceSynchronize();
}
