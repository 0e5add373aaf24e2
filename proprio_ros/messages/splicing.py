"""Messages that are cut and joined from an estimate's bytes, which costs a fraction of filling in arrays."""

from collections.abc import Callable, Mapping
from operator import itemgetter

from proprio_ros.estimation.estimate import Estimate
from proprio_ros.messages.cdr import STAMP_BYTES, Template
from proprio_ros.messages.types import SECOND

DOUBLE = 8  # bytes


def splice(template: Template, sources: Mapping[str, slice]) -> Callable[[int, Estimate], bytes]:
    """A function from a stamp (ns) and an estimate to the message.

    `sources` gives the path of a float64 field, and the part of `Estimate.data` that is written from there on.
    """
    fixed, pack_stamp, join = template.stamped(0), STAMP_BYTES.pack, b"".join
    # Each piece is a slice of the fixed message, the stamp and the estimate, laid end to end.
    stamp_at, estimate_at = len(fixed), len(fixed) + STAMP_BYTES.size
    replaced = dict.fromkeys(template.stamp_offsets, slice(stamp_at, estimate_at))
    for path, part in sources.items():
        replaced[template.offset(path)] = slice(estimate_at + DOUBLE * part.start, estimate_at + DOUBLE * part.stop)
    pieces, end = [], 0
    for offset, piece in sorted(replaced.items()):
        pieces += [slice(end, offset), piece] if offset > end else [piece]
        end = offset + piece.stop - piece.start
    cut = itemgetter(*pieces, slice(end, len(fixed)))

    def encode(stamp: int, estimate: Estimate) -> bytes:
        return join(cut(fixed + pack_stamp(stamp // SECOND, stamp % SECOND) + estimate.buffer))

    return encode
