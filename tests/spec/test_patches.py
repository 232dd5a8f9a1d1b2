"""Patches: how they merge, what they make void, `extends`, and the file and line of each error."""

import random

import pytest
import yaml

from reportgen.errors import SpecError
from reportgen.spec.loading import further_specs, load_spec, patched
from reportgen.spec.patches import difference, merged
from reportgen.spec.resolved import resolved_yaml

BASE = {"data": {"path": "d.csv"}, "goal": "effect", "response": "y", "predictors": ["t", "a", "b"], "focus": "t"}
TEXT = "data: {path: d.csv}\ngoal: effect\nresponse: y\npredictors: [t, a]\nfocus: t\n"
RULE, OTHER_RULE = {"ids": ["1"], "reason": "first"}, {"ids": ["2"], "reason": "second"}


@pytest.fixture
def files(tmp_path, monkeypatch):
    def write(**texts):
        for name, text in texts.items():
            path = tmp_path / f"{name.replace('__', '/')}.yaml"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8")

    monkeypatch.chdir(tmp_path)
    return write


def refusal(*arguments):
    with pytest.raises(SpecError) as caught:
        load_spec(*arguments)
    return str(caught.value).replace("\\", "/")


def test_mappings_merge_lists_replace_null_removes_and_exclusions_add():
    base = BASE | {"data": {"exclude": [RULE]}, "cluster": "c", "columns": {"a": {"unit": "kg", "label": "A"}}}
    patch = {"data": {"exclude": [OTHER_RULE]}, "cluster": None, "columns": {"a": {"unit": "g"}}, "predictors": ["t"]}
    spec = patched(load_spec(base), patch)
    assert [rule.reason for rule in spec.data.exclude] == ["first", "second"]
    assert (spec.cluster, spec.predictors, spec.columns["a"].unit, spec.columns["a"].label) == (None, ["t"], "g", "A")


def test_the_difference_of_two_mappings_turns_one_into_the_other():
    chance = random.Random(1)

    def draw(depth):
        kinds = [lambda: chance.randrange(3), lambda: [chance.randrange(2)], lambda: draw(depth - 1)]
        return {key: chance.choice(kinds[: 2 + bool(depth)])() for key in chance.sample("abcd", chance.randrange(4))}

    for base, target in ((draw(3), draw(3)) for _ in range(300)):
        assert merged(base, difference(base, target)) == target


@pytest.mark.parametrize("patch", [{"only": {"g": "C"}}, {"only": {"g": ["A", "C"]}}, {"only": None}, None])
def test_only_can_only_be_narrowed(patch):
    spec = load_spec(BASE | {"data": {"only": {"g": ["A", "B"]}}})
    assert patched(spec, {"data": {"only": {"g": "A", "h": 1}}}).data.only == {"g": ["A"], "h": ["1"]}
    with pytest.raises(SpecError, match="can only narrow"):
        patched(spec, {"data": patch})


@pytest.mark.parametrize(
    ("keys", "patch", "expected"),
    [
        ({"event": "dead", "family": "binomial"}, {"response": "z"}, {"event": None, "family": None}),
        ({"event": "dead"}, {"response": "z", "event": "ill"}, {"event": "ill"}),
        ({"event": "dead"}, {"predictors": ["t"]}, {"event": "dead"}),
        ({"family": "poisson", "exposure": "e"}, {"response": "z"}, {"family": "poisson", "exposure": "e"}),
        ({"family": "poisson", "exposure": "e"}, {"family": "gaussian"}, {"exposure": None}),
        ({"randomised": True}, {"goal": "prediction"}, {"focus": None, "strategy": "backward", "final": "selected"}),
        ({"randomised": True}, {"focus": "a"}, {"randomised": False}),
        ({}, {"goal": "explanation"}, {"focus": None, "final": "full"}),
        ({"criterion": "bic"}, {"strategy": "none"}, {"criterion": "aic", "final": "full"}),
        ({"keep": ["a", "b"]}, {"predictors": ["t", "b"]}, {"keep": ["b"]}),
        ({"cluster": "c", "standard_errors": "cr2"}, {"cluster": None}, {"standard_errors": None}),
    ],
)
def test_what_a_patch_makes_void_is_dropped(keys, patch, expected):
    spec = patched(load_spec(BASE | keys), patch)
    assert {key: getattr(spec, key) for key in expected} == expected


