"""Divides 0 by 0 in element 70, in a kernel of one framework: frameworks_nan.py numba|cupy|compile"""
import sys

import numpy as np

values = np.ones(128, dtype=np.float32)
values[70] = 0

if sys.argv[1] == "numba":
    if not hasattr(np, "row_stack"):  # numba-cuda 0.30 still imports this name, which NumPy 2.5 dropped
        np.row_stack = np.vstack
    from numba import cuda

    @cuda.jit(lineinfo=True)
    def divide(top, bottom):
        i = cuda.grid(1)
        top[i] = top[i] / bottom[i]  # mark: numba

    data = cuda.to_device(values)
    divide[2, 64](data, cuda.to_device(values))
    result = data.copy_to_host()
elif sys.argv[1] == "cupy":
    import cupy

    source = 'extern "C" __global__ void divide(float *a, const float *b) {\n  a[threadIdx.x] /= b[threadIdx.x];\n}\n'
    data = cupy.asarray(values)
    cupy.RawKernel(source, "divide", options=("-lineinfo",))((1,), (128,), (data, cupy.asarray(values)))
    result = data.get()
else:
    import torch

    data = torch.from_numpy(values).cuda()
    result = torch.compile(lambda top, bottom: top / bottom + 1)(data, data.clone()).cpu().numpy()
print("NaNs:", int(np.isnan(result).sum()))
