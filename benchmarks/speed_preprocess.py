"""Water removal and the whole default protocol, beside hlsvdpropy's water removal alone."""

from collections.abc import Iterator

import hlsvdpropy

import mrsclass as mc
from benchmarks.distorted_scans import distorted_scans
from benchmarks.harness import Ratio, print_ratios, race

_PEER = "`hlsvdpropy.hlsvdpro(sparse=True)`"
_SCANS, _PEER_SCANS = 96, 12


def measure() -> Iterator[Ratio]:
    """Per scan, on simulated 1.5 and 3 T scans of six tissues, half of them with a water scan."""
    scans = [scan.fid for scan in distorted_scans(4 * _SCANS, seed=9)]
    for points, water_target, whole_target in [(1024, 6, 3), (2048, 20, 10)]:
        fids = [fid for fid in scans if fid.points == points][:_SCANS]
        few = fids[:_PEER_SCANS]

        def peer(few: list[mc.Fid] = few) -> object:
            return [hlsvdpropy.hlsvdpro(fid.data, 10, sparse=True) for fid in few]

        ours_s, peer_s = race(lambda few=few: list(map(mc.preprocess.remove_water, few)), peer)
        work = f"`remove_water`, one FID, {points} points"
        yield Ratio(work, _PEER, ours_s / len(few), peer_s / len(few), water_target)
        ours_s, peer_s = race(lambda fids=fids: mc.process(fids), peer)
        work = f"`mc.process` on a list, per scan, {points} points"
        peer_name = "that water removal alone"
        yield Ratio(work, peer_name, ours_s / len(fids), peer_s / len(few), whole_target)


if __name__ == "__main__":
    print_ratios(measure())
