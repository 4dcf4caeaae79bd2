"""`isobit diff` of traces that are written here, in the form that docs/traces.md gives."""

import gzip
import json
import random
from pathlib import Path

import numpy as np
import pytest
from driver import refused, run, succeed

HEADER = {"isobit_trace": 1, "kernels": "isobit", "torch": "2.11.0", "isobit": "0.1.0"}
INPUTS = [["self", "tensor", "float32[2] aa"], ["other", "number", "0.5"], ["generator", "random", "bb"]]
PLACE = {"step": 3, "module": "head (Linear)", "line": "train.py:7", "backward": "", "device": "cpu"}
OPERATION = {"operator": "aten::mul.Tensor", **PLACE, "inputs": INPUTS, "results": ["float32[2] cc", "int64[] dd"]}
OTHER_RESULTS = {"results": ["float32[2] cc", "int64[] ee"]}


def lines(count=4, header=HEADER, **third):
    operations = [{"number": at, **OPERATION, **(third if at == 2 else {})} for at in range(count)]
    return [json.dumps(record).encode() + b"\n" for record in (header, *operations, {"operations": count})]


def both(a, b):
    Path("a.trace").write_bytes(b"".join(a))
    Path("b.trace").write_bytes(b"".join(b))
    return "diff", "a.trace", "b.trace"


def difference(a, b):
    result = run(*both(a, b), "--json")
    report = json.loads(result.stdout)
    assert (result.returncode, report["identical"]) == (1, False)
    return report["equal_operations"], report["first_difference"]


def with_input(place, value):
    return [[name, kind, value if at == place else old] for at, (name, kind, old) in enumerate(INPUTS)]


def test_only_operators_and_results_count():
    other = lines(device="cuda:0", line="other.py:1", inputs=with_input(1, "0.5000000000000001"))
    assert succeed(*both(lines(), other)) == b"identical: 4 operations\n"
    assert json.loads(succeed(*both(lines(), other), "--json"))["first_difference"] is None


def test_the_report():
    other = lines(header=HEADER | {"kernels": "native"}, device="cuda:0", inputs=with_input(1, "2"), **OTHER_RESULTS)
    assert run(*both(lines(), other)).stdout.decode().splitlines() == [
        "the runs part after 2 equal operations",
        "  operator     aten::mul.Tensor",
        "  step         3",
        "  module       head (Linear)",
        "  line         train.py:7",
        "  device       A: cpu",
        "               B: cuda:0",
        "  kernels      A: Isobit 0.1.0, in PyTorch 2.11.0",
        "               B: native, in PyTorch 2.11.0",
        "  input other  A: 0.5",
        "               B: 2",
        "  result 1     A: int64[] dd",
        "               B: int64[] ee",
        "Its inputs differed: Python gave it another number or option.",
    ]


@pytest.mark.parametrize(
    ("changes", "cause", "inputs_equal"),
    [
        ({}, "kernel", True),
        ({"inputs": with_input(0, "x")}, "data", False),
        ({"inputs": with_input(1, "x")}, "number", False),
        ({"inputs": INPUTS[::2]}, "number", False),
        ({"inputs": with_input(2, "x")}, "random", False),
        ({"operator": "aten::div.Tensor"}, "path", None),
    ],
)
def test_causes(changes, cause, inputs_equal):
    for a, b in ((lines(), lines(**changes, **OTHER_RESULTS))[::order] for order in (1, -1)):
        count, found = difference(a, b)
        assert (count, found["cause"], found["inputs_equal"]) == (2, cause, inputs_equal)


def test_a_sum_over_ranks_is_not_blamed_on_its_kernel():
    summed = {"operator": "c10d::allreduce_"}
    assert difference(lines(**summed), lines(**summed, **OTHER_RESULTS))[1]["cause"] == "ranks"


def test_a_shorter_run():
    assert difference(lines(3), lines()) == (3, {"cause": "end", "inputs_equal": None, "a": None, "b": OPERATION})
    assert run(*both(lines(), lines(3))).stdout.endswith(b"Run B ended here, and A went on.\n")


def test_every_cut_is_named():
    whole = b"".join(lines(1))
    for length in [*range(0, len(whole) - 1, 7), len(whole) - 2, len(whole) - len(lines(1)[-1])]:
        message = refused(*both([whole], [whole[:length]]))
        assert message.startswith("isobit: b.trace: ")
        assert "cut short" in message, length


def test_a_difference_before_a_cut_is_found():
    assert difference(lines(), lines(**OTHER_RESULTS)[:4])[0] == 2


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ([b'{"traceEvents": []}\n'], "not a trace"),
        ([b"a,b\n1,2\n"], "not a trace"),
        ([bytes(100)], "not a trace"),
        ([b"[" * 3_000_000], "not a trace"),
        ([gzip.compress(b"".join(lines()))], "compressed"),
        (lines(header=HEADER | {"isobit_trace": 2}), "version 2, and this Isobit reads version 1"),
        (lines(header={"isobit_trace": 1}), "line 1 is damaged"),
        (lines(results=3), "line 4 is damaged"),
        (lines(module="x" * 2**20), "line 4 is damaged, or longer than 1048576 bytes"),
        (lines()[:2] + lines()[3:], "line 3 is out of place"),
        (lines()[:4] + lines()[5:], "line 5 is out of place"),
        (lines() + lines(), "more follows its end"),
        (lines(0), "holds no operation"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_files(content, words):
    assert words in refused(*both(lines(), content))


def test_other_files_beside_a_trace():
    both(lines(), lines())
    np.save("x.npy", [1])
    assert "x.npy: it is not a trace" in refused("diff", "x.npy", "a.trace")
    assert "absent: No such file" in refused("diff", "a.trace", "absent")
    assert "Is a directory" in refused("diff", "a.trace", ".")


def test_any_name_a_pipe_and_the_marks_of_windows():
    Path("run.log").write_bytes(b"\xef\xbb\xbf" + b"".join(lines()).replace(b"\n", b"\r\n") + b"\r\n")
    assert succeed("diff", "run.log", "-", input=b"".join(lines()).rstrip()) == b"identical: 4 operations\n"


def test_names_cannot_control_the_terminal():
    shown = run(*both(lines(), lines(module="\x1b[2J", **OTHER_RESULTS))).stdout
    assert b"B: \\x1b[2J" in shown


def test_damage_never_crashes():
    dice, whole = random.Random(0), b"".join(lines(2))
    for _ in range(100):
        at = dice.randrange(len(whole))
        damaged = whole[:at] + dice.choice([b"", b"[", b'"', b"\n", b"\xff", b"-", b"\0"]) + whole[at + 1 :]
        result = run(*both([whole], [damaged]))
        assert result.returncode in (0, 1)
        assert result.stdout or result.stderr.startswith(b"isobit: b.trace: ")
