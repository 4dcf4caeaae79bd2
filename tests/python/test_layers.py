"""isobit.nn, with NumPy in float64 as the oracle. A gradient must give the slope that central differences find."""

import itertools

import isobit as ib
import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from isobit import nn
from support import device_names, run_python

special = pytest.importorskip("scipy.special")


def draw(seed, *shape):
    return np.random.default_rng(seed).standard_normal(shape)


def assert_near(found, expected, tolerance=1e-11):
    np.testing.assert_allclose(np.asarray(found), expected, rtol=tolerance, atol=tolerance, strict=True)


def assert_slopes(function, inputs, gradients_of):
    """Along a random direction of each input."""
    gradient = draw(90, *function(*inputs).shape)
    for at, found in enumerate(gradients_of(gradient)):
        step = 1e-6 * draw(91 + at, *inputs[at].shape)
        ahead, behind = (function(*inputs[:at], inputs[at] + sign * step, *inputs[at + 1 :]) for sign in (1, -1))
        assert found.shape == inputs[at].shape
        change = np.sum(gradient * (np.asarray(ahead) - np.asarray(behind))) / 2
        assert np.sum(np.asarray(found) * step) == pytest.approx(change, rel=1e-5, abs=1e-12)


ACTIVATIONS = {
    "relu": lambda x: np.maximum(x, 0),
    "leaky_relu": lambda x: np.where(x > 0, x, 0.01 * x),
    "elu": lambda x: np.where(x > 0, x, np.expm1(x)),
    "sigmoid": special.expit,
    "log_sigmoid": special.log_expit,
    "hard_sigmoid": lambda x: np.clip(x / 6 + 0.5, 0, 1),
    "silu": lambda x: x * special.expit(x),
    "hard_swish": lambda x: x * np.clip(x / 6 + 0.5, 0, 1),
    "gelu": lambda x: x * special.ndtr(x),
    "gelu_tanh": lambda x: x * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3))) / 2,
    "softplus": lambda x: np.logaddexp(x, 0),
    "mish": lambda x: x * np.tanh(np.logaddexp(x, 0)),
}


@pytest.mark.parametrize("kind", ACTIVATIONS)
def test_activations(kind):
    x = np.append(3 * draw(1, 200), [-200, 200])
    assert_near(nn.activate(x, kind), ACTIVATIONS[kind](x))
    assert_slopes(lambda x: nn.activate(x, kind), [x], lambda g: [nn.activate_gradient(g, x, kind)])
    narrow = x.astype(np.float32)
    assert np.isfinite(np.asarray(nn.activate_gradient(narrow, narrow, kind))).all()


def test_dropout_keeps_the_mean():
    values = np.asarray(nn.dropout(np.ones(100_000), 0.2, 3))
    assert set(values) == {0, 1.25}
    assert values.mean() == pytest.approx(1, abs=0.006)
    assert not np.asarray(nn.dropout(np.ones(5), 1, 3)).any()


def test_linear_layers_and_embeddings():
    x, weight, bias = draw(1, 2, 3, 5), draw(2, 4, 5), draw(3, 4)
    assert_near(nn.linear(x, weight, bias), x @ weight.T + bias)
    assert_slopes(nn.linear, [x, weight, bias], lambda g: nn.linear_gradients(g, x, weight))
    indices = np.array([[3, 0, 3], [-1, 3, 1]])
    for table in (draw(4, 5, 2), draw(5, 40, 16)):
        assert_near(nn.embedding(table, indices), table[indices])
        assert_slopes(
            lambda t: nn.embedding(t, indices), [table], lambda g, t=table: [nn.embedding_gradient(g, indices, len(t))]
        )
    assert nn.embedding_gradient([1e30, 1, 7, -1e30], [1, 1, 2, 1], 2).tolist() == [0, 1]


