"""Which rows are used, and what is said about them."""

import math

import pytest


def test_rows_are_removed_in_order_and_keep_their_numbers(read, cells):
    text = "y,x,w,site\n1,50,1,a\n2,,1,a\n3,1,0,a\n4,2,1,b\n5,4,1,a\n6,3,2,c\n"
    rules = [{"column": "x", "above": 40, "reason": "Large."}, {"ids": [1, 6], "reason": "Twice."}]
    keys = {"predictors": ["log(x)"], "weights": "w", "cluster": "site", "columns": {"x": {"center": True}}}
    dataset = read(text, {"exclude": rules}, **keys)
    removed = [(removal.kind, removal.count) for removal in dataset.rows.removed]
    assert removed == [("rule", 1), ("ids", 1), ("missing", 1), ("zero_weight", 1)]
    assert cells(dataset)["#"] == ["4", "5"]
    assert dataset.centres == {("x", "log"): pytest.approx(math.log(8) / 2)}
    assert (dataset.put_back.values["y"].tolist(), dataset.put_back.keys["cluster"].tolist()) == ([6], [2])
    assert list(dataset.map(lambda rows: rows.keys["cluster"].tolist(), "")) == [[1, 0]]


def test_levels_and_ids_keep_their_spelling(read, cells):
    text = "id,y,g,c\n007,1,020,1\n08,2,100,1\n9,3,020,1\n10,4,30,1\n"
    dataset = read(text, {"id": "id"}, columns={"g": {"type": "categorical"}})
    assert (dataset.columns["g"].levels, dataset.columns["g"].counts) == (("020", "30", "100"), (2, 1, 1))
    assert cells(dataset)["#"] == ["007", "08", "9", "10"]


def test_none_is_a_level_and_na_only_on_request(read):
    text = "y,g\n1,None\n2,NA\n3,a\n4,a\n"
    assert [(found.code, found.details) for found in read(text).findings] == [("na_level", {"counts": {"g": 1}})]
    assert read(text, {"missing": []}).columns["g"].levels == ("a", "NA", "None")


@pytest.mark.parametrize(("shared", "regained"), [(8, []), (6, []), (3, [5]), (0, [8])])
def test_a_column_costs_only_the_rows_that_leaving_it_out_would_regain(shared, regained, read):
    rows = (f"{n % 7},{'' if n < 8 else n % 5},{'' if n < shared else n % 3}" for n in range(40))
    text = "\n".join(["y,z,q", *rows])
    assert [found.details["count"] for found in read(text).findings] == regained
    if regained:
        assert [read(text, predictors=["q"]).rows.used - read(text).rows.used] == regained


def test_na_costs_only_the_rows_that_have_nothing_else_against_them(read):
    text = "y,x,g,w\n1,,NA,1\n2,1,NA,0\n3,2,NA,1\n4,5,a,1\n5,3,b,1\n6,4,a,1\n7,9,b,1\n"
    found = read(text, predictors=["x", "g"], weights="w").findings
    assert [(each.code, each.details) for each in found] == [("na_level", {"counts": {"g": 1}})]


def test_a_missing_code_matches_however_it_is_spelled(read, cells):
    assert cells(read("y;x\n1;-200\n2;-200,0\n3;1,5\n4;2\n", {"missing": [-200]}))["x"] == [1.5, 2]
