"""The calls of every function of the registry."""

from __future__ import annotations

from collections.abc import Iterator

from call import INTEGERS, NUMBERS, WIDE, Call, alike
from composed_calls import COMPOSED_CALLS
from image_calls import IMAGE_CALLS
from layer_calls import LAYER_CALLS


def views() -> Iterator[Call]:
    yield from alike("swapaxes moveaxis", "x, 0, -1")
    yield from alike("squeeze ravel", "x")
    yield Call("matrix_transpose", "xp.matrix_transpose(matrix)", "matrix.mT", "matrix.mT")
    yield Call("expand_dims", "xp.expand_dims(x, 0)", torch="x.unsqueeze(0)")
    yield Call("flip", "xp.flip(x, (axis,))")
    yield Call("reshape", "xp.reshape(x, shape[::-1])")
    yield Call("transpose", "xp.transpose(matrix)", torch="matrix.T")
    yield Call("broadcast_to", "xp.broadcast_to(x, (3, *shape))")


def elementwise() -> Iterator[Call]:
    yield from alike("add subtract multiply minimum maximum", "x, y", NUMBERS)
    yield from alike("not_equal less less_equal greater greater_equal", "x, y", NUMBERS)
    yield Call("equal", "xp.equal(x, y)", torch="xp.eq(x, y)", types=NUMBERS)
    yield from alike("divide floor_divide remainder", "x, positive", (*WIDE, "int32", "int64"))
    yield from alike("negative abs sign square", "x", NUMBERS)
    yield from alike("floor ceil round isnan isfinite isinf positive", "x")
    yield from alike("bitwise_and bitwise_or bitwise_xor", "x, y", INTEGERS)
    yield from alike("left_shift right_shift", "x, 3", INTEGERS, "xp.bitwise_{}(x, 3)")
    yield from alike("logical_and logical_or logical_xor", "mask, x", ("bool",))
    yield Call("logical_not", "xp.logical_not(mask)")
    yield Call("invert", "~x", types=INTEGERS)
    yield Call("where", "xp.where(mask, x, y)", types=NUMBERS)
    yield Call("clip", "xp.clip(x, -1, 1)")
    yield Call("fma", "xp.fma(x, y, positive)", "x * y + positive", "xp.addcmul(positive, x, y)")
    yield Call("astype", "x.astype(xp.float16)", torch="x.to(xp.float16)", types=(*WIDE, "int32"))
    yield Call("astype", "x.astype(xp.float32)", torch="x.to(xp.float32)", types=("float16", "bfloat16", "uint8"))


def maths() -> Iterator[Call]:
    yield from alike("exp exp2 expm1 sin cos atan sinh cosh tanh", "x")
    yield from alike("sqrt log log2 log10 log1p", "positive")
    yield from alike("asin acos tan", "unit")
    yield from alike("atan2 hypot", "x, y")
    yield Call("cbrt", "xp.cbrt(x)", torch="", types=WIDE)
    yield Call("erf", "xp.erf(x)", "sp.special.erf(x)")
    yield from (Call("pow", call) for call in ("positive**unit", "x**2", "x**3"))


def creation() -> Iterator[Call]:
    """NumPy's zeros are pages that it has yet to touch, so they are filled here."""
    options = "dtype=dtype, **place"
    yield Call("zeros", f"xp.zeros(shape, {options})", "xp.full(shape, 0, dtype)")
    yield Call("zeros_like", "xp.zeros_like(x)", "xp.full_like(x, 0)")
    yield Call("ones", f"xp.ones(shape, {options})")
    yield Call("ones_like", "xp.ones_like(x)")
    yield Call("full", f"xp.full(shape, 3, {options})")
    yield Call("full_like", "xp.full_like(x, 3)")
    yield Call("arange", f"xp.arange(size, {options})", types=(*WIDE, "int64"))
    yield Call("linspace", f"xp.linspace(-1, 3, size, {options})", types=WIDE)
    yield Call("eye", f"xp.eye(side, {options})")


