"""The calls of layers, whose peer and oracle are PyTorch. `aten` is `torch.ops.aten`.

`slopes(function, gradient, *inputs)` is PyTorch's backward pass alone: it runs the forward pass only once.
"""

from __future__ import annotations

from collections.abc import Iterator

from call import FLOATS, WIDE, Call

PRODUCTS = ("float32", "float32", "bfloat16")


def layer(ours: str, torch: str, types: tuple[str, ...] = FLOATS, *, is_random: bool = False) -> Call:
    return Call(ours.split("(")[0], f"xp.nn.{ours}", "", torch, types, is_random=is_random)


def pointwise() -> Iterator[Call]:
    for kind in ("gelu", "silu"):
        yield layer(f"activate(x, '{kind}')", f"F.{kind}(x)")
        yield layer(f"activate_gradient(y, x, '{kind}')", f"aten.{kind}_backward(y, x)")
    yield layer("dropout(x, 0.1, 1)", "F.dropout(x, 0.1)", is_random=True)


def rows() -> Iterator[Call]:
    for name in ("softmax", "log_softmax"):
        yield layer(f"{name}_gradient(x, unit, -1)", f"aten._{name}_backward_data(x, unit, -1, dtype)", WIDE)
    yield layer("cross_entropy(matrix, columns)", "F.cross_entropy(matrix, columns, reduction='none')")
    loss = "F.cross_entropy(a, columns, reduction='none')"
    yield layer(
        "cross_entropy_gradient(matrix[:, 0], matrix, columns)", f"slopes(lambda a: {loss}, matrix[:, 0], matrix)[0]"
    )
    yield layer("embedding(matrix, rows)", "F.embedding(rows, matrix)")
    yield layer(
        "embedding_gradient(matrix, rows, len(matrix))",
        "aten.embedding_dense_backward(matrix, rows, len(matrix), -1, False)",
    )


def norms() -> Iterator[Call]:
    yield layer("layer_norm(matrix, gains, gains)", "F.layer_norm(matrix, gains.shape, gains, gains)")
    yield layer("rms_norm(matrix, gains)", "F.rms_norm(matrix, gains.shape, gains, 1e-6)")
    yield layer("group_norm(batch, 2, tints, tints)", "F.group_norm(batch, 2, tints, tints)")
    yield layer("batch_norm(batch, tints, tints)", "F.batch_norm(batch, None, None, tints, tints, True)")
    for ours, theirs, given in (
        ("layer_norm_gradients(slope, matrix, gains)", "F.layer_norm(a, w.shape, w, b)", "slope, matrix, gains"),
        ("rms_norm_gradients(slope, matrix, gains)", "F.rms_norm(a, w.shape, w, 1e-6) + b", "slope, matrix, gains"),
        ("group_norm_gradients(batch_slope, batch, 2, tints)", "F.group_norm(a, 2, w, b)", "batch_slope, batch, tints"),
        (
            "batch_norm_gradients(batch_slope, batch, tints)",
            "F.batch_norm(a, None, None, w, b, True)",
            "batch_slope, batch, tints",
        ),
    ):
        yield layer(ours, f"slopes(lambda a, w, b: {theirs}, {given}, {given.split()[-1]})", WIDE)


def products() -> Iterator[Call]:
    yield layer("linear(tall, square, square[0])", "F.linear(tall, square, square[0])", PRODUCTS)
    yield layer("linear_gradients(tall, tall, square)", "(tall @ square, tall.T @ tall, tall.sum(0))", PRODUCTS)
    yield layer("convolution(batch, taps, padding=1)", "F.conv2d(batch, taps, padding=1)", PRODUCTS)
    yield layer(
        "transposed_convolution(batch, taps, padding=1)", "F.conv_transpose2d(batch, taps, padding=1)", PRODUCTS
    )
    yield layer(
        "convolution_weight_gradient(batch_slope, batch, 3, padding=1)",
        "F.grad.conv2d_weight(batch, taps.shape, batch_slope, padding=1)",
        PRODUCTS,
    )
    attention = "F.scaled_dot_product_attention({}, is_causal=True)"
    yield layer("attention(query, keys, keys, is_causal=True)", attention.format("query, keys, keys"), PRODUCTS)
    # Ours starts from the inputs alone, so the peer's forward pass counts.
    leaves = "[a.detach().requires_grad_() for a in (query, keys, keys)]"
    yield layer(
        "attention_gradients(query, query, keys, keys, is_causal=True)",
        f"(lambda a: xp.autograd.grad({attention.format('*a')}, a, query))({leaves})",
        PRODUCTS,
    )


def pictures() -> Iterator[Call]:
    small = "batch_slope[..., ::2, ::2]"
    yield layer("max_pool(batch, 2)", "F.max_pool2d(batch, 2, return_indices=True)")
    yield layer(
        f"max_pool_gradient({small}, peaks, batch.shape, 2)",
        f"aten.max_pool2d_with_indices_backward({small}, batch, [2], [2], [0], [1], False, peaks)",
    )
    yield layer("average_pool(batch, 2)", "F.avg_pool2d(batch, 2)")
    yield layer(
        f"average_pool_gradient({small}, batch.shape, 2)",
        f"aten.avg_pool2d_backward({small}, batch, [2], [2], [0], False, True, None)",
    )
    wider = "[3 * length // 2 for length in batch.shape[2:]]"
    yield layer(f"interpolate(batch, {wider})", f"F.interpolate(batch, {wider}, mode='bilinear')")
    yield layer(
        f"interpolate_gradient(batch, {wider})",
        f"aten.upsample_bilinear2d_backward(batch, batch.shape[2:], [*batch.shape[:2], *{wider}], False)",
    )
    yield layer("grid_sample(batch, grid)", "F.grid_sample(batch, grid, align_corners=False)", WIDE)
    yield layer(
        "grid_sample_gradients(batch_slope, batch, grid)",
        "aten.grid_sampler_2d_backward(batch_slope, batch, grid, 0, 0, False, [True, True])",
        WIDE,
    )


LAYER_CALLS = [call for area in (pointwise, rows, norms, products, pictures) for call in area()]
