"""Trains a small transformer, and prints the time of a step: torch_train.py STEPS [anomaly]"""
import sys
import time

import torch

torch.set_default_device("cuda" if torch.cuda.is_available() else "cpu")
torch.autograd.set_detect_anomaly("anomaly" in sys.argv)
model = torch.nn.Sequential(*(torch.nn.TransformerEncoderLayer(256, 4, 1024, batch_first=True) for _ in range(4)))
x = torch.randn(8, 128, 256)


def step():
    loss = model(x).square().mean()
    loss.backward()
    return loss.item()


step()
if steps := int(sys.argv[1]):
    start = time.perf_counter()
    for _ in range(steps):
        step()
    print((time.perf_counter() - start) / steps)
