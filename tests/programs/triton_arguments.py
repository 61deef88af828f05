"""A Triton kernel with pointers and scalars. With `one` its stride is 1, which Triton compiles in and leaves out."""

import sys

import torch
import triton
import triton.language as tl


@triton.jit
def scale(x_ptr, out_ptr, stride, count, factor, BLOCK: tl.constexpr):
    offsets = tl.arange(0, BLOCK)
    x = tl.load(x_ptr + offsets * stride, mask=offsets < count)
    tl.store(out_ptr + offsets, x * factor, mask=offsets < count)  # mark: store


x = torch.arange(256, dtype=torch.float16).cuda()
out = torch.empty(128, device="cuda")
scale[(1,)](x, out, 1 if "one" in sys.argv else 2, 100, 2.5, BLOCK=128)
torch.cuda.synchronize()
