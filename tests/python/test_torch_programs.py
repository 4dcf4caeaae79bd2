"""Unchanged programs under isobit.torch: they learn, and their bits depend on nothing that they should not."""

import importlib
import os
import re
import subprocess
import sys

import pytest
from support import ROOT, device_names, has_cuda, need

torch = need("torch")
transformers = need("transformers")
need("torchvision")
it = importlib.import_module("isobit.torch")
programs = importlib.import_module("torch_programs")
DEVICES = ["cpu", "cuda"] if has_cuda() else ["cpu"]
NAMES = [*programs.MODELS, "keras"]
pytestmark = pytest.mark.usefixtures("reproducible_torch")


def launched(*arguments, **environment):
    command = [sys.executable, "-m", "isobit.torch", *arguments]
    done = subprocess.run(command, env=os.environ | environment, cwd=ROOT, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("name", NAMES)
def test_it_learns_as_well_as_natively(name):
    ours, _ = programs.run(name, DEVICES[-1], "float32", 60)
    it.disable()
    theirs, _ = programs.run(name, DEVICES[-1], "float32", 60)
    start, our_end, their_end = ours[0], sum(ours[-5:]) / 5, sum(theirs[-5:]) / 5
    assert our_end < 0.8 * start
    assert our_end < their_end + 0.1 * start


@pytest.mark.parametrize("precision", ["float32", "autocast float16"])
def test_threads_and_instruction_sets_change_no_bit(precision):
    arguments = ["tests/python/torch_programs.py", "--steps", "3", "--precision", precision]
    plain = {"ATEN_CPU_CAPABILITY": "default", "OMP_NUM_THREADS": "1", "ISOBIT_TUNING": "threads=1,isa=baseline"}
    assert launched(*arguments, **plain) == launched(*arguments, "--device", DEVICES[-1], OMP_NUM_THREADS="3")


@pytest.mark.parametrize("device", [name for name in device_names() if name.startswith("opencl")])
@pytest.mark.parametrize("name", ["gpt2"])
def test_a_model_runs_through_the_gpus_kernels(name, device):
    expected = it.digest(programs.run(name, "cpu", "float32", 1)[1])
    with it.reproducible(device=device):
        assert it.digest(programs.run(name, "cpu", "float32", 1)[1]) == expected


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("name", ["resnet", "vit", "unet", "lstm"])
def test_a_sample_does_not_depend_on_its_batch(name, dtype, device):
    make_model, make_batch, *_ = programs.MODELS[name]
    model, batch = make_model().to(device, dtype).eval(), make_batch()[0]
    batch = batch.to(device, dtype if batch.is_floating_point() else None)
    for weight in model.parameters():
        torch.nn.init.normal_(weight, std=0.1) if not weight.any() else None
    with torch.no_grad():
        assert it.digest(model(batch)[2:3]) == it.digest(model(batch[2:3]))


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float16])
@pytest.mark.parametrize("name", ["gpt2", "llama", "mistral"])
@torch.no_grad()
def test_a_cache_and_padding_change_no_logit(name, dtype, device):
    model, length = programs.language_model(name).to(device, dtype).eval(), 290
    tokens = torch.randint(1, programs.VOCABULARY, (1, length), device=device)
    whole = model(tokens).logits

    first = model(tokens[:, :270], use_cache=True)
    later = [model(part, past_key_values=first.past_key_values).logits for part in tokens[:, 270:].split([1, 1, 18], 1)]
    assert it.digest(torch.cat([first.logits, *later], 1)) == it.digest(whole)

    padded = torch.cat([torch.nn.functional.pad(tokens, (before, 13 - before)) for before in (0, 5, 13)])
    seen = padded > 0
    logits = model(padded, attention_mask=seen, position_ids=(seen.cumsum(1) - 1).clamp(min=0)).logits
    assert it.digest(logits[seen].view(3, length, -1)) == it.digest(whole.expand(3, -1, -1))


@pytest.mark.parametrize(
    "example", ["examples/train_torch.py", "examples/keras_experiment.py examples/keras_experiment.yaml"]
)
def test_the_tutorial_shows_the_examples_digests(example):
    need("keras")
    digest = re.search(r"weights (\w+)", launched(*example.split()))[1]
    assert re.search(rf"{example} +# weights {digest}\n", (ROOT / "docs/tutorial.md").read_text(encoding="utf-8"))


@pytest.mark.skipif(not os.environ.get("ISOBIT_TEST_DOWNLOADS"), reason="downloads 350 MB")
def test_a_pretrained_model_gives_pytorchs_text():
    name = "distilbert/distilgpt2"
    prompt = transformers.AutoTokenizer.from_pretrained(name)("The same program should", return_tensors="pt")

    def tokens():
        return (
            transformers.AutoModelForCausalLM.from_pretrained(name)
            .generate(**prompt, max_new_tokens=60, repetition_penalty=1.3)
            .tolist()
        )

    ours = tokens()
    it.disable()
    assert ours == tokens()
