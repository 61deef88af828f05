"""One label lies beyond the classes, so the loss's kernel fails an assert."""
import torch


def train():
    model = torch.nn.Linear(64, 10).cuda()
    labels = torch.randint(0, 10, (256,), device="cuda")
    labels[137] = 12
    loss = torch.nn.functional.cross_entropy(model(torch.randn(256, 64, device="cuda")), labels)  # mark: loss
    loss.backward()
    print(loss.item())


if __name__ == "__main__":
    train()
