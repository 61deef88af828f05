"""torch.compile checks this index with an assert in the Triton kernel that it generates."""
import torch


@torch.compile
def look_up(table, rows):
    return table[rows] * 2


table = torch.ones(100, 64, device="cuda")
print(look_up(table, torch.tensor([3, 5, 1000, 7], device="cuda")).sum().item())
