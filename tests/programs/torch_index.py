"""An index out of range, which PyTorch checks with a device-side assert."""
import torch

table = torch.zeros(10, 4, device="cuda")
print(table[torch.tensor([1, 99], device="cuda")].sum().item())  # mark: index
