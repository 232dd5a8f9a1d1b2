import json
from contextlib import suppress

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from support import command

from reportgen.errors import SpecError
from reportgen.spec.binding import bind
from reportgen.spec.loading import load_spec
from reportgen.spec.messages import keys_by_section
from reportgen.spec.resolved import resolved_yaml

BASE = "data: {path: d.csv}\nresponse: y\npredictors: [a, b]\ngoal: prediction\n"


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8", **options):
        (tmp_path / "s.yaml").write_bytes(text.encode(encoding))
        return load_spec(tmp_path / "s.yaml", **options)

    return load


def test_every_error_comes_at_once_with_its_line_and_a_way_out(load):
    text = "data: {path: d.csv}\nresponse: y\npredictors: [incme, a:b]\n"
    text += "goal: predicton\nstratgy: none\npenalty: 2\nseed: 1\n"
    with pytest.raises(SpecError) as error:
        load(text, header_of=lambda spec: ["y", "income", "a", "b"])
    assert [line.split("s.yaml:")[1] for line in str(error.value).splitlines()] == [
        "3: predictors: the data have no column 'incme'. Did you mean 'income'?",
        "3: predictors: 'a:b' needs 'b' and 'a' among the predictors. Add what it contains.",
        "4: goal: 'predicton' is not a choice. Did you mean 'prediction'? "
        "Use one of 'prediction', 'explanation', 'effect'.",
        "5: stratgy: unknown key. Did you mean 'strategy'?",
        "6: penalty: this key applies only with strategy: lasso or ridge. Remove it, or change that.",
        "7: seed: unknown key. It belongs under `resampling`.",
    ]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_specs_as_people_type_them(load, encoding):
    spec = load(
        "data:\r\n  path: data\\new.csv\r\n  id:\r\nresponse: no\r\npredictors: [2020, on]\r\ngoal: Prediction\r\n"
        "strategy: Backward\r\ncriterion: P-value\r\nthresholds: {p_remove: 1e-3, leverage: 2 P / N}\r\nkeep: on\r\n"
        "report: {formats: HTML, date: 2027-01-02, paper: A4, row_values: yes}\r\n",
        encoding,
    )
    assert (spec.response, spec.predictors, spec.keep) == ("no", ["2020", "on"], ["on"])
    assert (spec.strategy, spec.criterion, spec.thresholds.p_remove) == ("backward", "p_value", 0.001)
    assert (spec.report.formats, spec.report.date, spec.report.row_values) == (["html"], "2027-01-02", True)
    assert spec.origin.resolve(spec.data.path).parts[-2:] == ("data", "new.csv")


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ("report:\n\tpaper: a4", r":6: .*tab"),
        ('report: {notes: "C:\\Users\\me.md"}', "single quotes"),
        ('report: {notes: "docs\\notes.md"}', "single quotes"),
        ("title: Pay: a study", "in quotes"),
        ("goal: effect", "also on line 4"),
        ("title: &a x\nquestion: *a", "aliases"),
        ("title: !!python/object/apply:os.getcwd []", "tags"),
        ("title: " + "[" * 5000, "nest at most"),
        ("#" * 300_000, "at most 256,000 bytes"),
        ("---\ntitle: x", "one spec"),
        ("version: 2", "version 1"),
        ("focus: a", "only with goal: effect"),
        ("ignore: [a]", "only with predictors: all"),
        ("penalty: min", "only with strategy: lasso"),
        ("strategy: lasso\ncriterion: aic", "criterion: this key applies only"),
        ("thresholds: {p_remove: 0.05}", "only with criterion: p_value"),
        ("strategy: best_subset\ncriterion: p_value", "cannot use it"),
        ("strategy: stepwise\ncriterion: p_value\nthresholds: {p_remove: 0.05}", "Set p_enter to 0.05"),
        ("criterion: cv_mse\nresampling: {folds: 0}", "needs folds"),
        ("strategy: ridge\nresampling: {folds: 0}", "needs folds"),
        ("resampling: {folds: 1}", "2 or more"),
        ("confidence: 95", "less than 1"),
        ("confidence: 0,95", "point as its decimal mark"),
        ("thresholds: {vif: nan}", "finite"),
    ],
    ids=lambda value: value[:30],
)
def test_a_wrong_spec_names_its_cause(load, more, message):
    with pytest.raises(SpecError, match=message):
        load(BASE + more)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"goal": "effect"}, "needs a focus"),
        ({"goal": "explanation", "strategy": "lasso"}, "biased"),
        ({"data": {"exclude": [{"ids": [1]}]}}, "reason: this key is required"),
        ({"data": {"exclude": [{"column": "a", "reason": "x"}]}}, "say which rows"),
        ({"data": {"exclude": [{"column": "Y", "above": 1, "reason": "x"}]}}, "real observations"),
        ({"predictors": ["a", "log(y)"]}, "uses the response"),
        ({"keep": ["c"]}, "not among the predictors"),
        ({"response": "y^2"}, "one column"),
    ],
)
def test_a_wrong_mapping_names_its_cause(keys, message):
    with pytest.raises(SpecError, match=message):
        bind(load_spec(yaml.safe_load(BASE) | keys), ["y", "a", "b", "c"])


def test_defaults_follow_the_goal():
    def defaults(**keys):
        spec = load_spec(yaml.safe_load(BASE) | keys)
        return spec.final

    assert defaults() == "selected"
    assert defaults(goal="explanation") == defaults(strategy="none") == "full"
    assert defaults(goal="effect", focus="a") == "selected"


@pytest.mark.parametrize(
    "more",
    ["", "strategy: lasso", "strategy: none", "criterion: p_value\ncolumns: {no: {label: 'null', missing: [1e3]}}"],
)
def test_a_resolved_spec_is_valid_and_means_the_same(load, more):
    spec = load(BASE + more)
    assert load(resolved_yaml(spec)).model_dump() == spec.model_dump()


KEYS = st.sampled_from(sorted({name for _, names in keys_by_section() for name in names}))
VALUES = st.recursive(
    st.sampled_from(["a", "all", "1", "-1", "lasso", "effect", "", "true", None]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=6,
)


@given(st.lists(st.dictionaries(KEYS, VALUES, max_size=3), min_size=15, max_size=15))
def test_any_mapping_is_a_spec_or_a_spec_error(changes):
    for change in changes:
        with suppress(SpecError):
            assert load_spec(yaml.safe_load(BASE) | change, lambda spec: ["y", "a", "b"]).goal in (
                "prediction",
                "effect",
            )


def test_the_schema_has_every_key():
    schema = json.loads(command("schema").stdout)
    assert list(schema["properties"]) == dict(keys_by_section())[()]
    assert sorted(schema["required"]) == ["data", "goal", "predictors", "response"]
