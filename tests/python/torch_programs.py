#!/usr/bin/env python3
"""Ordinary training programs, which know nothing of Isobit. As a script it prints their losses and digests.

Each draws its data from PyTorch's generator, on the CPU, and can learn it.
"""

import argparse
import contextlib
import os

import torch
from torch import nn
from torch.nn import functional

VOCABULARY = 211
PRECISIONS = ["float32", "float64", "bfloat16", "autocast bfloat16", "autocast float16"]


def counting(batch=8, length=24):
    """Each row counts up in steps of 3 from a random token."""
    return ((torch.randint(VOCABULARY, (batch, 1)) + 3 * torch.arange(length)) % VOCABULARY,)


def stripes(batch=8, size=32):
    """Noisy pictures whose class is the direction and the width of their stripes."""
    labels = torch.randint(4, (batch,))
    places = torch.arange(size)
    waves = torch.stack([(places // width % 2).expand(size, size).float() for width in (2, 8)])
    clean = torch.cat([waves, waves.mT])[labels].unsqueeze(1)
    return clean + 0.5 * torch.randn(batch, 3, size, size), labels


def language_model(kind):
    import transformers

    sizes = {"vocab_size": VOCABULARY, "bos_token_id": 0, "eos_token_id": None, "pad_token_id": 0}
    if kind == "gpt2":
        return transformers.GPT2LMHeadModel(
            transformers.GPT2Config(n_embd=48, n_layer=2, n_head=3, n_positions=600, **sizes)
        )
    sizes |= {"hidden_size": 64, "intermediate_size": 112, "num_hidden_layers": 2}
    sizes |= {"num_attention_heads": 4, "num_key_value_heads": 2}
    if kind == "mistral":
        return transformers.MistralForCausalLM(transformers.MistralConfig(sliding_window=75, **sizes))
    return transformers.LlamaForCausalLM(transformers.LlamaConfig(**sizes))


def vision_model(kind):
    from torchvision import models

    if kind == "resnet":
        return models.ResNet(models.resnet.BasicBlock, [1, 1, 1, 1], num_classes=4)
    return models.VisionTransformer(32, 8, 2, 2, 32, 64, dropout=0.1, attention_dropout=0.1, num_classes=4)


class Recurrent(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed, self.read = nn.Embedding(VOCABULARY, 32), nn.Linear(48, VOCABULARY)
        self.lstm = nn.LSTM(32, 48, num_layers=2, dropout=0.1, batch_first=True)

    def forward(self, tokens):
        return self.read(self.lstm(self.embed(tokens))[0])


class UNet(nn.Module):
    def __init__(self):
        super().__init__()

        def block(inputs, outputs):
            return nn.Sequential(nn.Conv2d(inputs, outputs, 3, padding=1), nn.GroupNorm(2, outputs), nn.SiLU())

        self.down = nn.ModuleList([block(3, 8), block(8, 16), block(16, 16)])
        self.widen, self.up = nn.ConvTranspose2d(16, 16, 2, stride=2), nn.ModuleList([block(32, 8), block(16, 8)])
        self.read = nn.Conv2d(8, 4, 1)

    def forward(self, x):
        fine = self.down[0](x)
        middle = self.down[1](functional.max_pool2d(fine, 2))
        coarse = self.down[2](functional.avg_pool2d(middle, 2))
        middle = self.up[0](torch.cat([self.widen(coarse), middle], 1))
        return self.read(
            self.up[1](torch.cat([functional.interpolate(middle, scale_factor=2, mode="bilinear"), fine], 1))
        )


def own_loss(model, tokens):
    return model(tokens, labels=tokens).loss


def next_token_loss(model, tokens):
    return functional.cross_entropy(model(tokens[:, :-1]).flatten(0, 1), tokens[:, 1:].flatten())


def class_loss(model, pictures, labels):
    scores = model(pictures)
    return functional.cross_entropy(scores, labels.view(-1, *[1] * (scores.ndim - 2)).expand(-1, *scores.shape[2:]))


def adam(weights):
    return torch.optim.AdamW(weights, 3e-3, eps=1e-6)


#: The model, its data, its loss and its optimiser.
MODELS = {
    "gpt2": (lambda: language_model("gpt2"), counting, own_loss, adam),
    "llama": (
        lambda: language_model("llama"),
        counting,
        own_loss,
        lambda weights: torch.optim.AdamW(weights, 3e-3, fused=True),
    ),
    "resnet": (
        lambda: vision_model("resnet"),
        stripes,
        class_loss,
        lambda weights: torch.optim.SGD(weights, 0.01, 0.9),
    ),
    "vit": (lambda: vision_model("vit"), stripes, class_loss, adam),
    "lstm": (Recurrent, lambda: counting(length=10), next_token_loss, lambda weights: torch.optim.Adam(weights, 1e-2)),
    "unet": (UNet, lambda: stripes(4, 16), class_loss, adam),
}


def train(name, device="cpu", precision="float32", steps=100, prepare=lambda model: model):
    """The losses, and what must have the same bits everywhere."""
    make_model, make_batch, loss_of, make_optimizer = MODELS[name]
    torch.manual_seed(1)
    is_mixed, _, kind = precision.rpartition(" ")
    dtype = torch.float32 if is_mixed else getattr(torch, kind)
    model = make_model().to(device, dtype)
    optimizer = make_optimizer(model.parameters())
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, 2 * steps)
    scaler = torch.amp.GradScaler(device, enabled=precision == "autocast float16", growth_interval=20)
    losses, prepared = [], prepare(model)
    for _ in range(steps):
        batch = [part.to(device, dtype if part.is_floating_point() else None) for part in make_batch()]
        with torch.autocast(device, getattr(torch, kind)) if is_mixed else contextlib.nullcontext():
            loss = loss_of(prepared, *batch)
        optimizer.zero_grad()
        scaler.scale(loss).backward()
        scaler.unscale_(optimizer)
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        scaler.step(optimizer)
        scaler.update()
        schedule.step()
        losses.append(loss.detach())
    outcome = [model, losses]
    if hasattr(model, "generate"):
        prompt = torch.tensor([[5, 8, 11], [0, 0, 7]], device=device)
        options = {"do_sample": True, "top_p": 0.95, "temperature": 1.3, "max_new_tokens": 12}
        outcome.append(model.eval().generate(prompt, attention_mask=prompt > 0, **options))
    return [loss.item() for loss in losses], outcome


def fit_keras(device="cpu", precision="float32", steps=100):
    os.environ["KERAS_BACKEND"] = "torch"
    import keras
    from keras import layers

    keras.utils.set_random_seed(1)
    keras.config.set_dtype_policy(precision.replace("autocast ", "mixed_"))
    pictures, labels = stripes(64, 16)
    with keras.device(device):
        convolutions = [
            layers.Conv2D(8, 3, padding="same"),
            layers.BatchNormalization(),
            layers.ReLU(),
            layers.MaxPooling2D(),
        ]
        head = [layers.Reshape((8, 64)), layers.LSTM(16), layers.Dropout(0.1), layers.Dense(4, activation="softmax")]
        model = keras.Sequential([keras.Input((16, 16, 3)), *convolutions, *head])
        model.compile(keras.optimizers.Adam(3e-3), "sparse_categorical_crossentropy", metrics=["accuracy"])
        history = model.fit(pictures.movedim(1, -1).numpy(), labels.numpy(), 16, -(-steps // 4), verbose=0).history
    return history["loss"], [[weight.value for weight in model.weights], history]


def run(name, *arguments):
    return fit_keras(*arguments) if name == "keras" else train(name, *arguments)


def main():
    import isobit.torch

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=[*MODELS, "keras"])
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--precision", choices=PRECISIONS, default=PRECISIONS[0])
    parser.add_argument("--steps", type=int, default=100)
    options = parser.parse_args()
    for name in options.names:
        if name == "keras" and options.precision in ("float64", "bfloat16"):
            # Keras itself cannot build this model in those types.
            continue
        losses, outcome = run(name, options.device, options.precision, options.steps)
        last = losses[-(len(losses) // 10 + 1) :]
        print(
            f"{name} {options.precision}: {losses[0]:.3f} to {sum(last) / len(last):.3f}",
            isobit.torch.digest(outcome),
            flush=True,
        )


if __name__ == "__main__":
    main()
