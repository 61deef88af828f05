"""Of two spawned workers that import PyTorch, one uses the GPU, and its kernel fails: torch_worker.py [ask]"""
import multiprocessing
import sys

import torch
import torch_bad_label


def train():
    if "ask" in sys.argv:
        torch.cuda.is_available()  # This starts the driver before the debugger comes.
    torch_bad_label.train()


if __name__ == "__main__":
    for target in (print, train):
        worker = multiprocessing.get_context("spawn").Process(target=target)
        worker.start()
        worker.join()
