"""What must be remembered of a block of training features to tell whether new ones fit it."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from mrsclass.core import Acquisition, Array, Block, nominal_tesla, te_class
from mrsclass.core.block import BlockKind, Provenance

_LENGTH_TOLERANCE = 2e-3


@dataclass(frozen=True, eq=False, kw_only=True)
class TrainedBlock:
    """A `Block`'s features and the conditions under which they were measured, without its cases.

    The fields are part of the model format: never rename one.

    Attributes
    ----------
    protocol, options
        As in the block's `Provenance`. Without a protocol, only tables are taken.
    frequencies_mhz, te_ms, sequences
        The distinct known values among the training cases.
    te_margin_ms
        How far outside the range of `te_ms` a scan is taken as it is.
    usual
        The fields of the commonest `Acquisition`, as which other scans are expressed.
    gaps
        The largest share of its features that a training case lacked.
    unit_length
        Whether the training spectra all had an L2 norm of one, which new ones are then given.
    sizes
        The range of the cases' root mean squares, where the features share a unit.
    limits
        For each covariate that is a number, what a new value must lie between.
    """

    stored_as: ClassVar[str] = "trained-block"

    name: str
    kind: BlockKind
    names: tuple[str, ...]
    ppm: Any = None
    prefix: str = ""
    categories: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    protocol: str | None = None
    options: Mapping[str, Any] = field(default_factory=dict)
    units: str = ""
    frequencies_mhz: tuple[float, ...] = ()
    te_ms: tuple[float, ...] = ()
    te_margin_ms: float = 2.0
    sequences: tuple[str, ...] = ()
    usual: Mapping[str, Any] = field(default_factory=dict)
    gaps: float = 0.0
    unit_length: bool = False
    sizes: tuple[float, ...] = ()
    limits: Mapping[str, tuple[float, float]] = field(default_factory=dict)

    @classmethod
    def of(cls, block: Block) -> "TrainedBlock":
        """That of a training block. Values are rounded, so that they point to no one scan."""
        block = block.select(block.present)
        scans = Counter(map(_conditions, expressed_as(block)))

        def distinct(name: str) -> tuple[Any, ...]:
            return tuple(sorted({getattr(scan, name) for scan in scans} - {None}))

        whole = block.values[~np.isnan(block.values).any(axis=1)]
        unit_length = block.kind == "spectrum" and len(whole) > 1 and (_lengths(whole) == 1).all()
        sizes = root_mean_squares(block.values) if block.kind in ("spectrum", "profile") else ()
        usual = max(scans, key=lambda scan: scans[scan], default=Acquisition())
        return cls(
            name=block.name,
            kind=block.kind,
            names=tuple(block.names),
            ppm=block.ppm,
            prefix=block.prefix,
            categories=dict(block.categories),
            protocol=block.provenance.protocol or None,
            options=stated(block.provenance.options),
            units=max(block.units.tolist(), default=""),
            frequencies_mhz=distinct("frequency_mhz"),
            te_ms=distinct("te_ms"),
            sequences=distinct("sequence"),
            usual=stated(vars(usual)),
            gaps=float(np.isnan(block.values).mean(axis=1).max(initial=0)),
            unit_length=bool(unit_length and whole.any(axis=1).all()),
            sizes=tuple(float(f"{end(sizes):.2g}") for end in (np.min, np.max) if len(sizes)),
            limits=dict(_limits(block)) if block.kind == "covariates" else {},
        )

    def block(self, values: Array, scans: Block | None = None) -> Block:
        """A block of these features with `values` (cases, features), measured on `scans`."""
        kept = ("units", "acquisitions", "scan_ids", "quality", "provenance")
        facts: dict[str, Any] = {
            "provenance": Provenance(protocol=self.protocol, options=self.options)
        }
        if scans is not None:
            facts = {name: getattr(scans, name) for name in kept}
        return Block(
            self.name,
            self.kind,
            values / _lengths(values) if self.unit_length else values,
            names=self.names,
            ppm=self.ppm,
            prefix=self.prefix,
            categories=self.categories,
            **facts,
        )

    @property
    def key(self) -> tuple[str, str]:
        """What tells it from the other blocks of a model, which may have it in two units."""
        return self.name, self.units

    @property
    def layout(self) -> Block:
        """A block of these features without any case."""
        return self.block(np.empty((0, len(self.names))))

    @property
    def headers(self) -> list[str]:
        """Its columns in a table, where a covariate of categories is one column."""
        return [self.prefix + name for name in self.layout.columns()]

    @property
    def te_class(self) -> str:
        """``short`` or ``long``; empty if no training case has a known TE."""
        return te_class(self.te_ms[0]) if self.te_ms else ""

    @property
    def fields(self) -> str:
        """The field strengths in words, such as ``1.5 T``."""
        return ", ".join(dict.fromkeys(map(tesla, self.frequencies_mhz))) or "unknown"

    @property
    def echo_times(self) -> str:
        """The range of TE in words."""
        ends = dict.fromkeys(f"{te:g}" for te in self.te_ms[:1] + self.te_ms[-1:])
        return f"{' to '.join(ends)} ms" if ends else "unknown"


def expressed_as(block: Block) -> Sequence[Acquisition]:
    """The acquisition that each case's values stand for: its own, unless it was harmonised."""
    if (reference := block.provenance.reference) is None:
        return list(block.acquisitions)
    expressed = {scan: scan.expressed_as(reference) for scan in set(block.acquisitions)}
    return [expressed[scan] for scan in block.acquisitions]


def tesla(frequency_mhz: float) -> str:
    """A field strength in words."""
    return f"{nominal_tesla(frequency_mhz):g} T"


def stated(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options that have a value, with lists as the tuples that a model file gives back."""
    return {n: tuple(v) if isinstance(v, list) else v for n, v in options.items() if v is not None}


def root_mean_squares(values: Array) -> Array:
    """That of the known values of each row, (cases,)."""
    known = ~np.isnan(values)
    filled = values if known.all() else np.where(known, values, 0)
    return _norms(filled) / np.sqrt(np.maximum(known.sum(axis=1), 1))


def _norms(values: Array) -> Array:
    norms = np.sqrt(np.einsum("ij,ij->i", values, values))
    # The squares of absurd values overflow.
    norms[np.isinf(norms)] = np.hypot.reduce(values[np.isinf(norms)], axis=1)
    return norms


def _lengths(values: Array) -> Array:
    """Each row's L2 norm, (cases, 1); one if it is that but for rounding, zero or unknown."""
    lengths = _norms(values)[:, None]
    return np.where((lengths > 0) & (np.abs(lengths - 1) > _LENGTH_TOLERANCE), lengths, 1)


def _limits(covariates: Block) -> Iterator[tuple[str, tuple[float, float]]]:
    """Each number's range, widened to three times its width."""
    for name, values in covariates.columns().items():
        known = values[:0] if name in covariates.categories else values[~np.isnan(values)]
        if len(known) and (width := float(np.ptp(known))):
            digits = 1 - int(np.floor(np.log10(width)))
            low, high = np.round([known.min() - width, known.max() + width], digits).tolist()
            yield name, (low, high)


def _conditions(scan: Acquisition) -> Acquisition:
    mhz, te_ms = (value and round(float(value), 1) for value in (scan.frequency_mhz, scan.te_ms))
    return Acquisition(frequency_mhz=mhz, te_ms=te_ms, sequence=scan.sequence)
