"""Cells that read well, but may not mean what they seem to."""

import pytest

from reportgen.data.readers.encoding import detect_encoding
from reportgen.errors import DataError, SpecError
from reportgen.spec.loading import load_spec

AGES = [34, 18, 71, 45, 29, 52, 63, 40, 23, 57, 80, 36]
COUNTS = [0, 1, 2, 1, 0, 3, 2, 5, 1, 4, 0, 8, 2, 3]


def column(values, name="x"):
    return f"y,{name}\n" + "".join(f"{row * row % 7},{value}\n" for row, value in enumerate(values))


@pytest.mark.parametrize("codes", [[-200], [9999], [-999], [998, 999], [-9] * 3, [-1] * 3])
def test_a_code_for_no_value_stops_until_the_spec_says_what_it_is(codes, read):
    text, listed = column([*codes, *AGES]), ", ".join(map(str, sorted(set(codes))))
    with pytest.raises(DataError, match=rf"columns.x.missing: \[{listed}\].*columns.x.valid: \[{listed}\]"):
        read(text)
    assert [read(text, columns={"x": {key: codes}}).rows.used for key in ("missing", "valid")] == [12, 12 + len(codes)]


@pytest.mark.parametrize(
    "values",
    [
        [*AGES, 99],
        [*range(70, 100), 99, 99, 98],
        [120, 450, 999, 730, 860, 95],
        [19, 49, 99, 199, 999] * 3,
        [-1, 0, 5, 12, 20, 1] * 3,
        [-100, 0, 50, 100] * 3,
        range(1990, 2020),
        [*COUNTS, 77],
        [*COUNTS, 14, 88],
        [*COUNTS, 23, 99],
        [*range(10, 26), 97],
    ],
)
def test_true_values_do_not(values, read):
    assert read(column(values)).rows.used == len(values)


@pytest.mark.parametrize(
    "values",
    [
        [*[1, 1, 1, 2, 2, 3, 4, 5] * 3, 77],
        [*range(11), 88],
        [*COUNTS, 99],
        [*COUNTS, 77, 77, 77],
        [*COUNTS, 77, 88],
        [*COUNTS, 23, 777],
        [*range(18, 40), 99],
    ],
)
def test_a_code_of_two_digits_stops_on_a_scale_or_where_it_repeats(values, read):
    with pytest.raises(DataError, match="looks like a code"):
        read(column(values))


def test_a_derived_column_does_not_hide_a_code(read):
    keys = {"derive": {"over": "max(x - 30, 0)"}, "predictors": ["over"]}
    with pytest.raises(DataError, match=r"columns.x.missing: \[-200\]"):
        read(column([-200, *AGES]), **keys)
    assert read(column([-200, *AGES]), columns={"x": {"missing": [-200]}}, **keys).rows.used == 12


def test_a_row_counter_is_a_predictor_only_on_request(read):
    text = column(range(1, 21))
    with pytest.raises(DataError, match=r"counts the rows.*`ignore`.*columns\.x\.type"):
        read(text)
    for dataset in (read(text, predictors=["x"]), read(text, columns={"x": {"type": "numeric"}})):
        assert (dataset.rows.used, dataset.findings) == (20, ())
    assert read(column(range(1, 21), "Year")).rows.used == 20


def test_codes_with_leading_zeros_are_levels(read, cells):
    text = column(["01234", "10001", "08028"] * 2)
    assert read(text).columns["x"].levels == ("01234", "08028", "10001")
    assert cells(read(text, columns={"x": {"type": "numeric"}}))["x"][0] == 1234
    assert cells(read(column(["01.5", "10", "08"])))["x"] == [1.5, 10, 8]


def test_what_unicode_calls_the_same_is_one_level(read):
    text = column(["caf\u00e9", "cafe\u0301", "ＡＢ１", "AB1"])
    found = read(text, columns={"x": {"reference": "cafe\u0301"}}).columns["x"]
    assert (found.levels, found.counts, found.reference) == (("AB1", "café"), (2, 2), "café")


@pytest.mark.parametrize("slip", ["Big Isle.", "big isle", "Big  Isle", "Big\u00a0Isle", "Big Isle\u200b"])
def test_nearly_equal_levels_stop_with_the_line_that_merges_them(slip, read):
    with pytest.raises(DataError) as refusal:
        read(column(["Big Isle", slip, "Big Isle", "A+", "A-", "A"]))
    assert f'`columns.x.recode: {{"{slip}": "Big Isle"}}`' in str(refusal.value)


