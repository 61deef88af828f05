"""Two forked workers load the items: torch_loader.py [nan|cuda]"""
import sys

import torch


class Squares(torch.utils.data.Dataset):
    def __len__(self):
        return 4

    def __getitem__(self, index):
        item = torch.full((3,), float(index * index))
        if "nan" in sys.argv:
            item = item / item  # mark: nan
        return item  # mark: item


if "cuda" in sys.argv:
    torch.ones(1).cuda()
print("sum", sum(batch.sum().item() for batch in torch.utils.data.DataLoader(Squares(), num_workers=2)))
