"""A Numba kernel with a matrix, a transposed view of it and scalars. Everywhere matrix[i, j] is 8 * i + j."""

import numpy as np

if not hasattr(np, "row_stack"):  # numba-cuda 0.30 still imports this name, which NumPy 2.5 dropped
    np.row_stack = np.vstack
from numba import cuda


@cuda.jit(debug=True, opt=False)
def shift(matrix, turned, out, factor, offset):
    i = cuda.threadIdx.x
    value = matrix[i, 2] + turned[2, i]
    out[i] = value * factor + offset  # mark: store


matrix = cuda.to_device(np.arange(32, dtype=np.float32).reshape(4, 8))
turned = cuda.to_device(np.arange(32, dtype=np.int16).reshape(4, 8).T)
out = cuda.device_array(4, np.float64)
shift[1, 4](matrix, turned, out, np.float32(3.0), -7)
cuda.synchronize()