def rearranging() -> Iterator[Call]:
    yield Call("copy", "xp.copy(x)", "x.copy()", "x.clone(memory_format=xp.contiguous_format)", NUMBERS)
    yield Call("copy", "xp.copy(matrix.T)", "matrix.T.copy()", "matrix.T.clone(memory_format=xp.contiguous_format)")
    yield from alike("concatenate stack", "[x, y], axis", NUMBERS)
    yield Call("stack", "xp.stack(many)")
    yield Call("roll", "xp.roll(x, 5, axis)")
    yield Call("pad", "xp.pad(x, 2)", torch="F.pad(x, (2, 2) * len(shape))")
    yield Call("pad", "xp.pad(matrix, 1, 'reflect')", torch="F.pad(matrix[None], (1,) * 4, 'reflect')[0]")
    yield Call("take", "xp.take(x, index, axis)", torch="x.index_select(axis, index)", types=NUMBERS)
    yield Call(
        "take", "xp.take(matrix[:, ::2], rows[:64], 0)", "matrix[:, ::2][rows[:64]]", "matrix[:, ::2][rows[:64]]"
    )
    yield Call(
        "put",
        "xp.put(x, order, y, axis=axis)",
        "assigned(x.copy(), (slice(None),) * axis + (order,), y)",
        "x.index_copy(axis, order, y)",
    )
    yield Call("put_slice", "xp.put_slice(x, 1, 7)", "assigned(x.copy(), 1, 7)", "assigned(x.clone(), 1, 7)")
    yield from (Call("subscript", call, types=NUMBERS) for call in ("x[mask]", "matrix[rows, columns]"))
    yield Call("flatnonzero", "xp.flatnonzero(mask)", torch="mask.ravel().nonzero()[:, 0]")
    yield Call("nonzero", "xp.nonzero(mask)", torch="xp.nonzero(mask, as_tuple=True)")


def reductions() -> Iterator[Call]:
    yield from alike("sum argmin argmax", "x, axis", NUMBERS)
    yield from alike("mean", "x, axis")
    yield from alike("nansum nanmean", "gaps, axis", WIDE)
    yield from alike("nanvar nanstd nanmin nanmax", "gaps, axis", WIDE, "")
    yield from alike("min max", "x, axis", NUMBERS, "xp.a{}(x, axis)")
    yield from alike("any all count_nonzero", "mask, axis")
    yield from alike("var std", "x, axis", torch="xp.{}(x, axis, correction=0)")
    for name in ("level", "shifted"):
        yield from alike("var", f"{name}, axis", ("float64",), f"xp.var({name}, axis, correction=0)")
    yield Call("prod", "xp.prod(near_one, axis)", types=WIDE)
    yield Call("norm", "xp.linalg.norm(x, None, axis)")
    yield Call("dot", "xp.dot(vector, vector)", types=WIDE)
    yield Call("vecdot", "xp.vecdot(x, y)", torch="xp.linalg.vecdot(x, y)", types=WIDE)
    for name in ("softmax", "log_softmax", "logsumexp"):
        yield Call(name, f"xp.{name}(x, axis)", f"sp.special.{name}(x, axis)")


def scans() -> Iterator[Call]:
    yield from alike("cumsum", "x, axis", (*WIDE, "int64"))
    yield Call("cumulative_sum", "xp.cumulative_sum(x, axis=axis)", torch="xp.cumsum(x, axis)", types=WIDE)
    yield Call("histogram", "xp.histogram(x, 64, (-8, 8))[0]", torch="xp.histc(x, 64, -8, 8)", types=WIDE)
    for values, index in (("vector", "bins"), ("matrix", "rows")):
        yield Call(
            "scatter_add",
            f"xp.scatter_add({values}, {index}, len({values}))",
            f"added(xp, xp.zeros_like({values}), {index}, {values})",
            f"xp.zeros_like({values}).index_add_(0, {index}, {values})",
            WIDE,
        )


