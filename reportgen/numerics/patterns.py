"""The distinct rows of a mask, such as the patterns of missing cells."""

import numpy as np

from reportgen.arrays import Ints, Mask


def distinct_rows(mask: Mask) -> tuple[Mask, Ints]:
    """Return the mask's distinct rows in sorted order, and each row's index among them.

    Packed into bytes, they sort many times faster than by `np.unique(axis=0)`.
    """
    packed = np.ascontiguousarray(np.packbits(mask, axis=1))
    _, firsts, indices = np.unique(packed.view(f"V{packed.shape[1]}").ravel(), return_index=True, return_inverse=True)
    return mask[firsts], indices
