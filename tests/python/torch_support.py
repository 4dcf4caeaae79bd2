"""What the tests of `isobit.torch.enable` share."""

import pytest
import torch
from support import has_cuda
from torch import nn

on_each_device = pytest.mark.parametrize("device", ["cpu", "cuda"] if has_cuda() else ["cpu"])
needs_cuda = pytest.mark.skipif(not has_cuda(), reason="needs CUDA")


def small_net(device="cpu"):
    return nn.Sequential(nn.Linear(6, 16), nn.GELU(), nn.Dropout(0.3), nn.LayerNorm(16), nn.Linear(16, 2)).to(device)


def take_steps(model, optimizer, count):
    for _ in range(count):
        optimizer.zero_grad()
        model(torch.randn(9, 6, device=model[0].weight.device)).square().mean().backward()
        optimizer.step()
