"""The models that torch_steps.py times, with their data and optimisers. Each has a small size for CPUs."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
import torchvision
import transformers
from torch.nn import functional


class Training(NamedTuple):
    model: Any
    optimizer: Any
    #: Of the model, or of its compiled form.
    loss_of: Callable[[Any], Any]


def _on_text(model: Any, shape: tuple[int, int]) -> Training:
    tokens = torch.randint(model.config.vocab_size, shape)
    return Training(model, torch.optim.AdamW(model.parameters(), 1e-4), lambda run: run(tokens, labels=tokens).loss)


def _on_pictures(model: Any, is_small: bool) -> Training:
    pictures = torch.randn((8, 3, 128, 128) if is_small else (64, 3, 224, 224))
    labels = torch.randint(1000, (len(pictures),))
    optimizer = torch.optim.SGD(model.parameters(), 1e-3, 0.9)
    return Training(model, optimizer, lambda run: functional.cross_entropy(run(pictures), labels))


def _sizes(is_small: bool) -> dict[str, Any]:
    width, layers, words = (384, 4, 8192) if is_small else (768, 12, 32_000)
    return {"hidden_size": width, "num_hidden_layers": layers, "num_attention_heads": width // 64, "vocab_size": words}


def gpt2(is_small: bool) -> Training:
    config = transformers.GPT2Config(**(_sizes(is_small) if is_small else {}), bos_token_id=0, eos_token_id=0)
    return _on_text(transformers.GPT2LMHeadModel(config), (4, 256) if is_small else (8, 1024))


def llama(is_small: bool) -> Training:
    config = transformers.LlamaConfig(**_sizes(is_small), intermediate_size=1024 if is_small else 2048)
    return _on_text(transformers.LlamaForCausalLM(config), (4, 256) if is_small else (8, 1024))


def bert(is_small: bool) -> Training:
    config = transformers.BertConfig(**(_sizes(is_small) if is_small else {}))
    return _on_text(transformers.BertForMaskedLM(config), (4, 256) if is_small else (16, 512))


def resnet(is_small: bool) -> Training:
    return _on_pictures(torchvision.models.resnet50(), is_small)


def vit(is_small: bool) -> Training:
    sizes = (128, 16, 4, 6, 384, 1536) if is_small else (224, 16, 12, 12, 768, 3072)
    return _on_pictures(torchvision.models.VisionTransformer(*sizes), is_small)


def vgg(is_small: bool) -> Training:
    return _on_pictures(torchvision.models.vgg16(), is_small)


MODELS = {build.__name__: build for build in (gpt2, resnet, llama, bert, vit, vgg)}
