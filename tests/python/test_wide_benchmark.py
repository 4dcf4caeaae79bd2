"""The wide benchmark leaves no function out, and its calls and checks work. Nothing here is timed."""

import dataclasses
import sys

import isobit as ib
import pytest
from support import ROOT, need

sys.path.insert(0, str(ROOT / "bench/wide"))
pytest.importorskip("scipy")

from calls import CALLS, HOST_FUNCTIONS
from functions import check
from inputs import Inputs
from libraries import Isobit


def passes(call, seed=0):
    isobit, case = Isobit("cpu"), Inputs(f"{seed} {call.ours}", call.types, (2, 4.5))
    return check(call, case, isobit.run(call, case))


def test_every_function_of_the_registry_has_a_call():
    assert {call.function for call in CALLS} == {name for name, *_ in ib._core.rows()} - HOST_FUNCTIONS


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("call", CALLS, ids=lambda call: call.function)
def test_each_call_agrees_with_its_oracle(call):
    if call.numpy == "":
        need("torch")
    assert all(passes(call, seed) for seed in range(3))


@pytest.mark.parametrize("function", ["exp", "argsort", "normal", "less"])
def test_a_wrong_result_fails_the_check(function):
    call = next(call for call in CALLS if call.function == function)
    wrong = dataclasses.replace(call, ours=f"{call.ours} + 1", numpy=call.numpy or call.ours)
    assert not passes(wrong)