def sorting() -> Iterator[Call]:
    for name, axis in (("x", "axis"), ("vector", "0")):
        given = f"{name}, {axis}"
        yield Call("sort", f"xp.sort({given})", torch=f"xp.sort({given}).values", types=NUMBERS)
        yield Call("argsort", f"xp.argsort({given})", types=NUMBERS, oracle=f"xp.argsort({given}, kind='stable')")
        yield Call("median", f"xp.median({given})", torch=f"xp.median({given}).values", types=WIDE)
        yield Call("quantile", f"xp.quantile({name}, 0.9, {axis})", types=WIDE)
        # The order on each side of a pivot is open, so the pivot stands for the result.
        pivot = f"xp.partition({name}, 1, {axis})[(slice(None),) * {axis} + (1,)]"
        yield Call("partition", pivot, torch="", types=WIDE)
        count = f"min(10, {name}.shape[{axis}])"
        ends = f"xp.take(xp.partition({name}, -{count}, {axis}), xp.arange(-{count}, 0), {axis})"
        yield Call(
            "topk", f"xp.topk({name}, {count}, {axis})[0]", f"xp.flip(xp.sort({ends}, {axis}), {axis})", types=NUMBERS
        )
    yield Call("searchsorted", "xp.searchsorted(rising, vector)", types=WIDE)


def random_draws() -> Iterator[Call]:
    for name, more, numpy, torch in (
        ("uniform", "dtype=dtype", "random(shape, dtype)", "rand(shape, dtype=dtype, **place)"),
        ("normal", "dtype=dtype", "standard_normal(shape, dtype)", "randn(shape, dtype=dtype, **place)"),
        (
            "exponential",
            "dtype=dtype",
            "standard_exponential(shape, dtype)",
            "empty(shape, dtype=dtype, **place).exponential_()",
        ),
        ("integers", "1000", "integers(0, 1000, shape)", "randint(1000, shape, **place)"),
        ("bernoulli", "0.3", "random(shape, xp.float32) < 0.3", "rand(shape, **place) < 0.3"),
        ("random_bits", "dtype=xp.uint32", "integers(0, 2**32, shape, xp.uint32)", "randint(2**32, shape, **place)"),
    ):
        ours = f"xp.random.{name}(1, shape, {more}, **place)"
        yield Call(name, ours, f"rng.{numpy}", f"xp.{torch}", WIDE, is_random=True)
    ours = "xp.random.permutation(1, size, **place)"
    yield Call("permutation", ours, "xp.random.permutation(size)", "xp.randperm(size, **place)", is_random=True)


def matrices() -> Iterator[Call]:
    yield Call("matmul", "tall @ tall.mT", types=WIDE)
    yield Call("matmul", "matrix @ matrix[0]", types=WIDE)
    for name in ("det", "slogdet", "inv", "cholesky", "solve"):
        arguments = "definite, right_sides" if name == "solve" else "definite"
        plain = f"xp.linalg.{name}({arguments})"
        yield Call(name, plain, types=WIDE)
        part = "[:2]" if name == "slogdet" else "[0]"
        yield Call(f"{name}_with_status", f"xp.linalg.{name}_with_status({arguments}){part}", plain, plain, WIDE)
    rule = "xp.polynomial.legendre.leggauss(min(side, 200))"
    yield Call("gauss_legendre", "xp.gauss_legendre(min(side, 200), **place)", rule, "", ("float64",))
    yield Call(
        "integrate",
        "xp.integrate(lambda t: xp.exp(-t * t), 0, limits)",
        "xp.exp(-((limits[:, None] * nodes) ** 2)) @ weights * limits",
        "xp.exp(-((limits[:, None] * nodes) ** 2)) @ weights * limits",
        WIDE,
    )
    yield Call(
        "integrate_adaptive",
        "xp.integrate_adaptive(lambda t: xp.exp(-t * t), 0, limits[:4096])[0]",
        "sp.integrate.tanhsinh(lambda t: xp.exp(-t * t), 0, limits[:4096], rtol=1e-10).integral",
        "",
        ("float64",),
    )


CALLS = (
    [
        call
        for area in (
            views,
            elementwise,
            maths,
            creation,
            rearranging,
            reductions,
            scans,
            sorting,
            random_draws,
            matrices,
        )
        for call in area()
    ]
    + COMPOSED_CALLS
    + LAYER_CALLS
    + IMAGE_CALLS
)

# These do no work on a device, and give no array.
HOST_FUNCTIONS = {"random_key", "child_key", "yuv_frame_bytes"}
