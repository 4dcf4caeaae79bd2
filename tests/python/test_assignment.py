"""Writes change an array, its other names and its views as they do in NumPy, and nothing else."""

import operator
import random
import threading

import isobit as ib
import isobit.numpy as inp
import numpy as np
import pytest
from support import assert_same, device_names


class Twins:
    """Runs random steps on pairs of NumPy's arrays and ours. Nothing is read until the end, so lazy results wait."""

    def __init__(self, seed, device, shape):
        self.draw, self.device = random.Random(seed), device
        values = np.arange(np.prod(shape), dtype="int32").reshape(shape)
        self.pairs = [(values, ib.asarray(values, device=device))]

    def ours(self, item):
        if isinstance(item, tuple):
            return tuple(map(self.ours, item))
        return ib.asarray(item, device=self.device) if isinstance(item, np.ndarray) else item

    def basic_index(self, shape):
        def along(length):
            if length and self.draw.random() < 0.3:
                return self.draw.randrange(-length, length)
            start, stop = (self.draw.choice([None, self.draw.randint(-length, length)]) for _ in range(2))
            return slice(start, stop, self.draw.choice([1, 1, 2, -1]))

        return (*map(along, shape[: self.draw.randint(0, len(shape))]), ...)

    def any_index(self, shape):
        numbers = np.random.default_rng(self.draw.getrandbits(32))
        kind = self.draw.randrange(6) if shape and all(shape) else 5
        if kind == 0:
            return numbers.random(shape[: self.draw.randint(1, len(shape))]) < 0.4
        if kind == 1:
            return numbers.integers(-shape[0], shape[0], 4)
        if kind == 2:
            return ..., numbers.integers(0, shape[-1], (2, 2))
        if kind == 3:
            return tuple(numbers.integers(0, length, 3) for length in shape)
        return self.basic_index(shape)

    def derive(self, theirs, ours):
        index = self.basic_index(theirs.shape)
        function = self.draw.choice(
            [
                lambda a: a[index],
                lambda a: a[index],
                lambda a: a.T,
                lambda a: a.reshape(-1),
                lambda a: a.flatten(),
                lambda a: a.astype("int32"),
                lambda a: a.astype("int32", copy=False),
                lambda a: a.copy(),
                # NumPy lays this out in row-major order only if it is a copy.
                lambda a: (a * 3).copy() if isinstance(a, np.ndarray) else a * 3,
            ]
        )
        result = function(theirs)
        is_view = np.shares_memory(result, theirs)
        if isinstance(result, np.ndarray):
            # A slice that has outlived its base may reshape to a view where NumPy copies.
            is_open = not is_view and theirs.ndim > 1 and not theirs.flags.f_contiguous and result.ndim == 1
            self.pairs.append((result if is_view else result.copy(), +function(ours) if is_open else function(ours)))

    def write(self, theirs, ours):
        index = self.any_index(theirs.shape)
        shape = theirs[index].shape
        fresh = np.arange(np.prod(shape, dtype=int), dtype="int32").reshape(shape) - 50
        sources = [(7, 7), (fresh, self.ours(fresh)), *(pair for pair in self.pairs if pair[0].shape == shape)]
        value, our_value = self.draw.choice(sources)
        value = np.copy(value)
        if self.draw.random() < 0.5:
            theirs[index], ours[self.ours(index)] = value.astype("int32"), our_value
        else:
            theirs[index] += value.astype("int32")
            ours[self.ours(index)] += our_value

    def update(self, theirs, ours):
        other, our_other = self.draw.choice([pair for pair in self.pairs if pair[0].shape == theirs.shape])
        np.subtract(other, 1, out=theirs)
        ib.subtract(our_other, 1, out=ours)

    def step(self):
        if len(self.pairs) > 2 and self.draw.random() < 0.15:
            del self.pairs[self.draw.randrange(len(self.pairs))]
        self.draw.choice([self.derive, self.derive, self.write, self.write, self.update])(*self.draw.choice(self.pairs))


# The larger is written in place once its small readers are stored.
@pytest.mark.parametrize("shape", [(3, 4, 2), (40, 30, 8)])
@pytest.mark.parametrize("device", device_names())
def test_random_programs_end_as_numpys_do(device, shape):
    for seed in range(300 if device == "cpu" else 20 if "cuda" in device else 2):
        twins = Twins(seed, device, shape)
        for _ in range(25):
            twins.step()
        for theirs, ours in twins.pairs:
            assert np.array_equal(np.asarray(ours), theirs), seed


@pytest.mark.parametrize(
    "name", ["add", "sub", "mul", "floordiv", "mod", "pow", "lshift", "rshift", "and", "or", "xor", "matmul"]
)
def test_each_operator_changes_every_name(name):
    theirs, other = np.array([[9, 5], [3, 4]]), np.array([[1, 2], [3, 1]])
    ours = ib.asarray(theirs)
    row, earlier = ours[1], ours + 0
    assert getattr(operator, f"i{name}")(ours, ib.asarray(other)) is ours
    assert_same(earlier, theirs)
    assert_same(ours, getattr(operator, f"i{name}")(theirs, other))
    assert_same(row, theirs[1])


