"""Makes a NaN in one of PyTorch's operators, or none: torch_nan.py DEVICE FUNCTION"""
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import torch

torch.set_default_device(sys.argv[1])
torch.manual_seed(0)


def forward():
    """In step 30 one row of the mask hides every key."""
    layer = torch.nn.Linear(64, 64)
    for step in range(50):
        x = torch.randn(16, 64)
        hidden = torch.zeros(16, 16, dtype=torch.bool)
        hidden[:, 12:] = True
        if step == 30:
            hidden[5] = True
        scores = (layer(x) @ x.T).masked_fill(hidden, float("-inf"))
        weights = scores.softmax(dim=-1)  # mark: softmax
        loss = (weights @ x).square().mean()  # mark: loss
        loss.backward()


def backward():
    x = torch.tensor([[4.0, 1.0], [0.0, 9.0]], requires_grad=True)
    root = x.sqrt()  # mark: sqrt
    loss = (root * x).sum()
    loss.backward()  # mark: backward
    print("after")


def in_place():
    x = torch.tensor([1.0, -1.0])
    x.log_()  # mark: log
    x.add_(1)


def thread():
    worker = threading.Thread(target=in_place)
    worker.start()
    worker.join()


def elsewhere():
    """Each of these makes one NaN."""
    zero = torch.zeros(2, requires_grad=True)
    (zero.sqrt() - zero.sqrt()).sum().backward()
    torch.func.grad(lambda x: (x.sqrt() * 0).sum())(torch.zeros(2))
    hooked = torch.ones(2, requires_grad=True) * 2
    hooked.register_hook(lambda gradient: (-gradient).log())
    hooked.sum().backward()
    torch.nn.BatchNorm1d(1)(torch.tensor([[1.0], [float("inf")]]))
    with ThreadPoolExecutor() as pool:
        pool.submit(torch.acos, torch.full((2,), 2.0)).result()


def healthy():
    for _ in range(20):  # Freed NaNs turn up in the next `empty`.
        torch.full((4096,), float("nan"))
        buffer = torch.empty(4096)
        buffer[:10] = 1
        buffer.mul_(2)
        torch.add(torch.ones(4096), 1, out=torch.empty(4096))
    zero = torch.zeros(3, requires_grad=True)
    (zero.norm() + zero.std() + (zero**0).sum()).backward()
    layers = torch.nn.TransformerEncoderLayer(32, 4, batch_first=True), torch.nn.LSTM(32, 32), torch.nn.BatchNorm1d(8)
    optimizer = torch.optim.AdamW([p for layer in layers for p in layer.parameters()], foreach=True)
    mask = torch.nn.Transformer.generate_square_subsequent_mask(8)
    for _ in range(3):
        hidden = layers[1](layers[0](torch.randn(4, 8, 32), mask))[0]
        layers[2](hidden).square().mean().backward()
        optimizer.step()
    assert torch.jit.trace(lambda x: x * 0.5 + 1, torch.ones(2))(torch.ones(2)).tolist() == [1.5, 1.5]
    assert torch.func.linearize(torch.sin, torch.zeros(1))[1](torch.ones(1)).item() == 1
    torch.testing.assert_close(mask, mask.clone())
    version = mask._version
    torch._foreach_add_([mask], 1)
    assert mask._version == version + 1
    print("healthy", float(hidden.detach().sum()))


globals()[sys.argv[2]]()