def windows_of(x, kernel, stride, padding, dilation, fill=0):
    """(batch, channels, outputs..., taps...)."""
    padded = np.pad(x, [(0, 0), (0, 0), *((width, width) for width in padding)], constant_values=fill)
    reach = [(taps - 1) * gap + 1 for taps, gap in zip(kernel, dilation, strict=True)]
    view = np.lib.stride_tricks.sliding_window_view(padded, reach, range(2, x.ndim))
    return view[(slice(None), slice(None), *(slice(None, None, step) for step in (*stride, *dilation)))]


@st.composite
def geometries(draw_from):
    axes = draw_from(st.integers(1, 3))
    kernel, stride, padding, dilation, spare = (
        draw_from(st.lists(st.integers(low, high), min_size=axes, max_size=axes))
        for low, high in [(1, 3), (1, 3), (0, 2), (1, 2), (0, 4)]
    )
    plane = [(taps - 1) * gap + 1 + more for taps, gap, more in zip(kernel, dilation, spare, strict=True)]
    return plane, kernel, {"stride": stride, "padding": padding, "dilation": dilation}


@settings(max_examples=60)
@given(geometry=geometries(), groups=st.integers(1, 3), batch=st.integers(1, 2))
def test_convolutions(geometry, groups, batch):
    plane, kernel, sliding = geometry
    x, weight = draw(1, batch, 2 * groups, *plane), draw(2, 3 * groups, 2, *kernel)
    view = windows_of(x, kernel, **sliding)
    outputs = view.shape[2 : x.ndim]
    patches = view.reshape(batch, groups, 2, np.prod(outputs), -1)
    expected = np.einsum("ngcot,gkct->ngko", patches, weight.reshape(groups, 3, 2, -1)).reshape(batch, -1, *outputs)
    assert_near(nn.convolution(x, weight, groups=groups, **sliding), expected)

    columns = zip(plane, kernel, sliding["stride"], sliding["padding"], sliding["dilation"], strict=True)
    unread = [(length + 2 * width - gap * (taps - 1) - 1) % step for length, taps, step, width, gap in columns]
    assert_slopes(
        lambda x, weight: nn.convolution(x, weight, groups=groups, **sliding),
        [x, weight],
        lambda g: [
            nn.transposed_convolution(g, weight, groups=groups, output_padding=unread, **sliding),
            nn.convolution_weight_gradient(g, x, kernel, groups=groups, **sliding),
        ],
    )


