import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from support import linear_data, results_of

from reportgen.models.fit import Penalty
from reportgen.models.lasso import lasso_path
from reportgen.models.penalised import Standardised


@given(st.integers(0, 10_000), st.sampled_from([12, 60]), st.sampled_from(["lasso", "ridge"]), st.floats(1e-3, 2))
def test_the_solution_meets_the_conditions_for_an_optimum(seed, n, kind, penalty):
    """With weights, a duplicate, a sum, a constant, strong correlation, and more columns than rows."""
    random = np.random.default_rng(seed)
    x = (random.normal(size=(n, 20)) + 3 * random.normal(size=(n, 1))) * random.uniform(0.01, 100, 20)
    x[:, 1], x[:, 2], x[:, -1] = x[:, 0], x[:, 3] + x[:, 4], 5
    y, w = x[:, :5] @ (1 / x[:, :5].std(axis=0)) + random.normal(size=n), random.uniform(0.5, 2, n)
    rows = np.column_stack([np.ones(n), x, y])
    b = Standardised(rows * np.sqrt(w)[:, None], np.arange(21)).coefficients(Penalty(kind, penalty))

    residuals, centred = y - rows[:, :-1] @ b, (x - np.average(x, axis=0, weights=w))[:, :-1]
    spreads = np.sqrt(np.average(centred**2, axis=0, weights=w))
    gradient, slopes = (w * residuals) @ centred / spreads / w.sum(), b[1:-1] * spreads
    assert (w @ residuals, b[-1]) == approx((0, 0), abs=1e-8)
    if kind == "ridge":
        assert gradient == approx(penalty * slopes, abs=1e-8)
    else:
        assert gradient[slopes != 0] == approx(penalty * np.sign(slopes[slopes != 0]), abs=1e-8)
        assert (np.abs(gradient) <= penalty + 1e-8).all()


@pytest.mark.parametrize(("n", "shared"), [(400, 0), (400, 5), (80, 1)])
def test_a_wide_lasso_path_meets_them_too(n, shared):
    """Its columns enter several at once, and leave by rotations. Some are duplicates."""
    random = np.random.default_rng(n + shared)
    x = random.normal(size=(n, 200)) + shared * random.normal(size=(n, 1))
    x[:, 190:] = x[:, :10]
    x = (x - x.mean(axis=0)) / x.std(axis=0)
    gram, covariances = x.T @ x / n, (x @ random.normal(size=200) + 5 * random.normal(size=n)) @ x / n
    penalties = np.abs(covariances).max() * np.geomspace(1, 1e-3, 12)
    path = lasso_path(gram, covariances, penalties)
    gradients = (covariances - path @ gram) / penalties[:, None]
    assert np.count_nonzero(path[-1]) > 60
    assert gradients[path != 0] == approx(np.sign(path[path != 0]), abs=1e-7)
    assert np.abs(gradients).max() < 1 + 1e-7


@pytest.mark.parametrize("rule", ["min", "1se"])
def test_the_penalty_follows_the_cross_validated_error(rule):
    data = linear_data(slopes=[1, 0.5, 0, 0, 0]).assign(fold=np.arange(60) % 4)
    keys = {"goal": "prediction", "strategy": "ridge", "penalty": rule, "resampling": {"fold_column": "fold"}}
    selection = results_of(data, **keys)["selection"]

    def error(fold, penalty):
        train, test, names = data[data.fold != fold], data[data.fold == fold], data.columns[:5]
        z, new = ((rows[names] - train[names].mean()) / train[names].std(ddof=0) for rows in (train, test))
        slopes = np.linalg.solve(z.T @ z / 45 + penalty * np.eye(5), z.T @ train.y / 45)
        return np.mean((test.y - train.y.mean() - new @ slopes) ** 2)

    penalties = np.array(selection["path"]["penalties"])
    errors = np.array([[error(fold, penalty) for fold in range(4)] for penalty in penalties])
    means = errors.mean(axis=1)
    allowed = means.min() + (rule == "1se") * errors[means.argmin()].std(ddof=1) / 2
    assert selection["path"]["cv_mse"] == approx(list(means))
    assert selection["penalty"] == penalties[means <= allowed].max()
