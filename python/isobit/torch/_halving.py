"""One order of addition for the micro-batches of a step, and which rank computes which.

The sum over a range is that over its first half, rounded up, plus that over the rest. A rank computes whole branches of
this tree, and sends a gradient for each.
"""

from __future__ import annotations

import heapq
import itertools
from collections.abc import Iterator, Mapping

from torch import Tensor


def _halves(branch: range) -> tuple[range, range]:
    middle = (len(branch) + 1) // 2
    return branch[:middle], branch[middle:]


def _dealt(count: int, ranks: int, most: int) -> list[list[range]] | None:
    """The longest branch goes to the idlest rank, or is halved if that would get over `most` micro-batches."""
    hands: list[list[range]] = [[] for _ in range(ranks)]
    loads, waiting, branches = [(0, rank) for rank in range(ranks)], [(-count, 0, range(count))], 1
    while waiting:
        branch, (load, rank) = heapq.heappop(waiting)[2], loads[0]
        # GradScaler fails on a rank that has had no loss.
        leaves_one_idle = len(branch) > 1 and len(waiting) + 1 < sum(not hand for hand in hands)
        if load + len(branch) <= most and not leaves_one_idle:
            hands[rank].append(branch)
            heapq.heapreplace(loads, (load + len(branch), rank))
            continue
        for half in _halves(branch):
            heapq.heappush(waiting, (-len(half), half.start, half))
        # A plain all-reduce sends two gradients' worth for each rank. We send one, and one for each branch.
        if (branches := branches + 1) >= 3 * ranks:
            return None
    return [sorted(hand, key=lambda branch: branch.start) for hand in hands]


def deal(count: int, ranks: int) -> list[list[range]]:
    """Each rank's branches, as even as they can be made for under twice the bytes of an all-reduce."""
    return next(filter(None, (_dealt(count, ranks, most) for most in itertools.count(-(-count // ranks)))))


def leaves(branch: range, endings: int = 0) -> Iterator[tuple[int, int]]:
    """Each micro-batch, and how many sums of first halves are then due to be added to it."""
    if len(branch) == 1:
        yield branch[0], endings
    else:
        first, second = _halves(branch)
        yield from leaves(first)
        yield from leaves(second, endings + 1)


def total(branch: range, sums: Mapping[range, Tensor]) -> Tensor:
    """From the sums of branches that make it up, which it overwrites."""
    if branch in sums:
        return sums[branch]
    first, second = _halves(branch)
    return total(first, sums).add_(total(second, sums))
