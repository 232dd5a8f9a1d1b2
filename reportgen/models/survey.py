"""The estimators of a survey. Its sampling weights are in the design, so only the measures of fit differ."""

from reportgen.models.glm.estimator import Glm
from reportgen.models.least_squares import LeastSquares
from reportgen.resampling.samples import Sample


class SurveyLeastSquares(LeastSquares):
    """Least squares with sampling weights. That has no likelihood, and so no AIC or BIC."""

    def measures(self, deviance: float, rank: int, sample: Sample) -> dict[str, float]:
        return {"sigma": super().measures(deviance, rank, sample)["sigma"]}


class SurveyGlm(Glm):
    """Logistic or Poisson regression by pseudo-likelihood, which has no AIC or BIC."""

    def measures(self, deviance: float, rank: int, sample: Sample) -> dict[str, float]:
        return {"deviance": deviance}
