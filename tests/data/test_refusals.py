"""Each refusal names its cause and the way out."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reportgen.errors import ReportgenError

BASE = "y,x,g,k\n1,0,a,p\n2,-1,b,p\n4,3,a,q\n3,5,b,q\n"


def column(values):
    return "y,x\n" + "".join(f"{row},{value}\n" for row, value in enumerate(values))


def exclude(**rule):
    return {"data": {"exclude": [{"reason": "why", **rule}]}}


REFUSALS = [
    (column(['"1,234"', 5]), {}, r"'1,234' in data row 1.*data\.decimal"),
    ("y;x\n1;1.234\n2;5\n", {}, r"'1.234'.*data\.decimal"),
    ("y;x\n1,5;2.5\n2,5;5\n", {}, r"'2.5' in data row 1.*data\.decimal"),
    (column([1, "<0.5", 3]), {}, r"'<0.5' \(data row 2\).*columns\.x\.missing"),
    (column([*range(6), *(f"{n}-" for n in range(7))]), {}, "should hold numbers"),
    (column(["5%", 0.05]), {}, "different scales"),
    (column([f"{n % 12} kg" for n in range(40)]), {}, "numbers mixed with other text"),
    (column(["North", "north", "North"]), {}, r"only in case.*columns\.x\.type"),
    (column(["10:15", "11:30"] * 2), {}, "dates or times"),
    (column(["u", "v", "w"]), {}, r"different value in every row.*data\.id"),
    (column([f"t{n % 30}" for n in range(40)]), {}, "free text"),
    (column([f"t{n % 501}" for n in range(2000)]), {}, "more than 500 levels"),
    (column([1, "inf", 2]), {}, "infinite.* in row 2"),
    (BASE + "1,2,a,p,9\n", {}, "Data row 5 has 5 cells"),
    (BASE + "1,2\n", {}, "Data row 5 has 2 cells"),
    (BASE.replace("b,p", 'b,"p'), {}, "Data row 2 opens a quote"),
    (BASE.encode() + b"1,2,\xe9,p\n", {"data": {"encoding": "utf-8"}}, r"data\.encoding"),
    ("", {}, "is empty"),
    ("y,x\n", {}, "a header and no rows"),
    ("y,x\n1,\n2,\n", {}, "None of the 2 rows.*'x' in 2"),
    ("y,x\n1,2\n1,3\n", {}, "nothing to explain"),
    ("y,x,x\n1,2,3\n2,3,4\n", {}, "duplicate headers"),
    (BASE, {"predictors": ["log(x)"]}, r"log\(x\).* in rows 1, 2"),
    (BASE, {"predictors": ["sqrt(x)"]}, r"sqrt\(x\).* in row 2"),
    (BASE, {"weights": "x"}, "negative in row 2"),
    (BASE, {"weights": "g"}, "`weights` must be numeric"),
    (BASE, {"response": "g"}, "Add `event:`"),
    (BASE, {"predictors": ["log(g)"]}, "needs numbers"),
    (BASE, {"columns": {"g": {"center": True}}}, "no mean"),
    (BASE, {"columns": {"g": {"reference": "z"}}}, "level 'z'"),
    (BASE, {"data": {"id": "g"}}, "more than one has 'a', 'b'"),
    (BASE, {"data": {"sha256": "0" * 64}}, "SHA-256"),
    (BASE, exclude(ids=[9]), "No row has '9'"),
    (BASE, exclude(column="g", not_in=["a", "c"]), "No row has 'c'"),
    (BASE, {"cluster": "g", "resampling": {"fold_column": "k"}}, "whole clusters"),
    (BASE.replace("q", "p"), {"cluster": "k"}, "at least 2 clusters"),
    (BASE.replace("q", "p"), {"resampling": {"fold_column": "k"}}, "at least 2 folds"),
]


@pytest.mark.parametrize(("text", "keys", "message"), REFUSALS, ids=[message for *_, message in REFUSALS])
def test_refusal(text, keys, message, read):
    with pytest.raises(ReportgenError, match=message):
        read(text, **keys)


def test_the_keys_that_messages_name_settle_the_doubt(read, cells):
    assert cells(read(column(['"1,234"', 5]), {"decimal": ","}))["x"] == [1.234, 5]
    assert cells(read(column(['"1,234"', 5]), {"thousands": ","}))["x"] == [1234, 5]
    assert cells(read(column([1, "<0.5", 3]), columns={"x": {"missing": ["<0.5"]}}))["x"] == [1, 3]
    assert read(column(["a", "A", "a"]), columns={"x": {"type": "categorical"}}).columns["x"].levels == ("A", "a")


def test_unused_columns_cause_no_error(read):
    assert read('y,x,z,z\n1,2,"1,234",<5\n2,3,inf,7\n', predictors=["x"]).rows.used == 2


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.integers(0, len(BASE)), st.lists(st.sampled_from(b'10.,;"\n\r -e%a\xe9\0'), max_size=8).map(bytes))
def test_a_damaged_file_is_accounted_for_or_refused(read, index, damage):
    try:
        rows = read(BASE[:index].encode() + damage + BASE[index:].encode()).rows
    except ReportgenError:
        return
    assert rows.read == rows.used + sum(removal.count for removal in rows.removed)


def test_a_faulty_row_has_its_own_number_while_levels_are_sought(read, small_blocks):
    rows = [f"{row % 7},{'b' if row == 290 else 'a'}" + ",9" * (row == 250) for row in range(1, 301)]
    with pytest.raises(ReportgenError, match="Data row 250 has 3 cells"):
        read("\n".join(["y,g", *rows]), derive={"z": "g == 'b'"}, predictors=["z"])
