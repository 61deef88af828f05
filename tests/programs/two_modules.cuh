// Each file that includes this has a kernel of its own, in a module of its own.
static __global__ void fill(int *out, int value) {
    out[threadIdx.x] = value;  // mark: store
}

void fill_again(int *out);
