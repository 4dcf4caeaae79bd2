"""Imported first, since the other modules use names that an older PyTorch lacks."""

import torch

if not hasattr(torch.Tensor, "__dlpack_c_exchange_api__") or torch.__version__ < (2, 11):
    raise ImportError(f"isobit.torch needs PyTorch 2.11 or newer, not {torch.__version__}")
