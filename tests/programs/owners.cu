// Device memory behind overloaded operators, which only a call can get at.
#include <cstdio>

int calls = 1;

struct Cell { int tag; float weight; };

struct Cells {
    Cell* data;
    Cell& operator[](int index) { ++calls; return data[index]; }
    Cell* operator->() { ++calls; return data; }
    Cell* get() { ++calls; return data; }
};

__global__ void fill(Cell* cells) { cells[threadIdx.x] = {10 + int(threadIdx.x), 0.5f * threadIdx.x}; }

int main() {
    Cell* memory;
    cudaMalloc(&memory, 8 * sizeof(Cell));
    fill<<<1, 8>>>(memory);
    cudaDeviceSynchronize();
    Cells cells{memory};
    int i = &cells[0] - cells.get() + (&cells->tag - &memory->tag);
    calls = 1;  // mark: filled
    Cell third;
    cudaMemcpy(&third, memory + 3, sizeof third, cudaMemcpyDeviceToHost);
    printf("third %d\n", third.tag);
    return 0;
}
