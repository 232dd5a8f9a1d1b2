"""Rows of a design times a matrix. A wide factor makes them nearly all zeros."""

import numpy as np

from reportgen.arrays import Floats

_WIDE = 200  # columns
_SPARSE = 0.04  # the share of cells that are not zero, under which skipping the others beats BLAS


def rows_times(rows: Floats, matrix: Floats) -> Floats:
    if rows.shape[1] < _WIDE or np.count_nonzero(rows[:20]) > _SPARSE * rows[:20].size:
        return (matrix.T @ rows.T).T  # stored by column, as the rows are, where work on whole columns is quickest
    from scipy import sparse

    columns, places = np.nonzero(rows.T != 0)  # a design is stored by column
    return np.asarray(sparse.csr_array((rows[places, columns], (places, columns)), rows.shape) @ matrix)
