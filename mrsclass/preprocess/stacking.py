"""Running a kernel on many scans at once."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from itertools import islice
from typing import TypeVar

from mrsclass.core import Fid, InputError
from mrsclass.parallel import one_thread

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
        return stacked(work, [fids], alike=alike, most=most)[0]
    given: list[Fid] = list(fids)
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


def require_single(fid: Fid) -> None:
    """Refuse a scan whose coils or transients are still apart."""
    if fid.data.ndim > 1:
        raise InputError(
            f"the FID has shape {fid.data.shape}, but this step takes a single transient; "
            "apply combine_coils and average first"
        )