def test_knots_go_with_their_spline_and_a_patchs_own_idle_key_is_an_error():
    spec = load_spec(BASE | {"predictors": ["t", "spline(a)"], "columns": {"a": {"knots": 3}}})
    assert patched(spec, {"predictors": ["t", "a"]}).columns["a"].knots is None
    with pytest.raises(SpecError, match="applies only with goal: effect"):
        patched(spec, {"goal": "prediction", "focus": "t"})


def test_paths_are_relative_to_the_file_that_names_them(files, tmp_path):
    files(
        firm__house="report: {logo: logo.png, style: {font: Georgia, bold_font: }}\n",
        project__base="extends: ../firm/house.yaml\n" + TEXT + "analyses: {Old: {data: {path: old.csv}, cluster: }}\n",
        project__q1__spec="extends: ../base.yaml\ncluster: c\nreport: {notes: notes.md}\n",
    )
    spec = load_spec("project/q1/spec.yaml")
    old = further_specs(spec)["Old"]
    paths = [spec.report.logo, spec.data.path, spec.report.notes, old.data.path]
    found = [spec.origin.resolve(path).resolve().relative_to(tmp_path.resolve()).as_posix() for path in paths]
    assert found == ["firm/logo.png", "project/d.csv", "project/q1/notes.md", "project/old.csv"]
    assert (spec.report.style.font, spec.cluster, old.cluster) == ("Georgia", "c", None)
    assert "extends" not in yaml.safe_load(resolved_yaml(spec))


def test_an_error_names_the_file_and_line_of_its_key(files):
    files(
        base=TEXT.replace("d.csv}", "d.csv, exclude: [{ids: 1}]}") + "confidence: 2\nstrategy: nonsense\n",
        spec="extends: base.yaml\nstrategy: none\ndata:\n  exclude:\n    - {ids: 2, reason: x, colour: red}\n",
    )
    places = {line.split(": ")[0]: line.split(": ")[1] for line in refusal("spec.yaml").splitlines()}
    assert places == {
        "base.yaml:1": "data.exclude.reason",
        "base.yaml:6": "confidence",
        "spec.yaml:5": "data.exclude.colour",
    }


def test_extends_may_chain_five_deep_and_not_in_a_circle(files):
    files(f0=TEXT, **{f"f{n}": f"extends: f{n - 1}.yaml\n" for n in range(1, 7)})
    assert load_spec("f5.yaml").focus == "t"
    assert "may chain 5 deep" in refusal("f6.yaml")
    files(a="extends: b.yaml\n", b="title: B\nextends: ./a.yaml\n", c="\nextends: absent.yaml\n")
    assert refusal("a.yaml").startswith("b.yaml:2: extends: these files extend each other in a circle: a.yaml -> b")
    assert refusal("c.yaml").startswith("c.yaml:2: extends: there is no file absent.yaml")


@pytest.mark.parametrize(
    ("patch", "message"),
    [
        ("respnse: z", "spec.yaml:8: analyses.Two.respnse: unknown key. Did you mean 'response'?"),
        ("report: {paper: letter}", "spec.yaml:8: analyses.Two.report: this belongs to the whole report"),
        ("for_each: g", "spec.yaml:8: analyses.Two.for_each: this belongs to the whole report"),
        ("extends: x.yaml", "spec.yaml:8: analyses.Two.extends: this belongs to the whole report"),
        ("analyses: {}", "spec.yaml:8: analyses.Two.analyses: this belongs to the whole report"),
        ("", "spec.yaml:7: analyses.Two: expected a group of"),
    ],
)
def test_a_wrong_patch_is_refused_at_its_line(files, patch, message):
    files(spec=f"{TEXT}analyses:\n  Two:\n    {patch}\n")
    assert refusal("spec.yaml").startswith(message)


def test_there_may_be_thirty_analyses():
    assert len(further_specs(load_spec(BASE | {"analyses": {str(n): {} for n in range(30)}}))) == 30
    assert "may have 30" in refusal(BASE | {"analyses": {str(n): {} for n in range(31)}})
