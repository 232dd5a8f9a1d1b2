"""What the stages ask of a kind of model: to fit and to predict.

A kind of model that can also be searched or penalised implements the protocols of `searching.py` too.
"""

from collections.abc import Sequence
from typing import Protocol

from reportgen.arrays import Floats, Ints, Mask
from reportgen.design.matrix import Design
from reportgen.models.fit import Fit, LinearPredictor, Penalty
from reportgen.resampling.population import Population
from reportgen.resampling.samples import Sample


class Estimator(Protocol):
    """Fits any subset of a design's terms on a sample of the rows, as least squares or logistic regression does."""

    @property
    def design(self) -> Design: ...

    @property
    def default_errors(self) -> str:
        """The name of the standard errors that suit this model where the rows are independent, such as "hc3"."""

    def reduce(self, population: Population) -> Sample:
        """Return all the rows as a `Sample`, which holds the R of a QR of [X y] for each random group of rows."""

    def singleton_rows(self, sample: Sample) -> Ints:
        """Return the indices of the rows of leverage 1, each of which alone determines a coefficient."""

    def fit(self, terms: Mask, sample: Sample, penalty: Penalty | None = None) -> Fit | None:
        """Return the fit of these terms, or None where the sample has too few rows for them."""

    def predictors(
        self, terms: Mask, penalties: Sequence[Penalty | None], trains: Sequence[Sample], target: Sample
    ) -> list[LinearPredictor]:
        """Return the coefficients of each row of terms, fitted with its penalty on its sample in `trains`.

        They have values too for the levels that only `target` has.
        """

    def loss(self, coefficients: Floats, sample: Sample) -> Floats:
        """Return the deviance on the sample of each row of coefficients. For least squares it is the RSS."""

    def distance(self, first: Floats, second: Floats, sample: Sample) -> float:
        """Return how far two sets of coefficients predict apart: the root of the mean deviance between them."""

    def measures(self, deviance: float, rank: int, sample: Sample) -> dict[str, float]:
        """Return AIC, BIC and the other measures of a fit with this deviance, under their names in results.json."""
