"""How far some values are from normal."""

from reportgen.arrays import Floats


def jarque_bera(standardised: Floats) -> tuple[float, float, float]:
    """The statistic, with the skewness and the excess kurtosis that it is made of."""
    squares = standardised**2
    skewness, excess = float((squares * standardised).mean()), float((squares**2).mean()) - 3
    return len(standardised) / 6 * (skewness**2 + excess**2 / 4), skewness, excess
