"""What a step needs of the scan that it is given."""

from mrsclass.core import Fid, InputError, Spectrum


def require(scan: object, kind: type[Fid | Spectrum]) -> None:
    """Refuse anything but one scan in the right domain."""
    if not isinstance(scan, kind):
        place = "before" if kind is Fid else "after"
        raise InputError(
            f"this step takes one {kind.__name__}, not a {type(scan).__name__}; "
            f"apply it to each scan {place} to_spectrum"
        )


def require_single(fid: Fid) -> None:
    """Refuse a scan whose coils or transients are still apart."""
    require(fid, Fid)
    if fid.data.ndim > 1:
        raise InputError(
            f"the FID has shape {fid.data.shape}, but this step takes a single transient; "
            "apply combine_coils and average first"
        )
