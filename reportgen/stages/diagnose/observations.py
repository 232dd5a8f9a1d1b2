"""Each listed row's actual and predicted value, its interval, and its measures of influence."""

from reportgen.prediction.rows import RowPredictor
from reportgen.results.rows import Observations
from reportgen.stages.context import Context
from reportgen.stages.diagnose.unusual_rows import InfluenceSummary


def list_observations(
    context: Context, summary: InfluenceSummary | None, predictor: RowPredictor
) -> Observations | None:
    """Return the table for private/observations.csv: the influence measures and predictions of the summary's rows.

    With absorbed fixed effects it has no predictions.
    """
    if summary is None:
        return None
    if context.sample.absorbed:  # `fitted` has the effects, and a prediction would not
        return Observations(summary.ids, vars(summary.measures))
    predicted = predictor.predict(context.sample.population.fetch(summary.indices).values)
    compared, (low, high) = predicted.compared, predicted.interval
    in_units = {"actual": compared.actual, "prediction": compared.prediction, "pi_low": low, "pi_high": high}
    return Observations(summary.ids, vars(summary.measures) | in_units)
