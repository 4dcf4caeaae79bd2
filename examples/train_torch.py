#!/usr/bin/env python3
"""A plain PyTorch script, which knows nothing of Isobit. It ends in the same weights everywhere if it is run as

python -m isobit.torch examples/train_torch.py
"""

from __future__ import annotations

import argparse
import hashlib

import torch
from torch import nn


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    parser.add_argument("--epochs", type=int, default=5)
    options = parser.parse_args()

    torch.manual_seed(0)
    patterns, labels = torch.randn(10, 1, 16, 16), torch.randint(10, (640,))
    pictures = patterns[labels] + 1.5 * torch.randn(len(labels), 1, 16, 16)
    loader = torch.utils.data.DataLoader(torch.utils.data.TensorDataset(pictures, labels), 32, shuffle=True)
    features = [nn.Conv2d(1, 8, 3, padding=1), nn.BatchNorm2d(8), nn.ReLU(), nn.MaxPool2d(2)]
    model = nn.Sequential(*features, nn.Flatten(), nn.Dropout(0.2), nn.Linear(512, 10)).to(options.device)
    optimizer = torch.optim.Adam(model.parameters())
    for epoch in range(options.epochs):
        for x, y in loader:
            loss = nn.functional.cross_entropy(model(x.to(options.device)), y.to(options.device))
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
        print(f"epoch {epoch}: loss {loss.item():.6f}")
    weights = b"".join(weight.detach().cpu().numpy().tobytes() for weight in model.parameters())
    print("weights", hashlib.sha256(weights).hexdigest()[:16])


if __name__ == "__main__":
    main()
