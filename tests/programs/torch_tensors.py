"""Holds arrays of many kinds: torch_tensors.py DEVICE [LIBRARY]"""
import ctypes
import sys

import numpy as np
import torch


def main(device, library=None):
    grid = torch.arange(24.0, device=device).reshape(4, 6)
    grid[2, 3] = float("nan")
    turned = grid.T[1:]
    small = torch.tensor([1.5, -2], dtype=torch.bfloat16, device=device)
    weight = torch.nn.Parameter(torch.ones(3, 3, device=device))
    hidden = weight * 2
    loss = hidden.sum()
    many_axes = torch.zeros(1, 2, 1, 2, 1, 3, dtype=torch.int64, device=device)
    large = torch.ones(5_000_000, device=device)
    large[4_444_444] = float("inf")
    sparse, meta, empty = torch.eye(3).to_sparse(), torch.empty(2, 5, device="meta"), torch.empty(0, 4)
    freed = torch.ones(100, device=device)
    freed.untyped_storage().resize_(0)
    host = np.arange(24, dtype=np.float64).reshape(4, 6)
    backwards, words = host[::-1, ::-2], np.array(["a", "b"])
    lazy, column = torch.nn.LazyLinear(2).weight, np.eye(5000, 20000, dtype=np.float32)[:, 7]
    before = state(grid, hidden)
    if library:
        ctypes.CDLL(library).triple(1)
    print("unchanged", state(grid, hidden) == before)  # mark: made
    torch.utils.swap_tensors(small, torch.ones(2))  # It refuses a tensor that anything else refers to.
    loss.backward()
    print("gradient", weight.grad.sum().item())
    return turned, small, many_axes, sparse, meta, empty, backwards, words, lazy, column


def state(grid, hidden):
    on_gpu = torch.cuda.memory_stats()["allocation.all.allocated"] if grid.is_cuda else 0
    return grid._version, hidden.grad_fn, torch.autograd._get_sequence_nr(), torch.get_rng_state().tolist(), on_gpu


main(*sys.argv[1:])
