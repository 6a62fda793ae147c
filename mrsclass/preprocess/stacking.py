"""Running a kernel on many scans at once."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import islice
from typing import TypeVar, cast

from mrsclass.core import Fid
from mrsclass.parallel import one_thread
from mrsclass.preprocess.checks import require_single

Fids = TypeVar("Fids", Fid, list[Fid])


def stacked(
    work: Callable[[list[Fid]], Sequence[Fid]],
    fids: Fids,
    *,
    alike: Callable[[Fid], Hashable],
    most: int,
) -> Fids:
    """Call `work` on up to `most` scans at a time that are `alike`, and restore their order."""
    if isinstance(fids, Fid):
        alone: list[Fid] = [fids]
        return cast(Fids, stacked(work, alone, alike=alike, most=most)[0])
    given: list[Fid] = list(fids) if isinstance(fids, Iterable) else [fids]
    stacks = defaultdict(list)
    for index, fid in enumerate(given):
        require_single(fid)
        stacks[alike(fid)].append(index)
    with one_thread():
        for indices in map(iter, stacks.values()):
            while stack := list(islice(indices, most)):
                for index, result in zip(stack, work([given[i] for i in stack]), strict=True):
                    given[index] = result
    return given
