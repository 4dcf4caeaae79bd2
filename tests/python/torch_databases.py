#!/usr/bin/env python3
"""Holds isobit.torch against PyTorch's own databases of operators, modules and optimisers, and prints the counts.

PyTorch's results in float64 are the oracle. With a second device, its bits and strides must be the CPU's.
"""

import argparse
import collections
import contextlib
import copy
import functools
import random
import re
import warnings
from typing import NamedTuple
from unittest import mock

import isobit.torch as it
import torch
from isobit.torch import _playing, _recording, _replaying, _seeds
from torch.utils._pytree import tree_flatten, tree_leaves, tree_map, tree_unflatten

with warnings.catch_warnings():
    warnings.simplefilter("ignore")
    from torch.testing._internal import common_methods_invocations, common_modules, common_optimizers

TOLERANCES = {torch.float64: 1e-9, torch.float32: 1e-4, torch.float16: 1e-2, torch.bfloat16: 6e-2}
#: Muon works in bfloat16. In `cov`, terms near 100 cancel to a gradient of 0.
LOOSER = {"Muon": 1e-2, "cov": 1e-3}
SEED = 5
#: From the best to the worst.
VERDICTS = (
    "passes",
    "has another message",
    "takes bad input",
    "raises",
    "fails",
    "differs between devices",
    "is wrong",
)


class Case(NamedTuple):
    #: (a function that converts each input) -> results and gradients.
    run: object
    text: str
    #: In the type of the test and, unless that fails, in float64.
    expected: list


class Failure(NamedTuple):
    run: object
    type: type
    pattern: str


def tensors_in(value):
    return [leaf for leaf in tree_leaves(value) if isinstance(leaf, torch.Tensor)]