@pytest.mark.parametrize(
    ("encoding", "levels"),
    [
        ("cp1251", ["Запад", "Север"]),
        ("cp1250", ["Gdańsk", "Łódź"]),
        ("cp1252", ["Genève", "Zürich"]),
        ("cp932", ["名古屋", "大阪", "東京"]),
        ("gb18030", ["上海", "北京", "广州"]),
        ("cp932", ["ポーランド共和国", "日本"]),  # the second byte of ポ is a pipe
        ("cp1250", ["Příbram", "Třebíč"]),
        ("utf-16", ["Größe", "上海", "≥ 5"]),
        *(("cp1252", [name, "Italy"]) for name in ("São Tomé", "BMW München")),
    ],
)
def test_older_encodings_are_found(encoding, levels, read):
    assert set(read(column(levels * 10).encode(encoding)).columns["x"].levels) == set(levels)


@pytest.mark.parametrize("shift", [0, 1])
def test_utf8_is_found_far_down_and_where_the_head_ends_inside_a_letter(shift, tmp_path):
    text = "y,x\n" + "1.5,Radom\n" * 20_000 + "1" * shift + "2.5,Łódź Śląsk\n" * 60_000
    (path := tmp_path / "long.csv").write_bytes(text.encode())
    assert path.read_bytes().decode(detect_encoding(path)) == text


def test_where_two_encodings_are_about_as_likely_one_word_is_shown_in_both(read, cells):
    text = column(["£120", "£95", "£310"] * 5).encode("cp1252")
    with pytest.raises(DataError, match=r"'£120', (set )?`data.encoding: windows-1252`") as caught:
        read(text)
    assert "'Ł120'" in str(caught.value)
    assert cells(read(text, {"encoding": "windows-1252"}))["x"][:2] == [120, 95]


@pytest.mark.parametrize(
    ("encoding", "levels"),
    [("cp1251", ["Москва", "Казань", "Новосибирск"]), ("cp1252", ["Hélène", "Liège", "Orléans", "élevé", "Hôtel"])],
)
def test_accents_decide_however_far_down_they_stand(encoding, levels, read):
    text = "y;x;note\n" + f"1.5;A;{'n' * 400}\n" * 3000 + "".join(f"2;{level};\n" for level in levels * 2)
    dataset = read(text.encode(encoding), predictors=["x"])
    assert (set(dataset.columns["x"].levels), dataset.reading.encoding_guessed) == ({"A", *levels}, True)


def test_a_garbled_pound_sign_names_the_encoding(read):
    with pytest.raises(DataError, match="windows-1252"):
        read(column(["£120", "£95", "£310"] * 5).encode("cp1252"), {"encoding": "cp1250"})


@pytest.mark.parametrize(
    ("lines", "shown"), [(" 99.9, 88.8", r"\[99.9, 88.8\]"), (" NA,-99", r"\[NA, -99\]"), ("\n    - #N/A", '- "#N/A"')]
)
def test_markers_that_yaml_mangles_are_refused_with_the_right_form(lines, shown, tmp_path):
    text = f"data:\n  path: a.csv\n  missing:{lines}\ngoal: prediction\nresponse: y\npredictors: all\n"
    (tmp_path / "spec.yaml").write_text(text, encoding="utf-8")
    with pytest.raises(SpecError, match=shown):
        load_spec(tmp_path / "spec.yaml")


@pytest.mark.parametrize(
    "values",
    [[-2000, -1000, 0, 1000, 2000], [-2000, -1000, 0, 130, 2000], [-200, -100, 0, 100, 200, 300], [-500, 0, 250, 1000]],
)
def test_round_numbers_on_a_scale_are_no_codes(values, read):
    assert read(column(values * 5)).columns["x"].minimum == values[0]


@pytest.mark.parametrize("values", [[-200, 0, 13, 45, 310], [-100, 20_000, 31_500, 45_200], [-999, 0, 100, 200]])
def test_a_code_beside_round_numbers_still_stops(values, read):
    with pytest.raises(DataError, match="looks like a code"):
        read(column(values * 5))


@pytest.mark.parametrize(
    ("first", "last", "kind"),
    [
        (["10", "20"], ["01"], "categorical"),
        (["10", "20"], ['"01"'], "categorical"),
        (["01", "20"], ["1.5"], "numeric"),
    ],
)
def test_the_last_rows_count_towards_a_columns_type_as_the_first_do(first, last, kind, read, small_blocks):
    for texts in (first * 100 + last * 2, last * 2 + first * 100):
        assert read("y,x\n" + "".join(f"{n % 7}.5,{x}\n" for n, x in enumerate(texts))).columns["x"].type == kind
