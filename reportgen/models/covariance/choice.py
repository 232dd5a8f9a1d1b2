"""Which standard errors a table gets."""

from reportgen.data.dataset import Dataset
from reportgen.models.covariance import Errors
from reportgen.models.covariance.cr2 import MOST_CELLS, cells_needed, work_needed
from reportgen.models.covariance.newey_west import default_lags
from reportgen.resampling.budget import CR2_WORK

# With more clusters than this, CR2 costs much and differs little from CR1.
MOST_CR2_CLUSTERS = 1000


def default_errors(data: Dataset, columns: int | None, for_independent_rows: str) -> Errors:
    """`columns` are those of Q that CR2 would need, or None where absorbed effects would add too many."""
    if (clusters := data.key_counts.get("cluster")) is None:
        return Errors(for_independent_rows)
    is_quick = (
        clusters <= MOST_CR2_CLUSTERS and work_needed(clusters, columns or 0, bool(data.spec.weights)) <= CR2_WORK
    )
    return Errors("cr2" if is_quick and _cr2_fits_in_memory(data, columns) else "cr1")


def named_errors(data: Dataset, columns: int | None) -> Errors | None:
    spec = data.spec
    if spec.standard_errors in ("cr1", "cr2") and "cluster" not in data.key_counts:
        problem = f"{spec.standard_errors} needs clusters. Name their column under `cluster`, or use hc3."
        raise spec.origin.error(("standard_errors",), problem)
    if spec.standard_errors == "cr2" and not _cr2_fits_in_memory(data, columns):
        problem = "cr2 needs too much memory for this many clusters, columns or levels. Use cr1, or list fewer terms."
        raise spec.origin.error(("standard_errors",), problem)
    if spec.standard_errors == "newey_west":
        periods = data.key_counts.get("time", data.rows.used)
        if (lags := default_lags(periods) if spec.lags is None else spec.lags) >= periods - 1:
            problem = f"{periods:,} periods are too few for {lags:,} lags. Give fewer lags, or use other errors."
            raise spec.origin.error(("standard_errors",) if spec.lags is None else ("lags",), problem)
        return Errors("newey_west", lags)
    return Errors(spec.standard_errors) if spec.standard_errors else None


def _cr2_fits_in_memory(data: Dataset, columns: int | None) -> bool:
    if columns is None:
        return False
    return cells_needed(data.rows.used, data.key_counts["cluster"], columns, bool(data.spec.weights)) <= MOST_CELLS