def converter(device="cpu", widens=None):
    """Each run gets its own copies, with the strides of the originals."""

    def convert(value):
        if isinstance(value, torch.nn.Module):
            return copy.deepcopy(value).to(device, torch.float64 if widens else None)
        if isinstance(value, torch.Tensor) and value.layout is torch.strided:
            whole = value.detach().as_strided([value.untyped_storage().nbytes() // value.itemsize], [1], 0)
            moved = whole.to(device, torch.float64 if value.dtype is widens else None, copy=True)
            view = moved.as_strided(value.shape, value.stride(), value.storage_offset())
            return view.requires_grad_(value.requires_grad)
        if widens is not None and value is widens:
            return torch.float64
        return device if isinstance(value, str | torch.device) and str(value) == "cpu" else value

    return convert


def with_gradients(result, inputs):
    outputs = [output for output in tensors_in(result) if output.requires_grad and output.is_floating_point()]
    inputs = [tensor for tensor in inputs if tensor.requires_grad]
    if not outputs or not inputs:
        return tree_leaves(result)
    # Every float type holds these.
    weights = [
        torch.tensor([(k * 7 % 11 - 5) / 4 for k in range(output.numel())], dtype=output.dtype).view(output.shape)
        for output in outputs
    ]
    weights = [weight.to(output.device) for weight, output in zip(weights, outputs, strict=True)]
    return [*tree_leaves(result), *torch.autograd.grad(outputs, inputs, weights, materialize_grads=True)]


def run_operator(op, sample, convert):
    first, arguments, keywords = tree_map(convert, (sample.input, sample.args, sample.kwargs))
    if op.name == "tensor_split" and torch.is_tensor(sample.args[0]):
        arguments = sample.args
    result = op(first, *arguments, **keywords)
    return with_gradients(sample.output_process_fn_grad(result), tensors_in((first, arguments, keywords)))


def run_replayed(op, sample, convert):
    """As a graph of `torch.compile`, but recorded on other values than it is given."""
    leaves, structure = tree_flatten(tree_map(convert, (sample.input, sample.args, sample.kwargs)))
    inputs = tensors_in(leaves)

    def function(*tensors):
        given = iter(tensors)
        first, arguments, keywords = tree_unflatten(
            [next(given) if torch.is_tensor(one) else one for one in leaves], structure
        )
        return tree_leaves(sample.output_process_fn_grad(op(first, *arguments, **keywords)))

    others = list(map(convert, inputs))
    for other in others:
        if other.is_floating_point() and other.layout is torch.strided:
            _recording.span_of(other.data).mul_(0.75)
    settings = _replaying.Settings(lambda _: False, _playing.Player)
    forward = _replaying.recorded(lambda: _replaying.Forward(function, others, False, settings), op.name)
    if forward:
        with _seeds.seeds_from(lambda *_: 0), contextlib.suppress(Exception):
            with_gradients(forward.run(others), others)
    # The database's random operators seed themselves, which no graph of Dynamo's does.
    torch.manual_seed(42)
    return with_gradients(forward.run(inputs) if forward else function(*inputs), inputs), forward is not None


def run_as_given(op, sample, _convert):
    return op(sample.input, *sample.args, **sample.kwargs)


def run_in_place(op, sample, convert):
    first, arguments, keywords = tree_map(convert, (sample.input, sample.args, sample.kwargs))
    with torch.no_grad():
        return [op.inplace_variant(first.clone(), *arguments, **keywords)]


def run_with_out(op, sample, convert):
    first, arguments, keywords = tree_map(convert, (sample.input, sample.args, sample.kwargs))
    with torch.no_grad():
        out = tree_map(torch.zeros_like, op(first, *arguments, **keywords))
        op(first, *arguments, **keywords, out=out)
    return tree_leaves(sample.output_process_fn_grad(out))


def run_module(module, given, convert):
    module = convert(module)
    arguments, keywords = tree_map(convert, (given.args, given.kwargs))
    results = with_gradients(module(*arguments, **keywords), [*tensors_in((arguments, keywords)), *module.parameters()])
    return [*results, *module.buffers()]


def run_optimizer(kind, keywords, convert):
    """Each of fused, `foreach` and the loop must give the bits of the first."""
    results = []
    for form in [{}, *kind.forms] if it.is_enabled() else [{}]:
        weights = [convert(start).requires_grad_() for start in kind.starts]
        optimizer = kind.optimizer(weights, **copy.deepcopy(keywords), **form)

        def loss(optimizer=optimizer, weights=weights):
            optimizer.zero_grad()
            total = sum(((weight - 0.3) ** 2 * (1 + weight * weight)).sum() for weight in weights)
            total.backward()
            for weight in weights if kind.is_sparse else ():
                weight.grad = weight.grad.to_sparse()
            return total

        for _ in range(8):
            optimizer.step(loss)
        results.append(weights)
    assert len(set(map(it.digest, results))) == 1, "the forms of the optimiser differ"
    return results[0]


def as_cases(runs, dtype, count):
    """With PyTorch's results, where it has any."""
    cases = []
    for run, text in random.Random(SEED).sample(runs, min(count, len(runs))):
        expected = []
        for convert in (converter(), converter(widens=dtype)):
            try:
                expected.append(run(convert))
            except Exception:
                break
        if expected:
            cases.append(Case(run, text, expected))
    return cases


def operator_cases(op, dtype, count):
    supported = op.supported_dtypes("cpu")
    dtype = next((one for one in (dtype, torch.int64, torch.bool, torch.complex64) if one in supported), None)
    if dtype is None:
        return []
    tracks = op.supports_autograd and dtype.is_floating_point and dtype in op.supported_backward_dtypes("cpu")
    samples = list(op.sample_inputs("cpu", dtype, requires_grad=tracks))
    forms = [(run_operator, count)]
    forms += [(run_in_place, count // 8 + 1)] * bool(op.inplace_variant) + [
        (run_with_out, count // 8 + 1)
    ] * op.supports_out
    cases = []
    for form, most in forms:
        runs = [
            (functools.partial(form, op, sample), f"{form.__name__} {sample.summary()}")
            for sample in samples
            if not (form is run_in_place and sample.broadcasts_input)
        ]
        cases += as_cases(runs, dtype, most)
    for error in op.error_inputs("cpu") if op.error_inputs_func else ():
        run = functools.partial(run_as_given, op, error.sample_input)
        case = Failure(run, error.error_type, error.error_regex)
        # A few are not errors to PyTorch either.
        cases += [case] * (judge(op.name, case, dtype, *attempt(run))[0] == "passes")
    return cases


def module_cases(info, dtype, count):
    runs = []
    for training in (True, False):
        for given in info.module_inputs_func(info, device="cpu", dtype=dtype, requires_grad=True, training=training):
            if given.forward_input is not None:
                module = info.module_cls(*given.constructor_input.args, **given.constructor_input.kwargs)
                run = functools.partial(run_module, module.to(dtype).train(training), given.forward_input)
                runs.append((run, f"{given.desc} {module}"))
    return as_cases(runs, dtype, count)


def optimizer_cases(info, dtype, count):
    # PyTorch fuses Adagrad on the CPU alone.
    kind = collections.namedtuple("Kind", "optimizer forms starts is_sparse")(
        info.optim_cls,
        [
            {form: True}
            for form in info.supported_impls
            if form != "differentiable" and (form, info.name) != ("fused", "Adagrad")
        ],
        [torch.rand(5, 3, dtype=dtype), torch.rand(4, 4, dtype=dtype)],
        info.only_supports_sparse_grads,
    )
    settings = [given.kwargs for given in info.optim_inputs_func(device="cpu") if "capturable" not in given.kwargs]
    settings = [keywords for keywords in settings if not {"foreach", "fused"} & set(keywords)]
    return as_cases(
        [(functools.partial(run_optimizer, kind, keywords), str(keywords)) for keywords in settings], dtype, count
    )


DATABASES = {
    "operators": ({op.full_name: op for op in common_methods_invocations.op_db}, operator_cases),
    "modules": ({info.name: info for info in common_modules.module_db}, module_cases),
    "optimisers": ({info.name: info for info in common_optimizers.optim_db}, optimizer_cases),
}


def distance(value, wanted, tolerance):
    """Why they are not near, if they are not."""
    if not isinstance(value, torch.Tensor | float):
        return None if value == wanted else f"{value} is not {wanted}"
    value, wanted = (torch.as_tensor(one).detach().to_dense() for one in (value, wanted))
    tolerance = max(tolerance, TOLERANCES.get(value.dtype, 0))
    largest = wanted.nan_to_num(0, 0, 0).abs().max().item() if wanted.dtype in TOLERANCES and wanted.numel() else 0
    try:
        atol = tolerance * min(max(largest, 0.1), 100)
        torch.testing.assert_close(value, wanted, rtol=tolerance, atol=atol, equal_nan=True, check_dtype=False)
    except AssertionError as error:
        return " ".join(str(error).split())
    return None


def form_of(results):
    return [(value.dtype, value.shape) for value in tensors_in(results)]


def bits_of(results):
    return it.digest([value for value in results if isinstance(value, torch.Tensor | float | int)])


def attempt(run, device="cpu"):
    """The results and whether they are random, or the error."""
    torch.manual_seed(SEED)
    with mock.patch.object(_seeds, "_draw", wraps=_seeds._draw) as draws:
        try:
            return run(converter(device)), draws.called
        except Exception as error:
            return error, False


def judge(name, case, dtype, found, is_random=False, *others):
    """A word of `VERDICTS`, and the reason."""
    if isinstance(found, it.NotReproducibleError):
        return "passes" if isinstance(case, Failure) else "raises", str(found).partition(" (called")[0]
    if isinstance(case, Failure):
        is_same = isinstance(found, case.type) and re.search(case.pattern, str(found))
        word = "passes" if is_same else "has another message" if isinstance(found, Exception) else "takes bad input"
        return word, f"{found!r:.200} for {case.type.__name__}: {case.pattern}"
    if isinstance(found, Exception):
        return "fails", f"{found!r} {case.text}"
    if form_of(found) != form_of(case.expected[0]):
        return "is wrong", f"{form_of(found)} is not {form_of(case.expected[0])} {case.text}"
    if re.search(r"empty(_|$)|^resize_", name):
        return "passes", ""
    tolerance = max(TOLERANCES.get(dtype, 0), LOOSER.get(name, 0))
    for place, value in enumerate(() if is_random else found):
        # Some results jump with the precision, and are then held against PyTorch's in the same type.
        reasons = [distance(value, expected[place], tolerance) for expected in case.expected]
        if all(reasons):
            return "is wrong", f"result {place}: {reasons[-1]} {case.text}"
    for other in others:
        if isinstance(other, NotImplementedError) and "from the 'CUDA' backend" in str(other):
            continue
        if isinstance(other, Exception) or bits_of(other) != bits_of(found):
            return "differs between devices", f"{other if isinstance(other, Exception) else ''!s:.300} {case.text}"
    return "passes", ""


def verdicts(database, names, dtype=torch.float32, count=1000, device=None):
    """For each name, the worst verdict on up to `count` samples. `device` is "cuda" or "opencl"."""
    entries, cases_of = DATABASES[database]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.manual_seed(SEED)
        cases = [(name, case) for name in names for case in cases_of(entries[name], dtype, count)]
        with it.reproducible():
            outcomes = [list(attempt(case.run)) for _, case in cases]
        with it.reproducible(device=None if device == "cuda" else device) if device else contextlib.nullcontext():
            for (_, case), outcome in zip(cases, outcomes, strict=True):
                if device and isinstance(case, Case) and not isinstance(outcome[0], Exception):
                    outcome.append(attempt(case.run, "cuda" if device == "cuda" else "cpu")[0])
        found = {name: [] for name in names}
        for (name, case), outcome in zip(cases, outcomes, strict=True):
            found[name].append(judge(name, case, dtype, *outcome))
    tried = {name for name, case in cases if isinstance(case, Case)}
    return {
        name: max(all, key=lambda one: VERDICTS.index(one[0])) if name in tried else ("has no sample", "")
        for name, all in found.items()
    }


def replay_verdicts(names, dtype=torch.float32, count=1000, device="cpu"):
    """For each operator, whether a recording gives the bits of eager mode."""
    operators = {name: DATABASES["operators"][0][name] for name in names if not re.search(r"empty(_|$)|^resize_", name)}
    found = {name: {"has no sample": ""} for name in names}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        cases = []
        for name, op in operators.items():
            tracks = op.supports_autograd and dtype in op.supported_backward_dtypes("cpu")
            samples = list(op.sample_inputs("cpu", dtype, tracks)) if dtype in op.supported_dtypes("cpu") else []
            cases += [(name, op, one) for one in random.Random(SEED).sample(samples, min(count, len(samples)))]
        with it.reproducible():
            for name, op, sample in cases:
                eager = attempt(functools.partial(run_operator, op, sample), device)[0]
                if isinstance(eager, Exception):
                    continue
                replayed = attempt(functools.partial(run_replayed, op, sample), device)[0]
                if isinstance(replayed, Exception) or bits_of(replayed[0]) != bits_of(eager):
                    found[name]["is wrong"] = (
                        f"{replayed if isinstance(replayed, Exception) else ''} {sample.summary()}"
                    )
                else:
                    found[name]["passes" if replayed[1] else "runs eagerly"] = ""
    order = ("is wrong", "passes", "runs eagerly", "has no sample")
    return {name: min(words.items(), key=lambda word: order.index(word[0])) for name, words in found.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("databases", nargs="*", default=list(DATABASES))
    parser.add_argument("--dtype", default="float32")
    parser.add_argument("--device", choices=["cuda", "opencl"])
    parser.add_argument("--samples", type=int, default=1000, help="the most for each entry")
    parser.add_argument("--only", default="", help="a regular expression for names")
    parser.add_argument("--share", default="0/1", help="I/N takes every Nth entry from the Ith")
    parser.add_argument("--replayed", action="store_true", help="hold operators' recordings against eager mode")
    options = parser.parse_args()
    first, step = map(int, options.share.split("/"))
    for database in ["operators"] if options.replayed else options.databases:
        names = [name for name in DATABASES[database][0] if re.search(options.only, name)][first::step]
        settings = (names, getattr(torch, options.dtype), options.samples)
        found = (
            replay_verdicts(*settings, options.device or "cpu")
            if options.replayed
            else verdicts(database, *settings, options.device)
        )
        for name, (word, reason) in found.items():
            if word != "passes":
                print(f"{name} {word}: {' '.join(reason.split()):.600}")
        counts = collections.Counter(word for word, _ in found.values())
        print(
            f"Of {len(names)} {database}:", ", ".join(f"{count} {word}" for word, count in counts.items()), flush=True
        )


if __name__ == "__main__":
    main()
