"""Small inputs whose truth is known by construction, for the tests of what a report claims."""

import numpy as np
from scipy import special
from support import linear_data

PREDICT = {"goal": "prediction"}
EFFECT = {"goal": "effect", "focus": "x1", "strategy": "none"}


def case(n=60, slopes=(2, -1), noise=1.0, columns=None, cells=(), **keys):
    """y is linear in x1, x2, ..., plus an error e of normal shape that is uncorrelated with them.

    `columns` are then assigned, and may use e and the spare z. `cells` are (rows, column, value).
    """
    frame = linear_data(n, slopes=slopes).drop(columns="y")
    random = np.random.default_rng(2)
    e = random.permutation(special.ndtri((np.arange(n) + 0.5) / n))
    if n > 2 * len(slopes):
        design = np.column_stack([np.ones(n), frame])
        e = e - design @ np.linalg.lstsq(design, e, rcond=None)[0]
    frame = frame.assign(y=10 + frame @ np.array(slopes) + noise * e, e=e, z=random.normal(size=n))
    frame = frame.assign(**(columns or {})).drop(columns=["e", "z"])
    for rows, column, value in cells:
        frame.loc[rows, column] = value
    return frame, keys


def levels(*counts):
    """A column with this many rows at a, b, c, ..."""
    return np.repeat(list("abcdefghijklmnop"[: len(counts)]), counts)


def cycle(count):
    """A column that goes round this many levels."""
    return lambda d: np.resize([f"g{level:02}" for level in range(count)], len(d))


def plus(extra):
    """The columns that add this to y."""
    return {"y": lambda d: d.y + extra(d)}


def far_row(y):
    """The cells that move the first row far out, where the line has y = 30."""
    return [(0, "x1", 10), (0, "x2", 0), (0, "y", y)]


def five_together(shift):
    """The cells that put five rows at one far place, this much above the line."""
    return [(slice(0, 4), "x1", 3.0), (slice(0, 4), "x2", 0.0), (slice(0, 4), "y", 16.0 + shift)]


def yes_no(n=400, slopes=(1, -0.5), intercept=0.0, seed=3, columns=None, **keys):
    """The log-odds that y is 1 are linear in x1, x2, ..."""
    frame = linear_data(n, seed, slopes).drop(columns="y")
    risks = special.expit(intercept + frame @ np.array(slopes))
    frame = frame.assign(y=np.random.default_rng(seed + 1000).binomial(1, risks))
    return frame.assign(**(columns or {})), keys


def counts(n=300, slopes=(0.5, -0.3), intercept=1.0, seed=3, shape=None, **keys):
    """Poisson counts over an exposure t or, with the shape of a gamma frailty, negative binomial ones."""
    frame, random = linear_data(n, seed, slopes).drop(columns="y"), np.random.default_rng(seed + 1000)
    t, frailty = random.uniform(0.5, 2, n).round(2), random.gamma(shape, 1 / shape, n) if shape else 1
    y = random.poisson(t * frailty * np.exp(intercept + frame @ np.array(slopes)))
    return frame.assign(t=t, y=y), {"exposure": "t", **keys}
