// Every kind of value, in 3-D blocks of 45 threads: one whole warp and one of 13 lanes.
#include <cstdio>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>
#include <thrust/device_vector.h>
#include <vector>

struct Base {
    int tag;
};

class Cell : public Base {
  public:
    float2 at;
    union {
        int bits;
        float real;
    };
    unsigned flags : 3;
    __host__ __device__ void hide(int value) { secret = value; }

  private:
    int secret;
};

template <typename A, typename B, int N> struct AVeryLongTemplateName {
    A first;
    B second;
};
using Inner = AVeryLongTemplateName<unsigned long long, double, 12345>;
using Outer = AVeryLongTemplateName<Inner, Inner, 67890>;

struct Buffers {
    float *data;
    int size;
};

__constant__ int kTable[3] = {7, 8, 9};
__device__ int counter = 41;
__device__ float big[5000];
__managed__ int both = 17;

__device__ int helper(int seed) {
    int doubled = seed * 2;
    return doubled + 1;  // mark: helper
}

template <typename T> __global__ void values(const float *in, float **rows, Buffers buffers, T scale) {
    extern __shared__ int dynamic[];
    int id = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
    dynamic[id] = 100 + id;
    big[id + 4900] = id;
    __syncthreads();
    if (id == 2) return;
    float ratio = id == 7 ? nanf("") : id == 9 ? INFINITY : 0.0f;
    int stride = 4 * id;
    float4 quad = {1.0f, 2.0f, 3.0f, (float)id};
    __half2 pair = __floats2half2_rn(1.5f, -2.0f);
    __nv_fp8_e4m3 e4(1.75f);
    __nv_fp8_e5m2 e5(-3.0f);
    Cell cell;
    cell.tag = 5, cell.at = {0.5f, 0.25f}, cell.bits = 0x3f800000, cell.flags = 5, cell.hide(id);
    Outer outer = {{1, 2.0}, {3, 4.0}};
    int grid[2][3] = {{1, 2, 3}, {4, 5, 6}};
    int *in_shared = &dynamic[3], *in_local = &grid[1][0];
    const char *word = "hello";
    int shadow = 1, result = 0;
    {
        int shadow = 2;
        if (id % 4 == 0) result = helper(id);  // mark: branch
        result += shadow;
    }
    rows[0][id] = ratio + stride + quad.w + __low2float(pair) + float(e4) + float(e5) + cell.tag + shadow + result +
                  outer.first.first + *in_shared + *in_local + word[0] + in[0] + buffers.size + scale + kTable[1];
    atomicAdd(&counter, 1);
    both = 18;
}

int main() {
    std::vector<float> host(64);
    for (int i = 0; i < 64; i++) host[i] = i;
    thrust::device_vector<float> vector(host.begin(), host.end());
    float *in, *out, *managed, *pinned, *freed, **rows;
    Base *structs, bases[2] = {{11}, {12}};
    __half *halves, two[2] = {__float2half(1.5f), __float2half(2.5f)};
    cudaMalloc(&in, 256), cudaMalloc(&out, 256), cudaMalloc(&rows, 16), cudaMalloc(&structs, 8), cudaMalloc(&halves, 4);
    cudaMallocManaged(&managed, 256), cudaMallocHost(&pinned, 256);
    cudaMalloc(&freed, 1 << 24), cudaFree(freed);
    managed[1] = 21, pinned[1] = 31;
    float *both_rows[2] = {out, in};
    cudaMemcpy(in, host.data(), 256, cudaMemcpyHostToDevice);
    cudaMemcpy(rows, both_rows, 16, cudaMemcpyHostToDevice);
    cudaMemcpy(structs, bases, 8, cudaMemcpyHostToDevice);
    cudaMemcpy(halves, two, 4, cudaMemcpyHostToDevice);
    Buffers buffers = {in, 64};
    values<<<dim3(1, 1, 2), dim3(5, 3, 3), 45 * sizeof(int)>>>(in, rows, buffers, 2.0f);  // mark: launch
    cudaError_t status = cudaDeviceSynchronize();
    printf("status=%d\n", status);  // mark: done
    return status;
}
