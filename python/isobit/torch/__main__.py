"""Runs a Python program with isobit.torch enabled."""

from __future__ import annotations

import argparse
import os
import runpy
import sys

from .._devices import DeviceError
from ._switch import RULES, enable


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m isobit.torch", description=__doc__, allow_abbrev=False)
    parser.add_argument("--accumulate", choices=RULES, default=RULES[0], help="the rule for products of half types")
    parser.add_argument("--device", help="compute the CPU's tensors there, such as opencl")
    parser.add_argument("--allow", action="append", default=[], metavar="NAMES", help="operators that may run natively")
    parser.add_argument("-m", dest="is_module", action="store_true", help="the program is a module")
    parser.add_argument("program", nargs=argparse.REMAINDER, help="a script, and its own arguments")
    options = parser.parse_args()
    if not options.program:
        parser.error("a script is needed")
    program = options.program[0]
    if not options.is_module and not os.path.exists(program):
        parser.error(f"{program!r} does not exist")
    try:
        allowed = [name for names in options.allow for name in names.split(",")]
        enable(accumulate=options.accumulate, device=options.device, allow=allowed)
    except (ValueError, DeviceError) as error:
        parser.error(str(error))
    sys.argv = options.program
    if options.is_module:
        runpy.run_module(program, run_name="__main__", alter_sys=True)
    else:
        # As Python does for a script, in place of the current folder.
        sys.path[: 0 if getattr(sys.flags, "safe_path", False) else 1] = [os.path.dirname(os.path.realpath(program))]
        runpy.run_path(program, run_name="__main__")


if __name__ == "__main__":
    main()