@settings(max_examples=60)
@given(geometry=geometries())
def test_pooling(geometry):
    plane, kernel, sliding = geometry
    assume(all(width <= taps // 2 for width, taps in zip(sliding["padding"], kernel, strict=True)))
    x, taps = draw(1, 2, 2, *plane), tuple(range(-len(plane), 0))
    values, indices = nn.max_pool(x, kernel, **sliding)
    assert_near(values, windows_of(x, kernel, **sliding, fill=-np.inf).max(taps))
    assert_near(
        np.take_along_axis(x.reshape(2, 2, -1), np.asarray(indices).reshape(2, 2, -1), 2).ravel(), np.ravel(values)
    )
    assert_slopes(
        lambda x: nn.max_pool(x, kernel, **sliding).values,
        [x],
        lambda g: [nn.max_pool_gradient(g, indices, x.shape, kernel, **sliding)],
    )

    plain = {"stride": sliding["stride"], "padding": sliding["padding"]}
    view = windows_of(x, kernel, **plain, dilation=[1] * len(plane), fill=np.nan)
    assert_near(nn.average_pool(x, kernel, **plain, counts_padding=False), np.nanmean(view, taps))
    assert_slopes(
        lambda x: nn.average_pool(x, kernel, **plain),
        [x],
        lambda g: [nn.average_pool_gradient(g, x.shape, kernel, **plain)],
    )


def test_the_first_of_equal_maxima_wins_and_padding_never_does():
    x = np.array([[[-np.inf, -np.inf, -0.0, 0.0]]])
    assert nn.max_pool(x, 3, stride=1, padding=1).indices.tolist() == [[[0, 2, 2, 2]]]


@pytest.mark.parametrize("mode", ["nearest", "nearest_exact", "linear", "cubic", "area"])
def test_interpolation(mode):
    assert_near(nn.interpolate(np.full((2, 5, 7), 3.0), (9, 4), mode), np.full((2, 9, 4), 3.0))
    x = draw(1, 2, 5, 7)
    for smooth in (False, True) if mode in ("linear", "cubic") else (False,):
        assert_slopes(
            lambda x, s=smooth: nn.interpolate(x, (9, 3), mode, antialias=s),
            [x],
            lambda g, s=smooth: [nn.interpolate_gradient(g, (5, 7), mode, antialias=s)],
        )


def test_resampling_agrees_with_numpy():
    line, places = draw(1, 7), np.linspace(0, 6, 17)
    expected = np.interp(places, np.arange(7), line)
    assert_near(nn.interpolate(line, 17, align_corners=True), expected)
    assert_near(nn.grid_sample(line[None, None], places[None, :, None] / 3 - 1, align_corners=True)[0, 0], expected)
    assert_near(nn.interpolate(line, 14, "nearest"), np.repeat(line, 2))
    assert_near(nn.interpolate(line[:6], 2, "area"), line[:6].reshape(2, 3).mean(1))


@pytest.mark.parametrize(
    ("mode", "padding"), list(itertools.product(["linear", "cubic"], ["zeros", "border", "reflection"]))
)
def test_gradients_of_grid_sample(mode, padding):
    x, grid = draw(1, 2, 3, 4, 5), draw(2, 2, 3, 6, 2)
    assert_slopes(
        lambda x, grid: nn.grid_sample(x, grid, mode, padding),
        [x, grid],
        lambda g: nn.grid_sample_gradients(g, x, grid, mode, padding),
    )


def standardized(x, axes, epsilon=1e-5):
    return (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + epsilon)


NORMS = {
    "layer_norm": ((), lambda x, w, b: standardized(x, 2) * w + b),
    "rms_norm": ((), lambda x, w, b: x / np.sqrt(np.mean(x * x, 2, keepdims=True) + 1e-6) * w + b),
    "batch_norm": ((), lambda x, w, b: standardized(x, (0, 2)) * w[:, None] + b[:, None]),
    "group_norm": (
        (2,),
        lambda x, w, b: standardized(x.reshape(-1, 2, 18), 2).reshape(x.shape) * w[:, None] + b[:, None],
    ),
}


@pytest.mark.parametrize("batch", [1, 3])
@pytest.mark.parametrize("name", NORMS)
def test_norms(name, batch):
    extra, oracle = NORMS[name]
    inputs = [draw(1, batch, 6, 6), draw(2, 6), draw(3, 6)]
    assert_near(getattr(nn, name)(inputs[0], *extra, *inputs[1:]), oracle(*inputs))
    assert_slopes(oracle, inputs, lambda g: getattr(nn, f"{name}_gradients")(g, inputs[0], *extra, inputs[1]))


def test_a_large_mean_costs_a_norm_no_digits():
    x = np.float32(2**20) + np.array([-1, 0, 1], np.float32)
    assert_near(nn.layer_norm(x, epsilon=0), np.float32([-1, 0, 1]) * np.float32(1.5**0.5), 1e-7)


def test_softmax_and_cross_entropy():
    x, targets = draw(1, 4, 5), np.array([4, 0, 0, 2])
    assert_slopes(lambda x: special.softmax(x, 1), [x], lambda g: [nn.softmax_gradient(g, ib.softmax(x, 1), 1)])
    assert_slopes(
        lambda x: special.log_softmax(x, 1), [x], lambda g: [nn.log_softmax_gradient(g, ib.log_softmax(x, 1), 1)]
    )
    assert_near(nn.cross_entropy(x, targets), -special.log_softmax(x, 1)[range(4), targets])
    assert_slopes(lambda x: nn.cross_entropy(x, targets), [x], lambda g: [nn.cross_entropy_gradient(g, x, targets)])
    assert np.isnan(np.asarray(nn.cross_entropy(x, [5, -1, 0, 0]))).tolist() == [True, True, False, False]


@pytest.mark.parametrize(("queries", "keys"), [(5, 7), (300, 600), (530, 270), (3, 4200)])
@pytest.mark.parametrize("masking", ["none", "causal", "boolean", "added"])
def test_attention(queries, keys, masking):
    q, k, v = draw(1, 2, 4, queries, 3), draw(2, 2, 2, keys, 3), draw(3, 2, 2, keys, 2)
    seen = (draw(4, 2, 1, queries, keys) > -1) & (np.arange(keys) >= 2) | (np.arange(keys) == 3)
    added = {
        "none": 0,
        "causal": np.where(np.tri(queries, keys), 0, -np.inf),
        "boolean": np.where(seen, 0, -np.inf),
        "added": draw(5, queries, keys),
    }[masking]
    options = {"is_causal": masking == "causal", "mask": {"boolean": seen, "added": added}.get(masking)}
    weights = special.softmax(q @ k.repeat(2, 1).swapaxes(2, 3) / np.sqrt(3) + added, 3)
    assert_near(nn.attention(q, k, v, **options), weights @ v.repeat(2, 1))
    options |= {"dropout": 0.3, "dropout_key": 8}
    assert_slopes(
        lambda *inputs: nn.attention(*inputs, **options),
        [q, k, v],
        lambda g: nn.attention_gradients(g, q, k, v, **options),
    )


@pytest.mark.parametrize(("dtype", "length"), [("bfloat16", 70), ("float16", 70), ("float32", 4200)])
def test_padding_and_other_queries_change_no_bit_of_attention(dtype, length):
    q, k, v = (ib.asarray(draw(seed, 2, length + 12, 16)).astype(dtype) for seed in range(3))
    alone = nn.attention(q[:, :1], k[:, 5:-7], v[:, 5:-7])
    seen = (np.arange(length + 12) >= 5) & (np.arange(length + 12) < length + 5)
    for mask in (seen, ib.asarray(np.where(seen, 0, -60000.0)).astype(dtype)):
        assert ib.digest(nn.attention(q[:, :9], k, v, mask)[:, :1]) == ib.digest(alone)
    assert not ib.any(nn.attention(q[:, :2], k, v, np.zeros(length + 12, bool)))


@pytest.mark.parametrize("device", device_names())
@pytest.mark.parametrize(
    ("dtype", "rule", "length", "window"),
    [
        ("float16", "sm90", 200, 149),
        ("float16", "sm80", 90, 37),
        ("float16", "fma", 4130, 4096),
        ("float64", "sm90", 4130, 4096),
        ("float32", "sm90", 4130, 4096),
        ("bfloat16", "sm90", 4160, 4120),
    ],
)
def test_a_sliding_window_gives_the_bits_of_its_keys_alone(device, dtype, rule, length, window):
    if device.startswith("opencl") and dtype != "float32":
        pytest.skip("these take long to compile, and `verify` has one")

    def array(seed, *shape):
        return ib.asarray(draw(seed, *shape) * 4 ** draw(seed + 3, *shape)).astype(dtype)

    count = 40
    q, k, v = array(0, 2, 4, count, 8) / 16, array(1, 2, 2, length, 8) / 16, array(2, 2, 2, length, 24)
    ages = np.arange(length - count, length)[:, None] - np.arange(length)
    mask = ib.asarray((ages >= 0) & (ages < window), device=device)
    whole = nn.attention(*(ib.eval(x).to_device(device) for x in (q, k, v)), mask, accumulate=rule).to_device("cpu")
    for row in range(count):
        end = length - count + row + 1
        keys = ib.s_[:, :, max(end - window, 0) : end]
        alone = nn.attention(q[:, :, row : row + 1], k[keys], v[keys], accumulate=rule)
        assert ib.digest(whole[:, :, row : row + 1]) == ib.digest(alone), row


def test_a_key_that_outweighs_its_mask_still_counts():
    q, k, v = (ib.asarray(x, dtype="bfloat16") for x in ([[1], [1]], [[2**14], [0], [0]], [[1], [2], [4]]))
    assert nn.attention(q, k, v, ib.asarray([[0, 0, 0], [-(2.0**14), 0, 0]])).astype(float).tolist() == [
        [1],
        [2.328125],
    ]


def test_the_memory_of_attention_is_linear():
    code = """
        import isobit as ib
        x = ib.eval(ib.random.normal(1, (1, 1 << 14, 2), dtype="float32"))
        ib.nn.attention_gradients(x, x, x, x, is_causal=True)
        print(x.device.counters().peak_bytes_in_use)
    """
    scores = 4 << 28
    assert int(run_python(code)) < scores / 10


@pytest.mark.parametrize("device", [name for name in device_names() if name != "cpu"])
def test_blocks_leave_no_trace(device):
    """The CPU cuts this convolution into blocks, and a GPU does not."""
    x, weight = draw(1, 2, 4, 190, 190).astype(np.float32), draw(2, 2, 4, 3, 3).astype(np.float32)

    def digests(name):
        picture, kernels = ib.asarray(x, device=name), ib.asarray(weight, device=name)
        y = nn.convolution(picture, kernels, padding=1)
        return ib.digest(y), ib.digest(nn.convolution_weight_gradient(y, picture, 3, padding=1))

    assert digests(device) == digests("cpu")


PICTURE = np.zeros((1, 4, 5, 5))


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: nn.activate([1, 2], "relu"), "takes floats, not int64"),
        (lambda: nn.activate([1.0], "gelu", 2), "alpha is for leaky_relu and elu"),
        (lambda: nn.dropout([1.0], 1.5, 0), "from 0 to 1"),
        (lambda: nn.linear(np.zeros((2, 3)), np.zeros((3, 2))), r"needs a weight of"),
        (lambda: nn.convolution(PICTURE, np.zeros((2, 3, 3, 3))), r"a weight of shape \(2, 3, 3, 3\)"),
        (lambda: nn.convolution(PICTURE, np.zeros((2, 4, 7, 7))), "spans 7 does not fit an axis of 5"),
        (lambda: nn.convolution(PICTURE, np.zeros((2, 4, 3, 3)), stride=0), "stride must be from 1"),
        (lambda: nn.convolution(PICTURE, np.zeros((2, 4, 3, 3), np.float32)), "float64 and float32"),
        (lambda: nn.convolution_weight_gradient(PICTURE, PICTURE, 3), "is not that of a result"),
        (lambda: nn.max_pool(PICTURE, 2, padding=2), "over half of the kernel"),
        (lambda: nn.max_pool(PICTURE, (2, 2, 2)), "does not fit 2 axes"),
        (lambda: nn.group_norm(PICTURE, 3), "4 channels do not make 3 equal groups"),
        (lambda: nn.layer_norm(PICTURE, np.zeros(4)), r"weight must have shape \(5,\)"),
        (lambda: nn.interpolate(PICTURE, 3, "area", antialias=True), "are for the modes linear and cubic"),
        (lambda: nn.grid_sample(PICTURE, PICTURE), "a grid of shape"),
        (lambda: nn.attention(PICTURE, PICTURE[:, :3], PICTURE[:, :3]), "do not fit"),
        (lambda: nn.attention(PICTURE, PICTURE, PICTURE, dropout=0.5), "needs a key"),
        (lambda: nn.attention(PICTURE, PICTURE, PICTURE, np.zeros((2, 5), bool)), "cannot be broadcast"),
    ],
)
def test_bad_input_names_the_cause(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()
