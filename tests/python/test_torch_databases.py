"""A seeded part of PyTorch's own test databases, and a proof that nothing computes natively in silence."""

import contextlib
import importlib
import warnings

import pytest
from support import has_cuda, need

torch = need("torch")
need("expecttest")
it = importlib.import_module("isobit.torch")
table = importlib.import_module("isobit.torch._table")
databases = importlib.import_module("torch_databases")
modes = importlib.import_module("torch.utils._python_dispatch")


@pytest.mark.parametrize(
    ("database", "samples", "least"), [("operators", 3, 590), ("modules", 2, 111), ("optimisers", 2, 15)]
)
def test_each_entry_passes_or_raises(database, samples, least):
    found = databases.verdicts(
        database, list(databases.DATABASES[database][0]), count=samples, device="cuda" if has_cuda() else None
    )
    assert {
        name: why for name, why in found.items() if why[0] in ("fails", "differs between devices", "is wrong")
    } == {}
    assert [word for word, _ in found.values()].count("passes") >= least


def test_a_wrong_kernel_would_be_found(monkeypatch):
    exp = databases.DATABASES["operators"][0]["exp"]
    monkeypatch.setattr(exp, "op", lambda x, **_: x.exp() * (1.001 if it.is_enabled() else 1))
    assert databases.verdicts("operators", ["exp"], count=3)["exp"][0] == "is wrong"


def test_every_kernel_is_ours_or_moves_data_or_calls_others():
    """By the dispatcher's own listing of what it would call."""
    native = set()
    with it.reproducible():
        for op in table.operators():
            for line in torch._C._dispatch_dump_table(op.name()).splitlines() if op.namespace == "aten" else ():
                key, _, source = line.partition(": ")
                if (
                    key in (*table.DENSE_KEYS, *table.OTHER_KEYS)
                    and source.endswith("[kernel]")
                    and "isobit/torch/" not in source
                ):
                    native.add(op)
    assert len(native) > 100
    assert {op.name() for op in native if not table.only_moves(op)} == set()


class MovesChecked(modes.TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.checked, self.rounding = set(), set()

    def __torch_dispatch__(self, op, types, arguments=(), keywords=None):
        def numbers(values):
            for value in databases.tree_leaves(values):
                if isinstance(value, torch.Tensor) and value.dtype is torch.float32 and value.layout is torch.strided:
                    yield from value.flatten().nan_to_num(0, 0, 0).tolist()
                elif isinstance(value, int | float) and abs(value) < 1e38:
                    yield torch.tensor(float(value)).item()

        # These show memory that they were not given, or take their values from other types.
        is_exempt = any(
            word in op.name() for word in ("empty", "resize", "as_strided", "set_", "copy", "view", "local_scalar")
        )
        if op.namespace != "aten" or is_exempt or not table.only_moves(op):
            return op(*arguments, **keywords or {})
        given = {0, 1, *numbers((arguments, keywords))}
        results = op(*arguments, **keywords or {})
        self.checked.add(op)
        if not given.issuperset(numbers(databases.tensors_in(results))):
            self.rounding.add(op.name())
        return results


def test_what_is_said_to_move_data_makes_no_new_number():
    mode = MovesChecked()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for op in databases.DATABASES["operators"][0].values():
            is_supported = torch.float32 in op.supported_dtypes("cpu")
            for sample, _ in zip(
                op.sample_inputs("cpu", torch.float32) if is_supported else (), range(2), strict=False
            ):
                with contextlib.suppress(RuntimeError, AssertionError), mode:
                    op(sample.input, *sample.args, **sample.kwargs)
    assert len(mode.checked) > 80
    assert mode.rounding == set()
