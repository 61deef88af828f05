// References to device memory in a host frame, a large struct, and a reference to a page that the driver hides.
struct Cell { int tag; float weight; };
struct Holder { float &value; unsigned char *bytes; };
struct Large { int numbers[1250000 - 1]; int last; };
struct Medium { int numbers[20000]; int last; };

__global__ void number(int *data, int count) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count) data[i] = i;
}

__global__ void look(Large *large) {
    int &hidden = large->last;
    large->numbers[0] = hidden;  // mark: device
}

int main() {
    Large *large;
    float *floats, five = 5;
    cudaMalloc(&large, sizeof(Large));
    cudaMalloc(&floats, sizeof five);
    cudaMemcpy(floats, &five, sizeof five, cudaMemcpyDefault);
    number<<<1250000 / 256 + 1, 256>>>(large->numbers, 1250000);
    cudaDeviceSynchronize();
    int &element = large->numbers[500000];
    int (&row)[4] = *(int (*)[4])&large->numbers[600000];
    Cell &cell = *(Cell *)&large->numbers[700000];
    Holder holder{*floats, (unsigned char *)&large->numbers[800001]};
    Medium *medium = (Medium *)&large->numbers[900000];
    look<<<1, 1>>>(large);  // mark: host
    return cudaDeviceSynchronize();
}
