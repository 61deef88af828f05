// Tensors, fragments and derived structs with known values. Everywhere data[k] is k. It needs CUTLASS's and PyTorch's
// headers.
#include <ATen/core/TensorAccessor.h>
#include <c10/util/BFloat16.h>
#include <c10/util/Float8_e4m3fn.h>
#include <c10/util/Float8_e5m2.h>
#include <cuda/std/array>
#include <cuda/std/mdspan>
#include <cuda/std/span>
#include <cute/tensor.hpp>
#include <cutlass/array.h>
#include <cutlass/numeric_types.h>
#include <mma.h>
#include <thrust/device_ptr.h>

namespace wmma = nvcuda::wmma;
using Extents = cuda::std::dextents<int, 2>;

struct Figure { int id; float area; };
struct Named { int id; char initial; };
struct Circle : Figure { float radius; };
struct Ring : Circle, Named { float area; };
struct Mixed { c10::BFloat16 weight; cutlass::half_t bias; int count; };

template <typename... T>
__device__ __noinline__ void keep(const T &...) {}

__global__ void tensors(float *data, c10::BFloat16 *brain, thrust::device_ptr<float> wrapped, int rows,
                        at::PackedTensorAccessor64<float, 3> cube) {
    using namespace cute;
    int t = threadIdx.x;
    __shared__ __align__(1024) float tile[8][32];
    __shared__ __half ones[256];
    for (int k = t; k < 256; k += 32) {
        tile[k / 32][k % 32] = k;
        ones[k] = __float2half(1.f);
    }
    __syncthreads();

    Ring ring;
    ring.Figure::id = 1; ring.Figure::area = 2.5f; ring.radius = 3.5f; ring.Named::id = 4; ring.initial = 'r'; ring.area = 6.5f;
    Circle *circle = &ring;
    Mixed mixed{c10::BFloat16(1.5f), cutlass::half_t(-2.25f), 7};
    c10::Float8_e4m3fn e4(1.75f);
    c10::Float8_e5m2 e5(-3.f);
    cutlass::float_e5m2_t cutlass_e5(-0.5f);
    cutlass::tfloat32_t tf(2.5f);
    cutlass::Array<float, 4> floats;
    cutlass::Array<cutlass::bfloat16_t, 8> brains;
    cutlass::Array<cutlass::int4b_t, 8> nibbles;
    cutlass::AlignedArray<float, 2> aligned;
    for (int k = 0; k < 4; k++) floats[k] = 10 * k + t;
    for (int k = 0; k < 8; k++) brains[k] = cutlass::bfloat16_t(k + 0.5f);
    for (int k = 0; k < 8; k++) nibbles[k] = cutlass::int4b_t(k - 4);
    aligned[0] = 8; aligned[1] = 9;

    wmma::fragment<wmma::matrix_a, 16, 16, 16, __half, wmma::row_major> a_frag;
    wmma::fragment<wmma::matrix_b, 16, 16, 16, __half, wmma::col_major> b_frag;
    wmma::fragment<wmma::accumulator, 16, 16, 16, float> acc_frag;
    wmma::fill_fragment(acc_frag, 0.5f);
    wmma::load_matrix_sync(a_frag, ones, 16);
    wmma::load_matrix_sync(b_frag, ones, 16);
    wmma::mma_sync(acc_frag, a_frag, b_frag, acc_frag);

    cuda::std::span<float, 4> fixed(data + 4, 4);
    cuda::std::array<cuda::std::array<int, 2>, 2> nested{{{1, 2}, {3, 4}}};
    cuda::std::mdspan<float, Extents, cuda::std::layout_left> left(data, 4, 8);
    cuda::std::mdspan<float, cuda::std::extents<int, 2, cuda::std::dynamic_extent, 4>> partly(data, 3);
    cuda::std::layout_stride::mapping<Extents> steps(Extents(3, 4), cuda::std::array<int, 2>{16, 2});
    cuda::std::mdspan<float, Extents, cuda::std::layout_stride> strided(data, steps);
    auto plane = cube[1];

    Tensor whole = make_tensor(make_gmem_ptr(data), make_shape(rows, 16), make_stride(16, Int<1>{}));
    Tensor part = local_tile(whole, make_shape(Int<4>{}, Int<8>{}), make_coord(1, 1));
    Tensor folded = make_tensor(data, make_layout(make_shape(make_shape(Int<2>{}, 3), Int<4>{}),
                                                  make_stride(make_stride(1, Int<8>{}), Int<2>{})));
    Tensor shared = make_tensor(make_smem_ptr(&tile[0][0]), make_layout(make_shape(Int<8>{}, Int<32>{}), LayoutRight{}));
    Tensor swizzled = make_tensor(make_smem_ptr(&tile[0][0]),
                                  composition(Swizzle<3, 2, 3>{}, Layout<Shape<_8, _32>, Stride<_32, _1>>{}));
    Tensor by_address = make_tensor(make_smem_ptr(&tile[0][0], Swizzle<3, 4, 3>{}), shared.layout());
    Tensor owned = make_tensor<float>(make_shape(Int<2>{}, Int<3>{}));
    for (int k = 0; k < 6; k++) owned(k) = 100 + k;
    Tensor coordinates = make_identity_tensor(make_shape(rows, 16));
    float expected[] = {whole(2, 3), part(1, 2), folded(3, 2), shared(2, 5), swizzled(3, 1), by_address(3, 1), owned(1, 2),
                        left(1, 2), partly(1, 2, 3), strided(2, 3), cube[1][2][3], plane[2][3], wrapped.get()[5]};
    __syncthreads();  // mark: tensors
    keep(t, data, brain, wrapped, rows, cube, ring, circle, mixed, e4, e5, cutlass_e5, tf, floats, brains, nibbles, aligned, a_frag,
         b_frag, acc_frag, fixed, nested, left, partly, strided, plane, whole, part, folded, shared, swizzled, by_address,
         owned, coordinates, expected);
}

int main() {
    float numbers[256], *data;
    c10::BFloat16 quarters[64], *brain;
    for (int k = 0; k < 256; k++) numbers[k] = k;
    for (int k = 0; k < 64; k++) quarters[k] = k * 0.25f;
    cudaMalloc(&data, sizeof numbers);
    cudaMalloc(&brain, sizeof quarters);
    cudaMemcpy(data, numbers, sizeof numbers, cudaMemcpyDefault);
    cudaMemcpy(brain, quarters, sizeof quarters, cudaMemcpyDefault);
    int64_t sizes[3] = {2, 3, 4}, strides[3] = {64, 16, 2};
    thrust::device_ptr<float> wrapped(data);
    at::PackedTensorAccessor64<float, 3> cube(data, sizes, strides);
    tensors<<<1, 32>>>(data, brain, wrapped, 16, cube);  // mark: host
    return cudaDeviceSynchronize();
}