def test_an_update_keeps_type_and_shape():
    narrow, whole = ib.ones(2, "float32"), ib.ones(2, "int64")
    narrow /= ib.full(2, 3.0)
    assert_same(narrow, np.full(2, 1 / 3, "float32"))
    with pytest.raises(TypeError, match="int64 cannot take a result of float64"):
        whole /= 2
    with pytest.raises(ValueError, match=r"shape \(2,\) cannot take a result of shape \(2, 2\)"):
        whole += ib.ones((2, 2), int)
    assert_same(whole, [1, 1])


def test_an_element_or_a_sum_is_a_number_but_an_array_of_no_axes_is_not():
    a = ib.arange(3)
    first = element = a[1]
    element += 0.5
    total = same = a.sum()
    total += 1
    a[0], a[2] = a[2], a[0]
    assert (a.tolist(), first, element, same, total) == ([2, 1, 0], 1, 1.5, 3, 4)
    assert ({first: "one"}[1], [0] * a[0], round(element), divmod(total, 3)) == ("one", [0, 0], 2, (1, 1))
    for variable in (ib.asarray(1), ib.ones((), int), ib.asarray(first), a[1, ...]):
        alias = variable
        alias += 1
        assert variable == 2
    assert (a.tolist(), first) == ([2, 2, 0], 1)


def test_pieces_rows_and_methods_write_through():
    a = ib.zeros((4, 4), int)
    for number, row in enumerate(a):
        row += number
    ib.split(a, 2, axis=1)[1].fill(9)
    a.diagonal()[1:] = [7, 8, 6]
    a.T.flat[[1]] = -1
    a[:, 0].sort()
    a[a.sum(1).argmax()][0] = 5
    assert a.tolist() == [[-1, 0, 9, 9], [5, 7, 9, 9], [2, 2, 8, 9], [3, 3, 9, 6]]


def test_what_numpy_copies_is_no_view():
    a = ib.zeros((2, 2))
    for copy in (
        a[:, 0].ravel(),
        ib.diag(a[0, :1]),
        inp.ascontiguousarray(a.T),
        a[[0]],
        a.astype(float),
        ib.tile(a, 1),
    ):
        copy += 1
    assert not a.any()
    inp.ascontiguousarray(a[1:]).ravel()[0] = 1
    assert a[1, 0] == 1
    with pytest.raises(ValueError, match="read-only"):
        inp.einsum("ii->i", a)[:] = 1


def test_a_write_to_a_large_array_takes_no_second_one():
    device = ib.Device()
    a = ib.copy(ib.zeros((2048, 1024)))
    row, pair = a[5], ib.asarray([3, 9])
    before = device.counters().bytes_in_use
    kept = []
    for k in range(1, 50):
        a[k, k] = a[k - 1, k - 1] + 1
        a[:, 0] += row[5]
        a[pair] *= 1
        kept.append(a[k] + 0)
        # A copy would leave the old memory to these readers.
        assert device.counters().bytes_in_use < before + a.nbytes / 2
    assert (a[49, 49], a[0, 0], row[0], kept[4][0]) == (49, 225, 225, 5)


def test_a_failed_write_changes_nothing():
    a = ib.arange(4, dtype="int8")
    view = a[1:]
    for index, values, error in [(4, 1, IndexError), ([0, 4], 1, IndexError), (..., [1, 2], ValueError)]:
        with pytest.raises(error):
            a[index] = values
    with pytest.raises(ValueError, match="300"):
        a[0] = 300
    with pytest.raises(ValueError, match="deleted"):
        del a[0]
    assert (a.tolist(), view.tolist()) == ([0, 1, 2, 3], [1, 2, 3])


def test_memory_that_others_hold_is_never_written():
    theirs = np.zeros(10_000)
    for locked in (
        ib.from_dlpack(theirs)[1:],
        ib.broadcast_to(ib.ones(2), (2, 2)),
        ib.shard(theirs, ["cpu"]).shards[0],
    ):
        with pytest.raises(ValueError, match="read-only"):
            locked[0] = 1
    ours = ib.asarray(theirs)
    exported = np.asarray(ours)
    ours[0] = 1
    ours[1:] = theirs[1:]
    whole = ib.zeros(10_000, device="cpu")
    whole[...] = theirs
    theirs += 5
    assert (exported.sum(), ours.sum(), whole.sum()) == (0, 1, 0)


def test_an_export_after_a_write_shares_no_other_arrays_memory():
    a, b = ib.asarray(np.array([1.0, 2.0])), ib.asarray(np.array([3.0, 4.0]))
    earlier = np.asarray(a)
    a[...] = b
    assert not np.shares_memory(np.asarray(a), np.asarray(b))
    assert earlier.tolist() == [1, 2]


def test_threads_may_write_to_parts_of_one_array():
    a = ib.zeros((4, 20_000), int)

    def count(row):
        for _ in range(200):
            row += 1

    threads = [threading.Thread(target=count, args=(row,)) for row in a]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert ib.all(a == 200)
