"""The Jarque-Bera measure of how far values are from normal."""

from reportgen.arrays import Floats


def jarque_bera(standardised: Floats) -> tuple[float, float, float]:
    """Return the Jarque-Bera statistic of standardised values, their skewness and their excess kurtosis."""
    squares = standardised**2
    skewness, excess = float((squares * standardised).mean()), float((squares**2).mean()) - 3
    return len(standardised) / 6 * (skewness**2 + excess**2 / 4), skewness, excess
