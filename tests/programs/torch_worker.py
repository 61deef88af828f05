"""Of two spawned workers that import PyTorch, one uses the GPU, and its kernel fails."""
import multiprocessing

import torch_bad_label

if __name__ == "__main__":
    for target in (print, torch_bad_label.train):
        worker = multiprocessing.get_context("spawn").Process(target=target)
        worker.start()
        worker.join()
