"""The choice of standard errors, from the spec or by default."""

from reportgen.data.dataset import Dataset
from reportgen.models.covariance import Errors
from reportgen.models.covariance.newey_west import default_lags


def default_errors(data: Dataset, for_independent_rows: str) -> Errors:
    """Return CR2 where the rows are clustered, and otherwise the errors named for independent rows."""
    return Errors("cr2" if "cluster" in data.key_counts else for_independent_rows)


def named_errors(data: Dataset) -> Errors | None:
    """Return the errors that the spec names, or None if it names none. Raise where the data cannot support them."""
    spec = data.spec
    if data.sampling:
        return Errors("survey", units=data.sampling.units, is_clustered=bool(spec.cluster))
    if spec.standard_errors in ("cr1", "cr2") and "cluster" not in data.key_counts:
        problem = f"{spec.standard_errors} needs clusters. Name their column under `cluster`, or use hc3."
        raise spec.origin.error(("standard_errors",), problem)
    if spec.standard_errors == "newey_west":
        periods = data.key_counts.get("time", data.rows.used)
        if (lags := default_lags(periods) if spec.lags is None else spec.lags) >= periods - 1:
            problem = f"{periods:,} periods are too few for {lags:,} lags. Give fewer lags, or use other errors."
            raise spec.origin.error(("standard_errors",) if spec.lags is None else ("lags",), problem)
        return Errors("newey_west", lags)
    return Errors(spec.standard_errors) if spec.standard_errors else None
