"""Builds and calls a PyTorch extension: torch_extension.py BUILD_FOLDER"""
import sys
from pathlib import Path

import torch
from torch.utils.cpp_extension import load

source = Path(__file__).with_name("torch_extension.cu")
load("shift", [str(source)], extra_cuda_cflags=["-g", "-G"], build_directory=sys.argv[1], is_python_module=False)
x = torch.arange(64, device="cuda", dtype=torch.float32)
torch.ops.tests.shift(x.data_ptr(), 64)  # mark: launch
print("x[5] =", x[5].item())  # mark: done
