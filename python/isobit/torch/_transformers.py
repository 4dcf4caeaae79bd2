"""While it is compiled, `transformers` does not look at its masks, and so keeps those that eager mode drops.

With a mask, attention is slower, and heads get copies of their shared keys, whose gradients round otherwise.
"""

from __future__ import annotations

import sys
from collections.abc import Iterator
from types import ModuleType
from typing import Any

import torch
from torch._dynamo.symbolic_convert import InstructionTranslator
from torch._dynamo.utils import _get_error_on_graph_break

MODULE = "transformers.masking_utils"


@torch.compiler.assume_constant_result  # type: ignore[untyped-decorator]
def _may_break_graph() -> bool:
    frame = InstructionTranslator.current_tx()
    return not (frame.one_graph or frame.export or _get_error_on_graph_break())


def replacements() -> Iterator[tuple[ModuleType, str, object]]:
    module: Any = sys.modules.get(MODULE)
    usual: Any = getattr(module, "is_tracing", None)

    def is_tracing(tensor: Any = None) -> bool:
        return not (torch.compiler.is_dynamo_compiling() and _may_break_graph()) and usual(tensor)

    if usual:
        yield module, "is_tracing", is_tracing
