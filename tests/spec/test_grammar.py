import pytest
from hypothesis import given
from hypothesis import strategies as st

from reportgen.spec.grammar import Header, TermError, parse_terms

HEADER = Header(["a", "b", "c", "Lot Area", "x:y", "x", "y", "cost (net)", "Intercept"])


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("a*b*c", ["a", "b", "c", "a:b", "a:c", "b:c", "a:b:c"]),
        ("a * b:c", ["a", "b:c", "a:b:c"]),
        ("LOG( lot area )^2", ["log(Lot Area)^2"]),
        ("sqrt(cost (net))", ["sqrt(cost (net))"]),
        ("`x:y`:a", ["`x:y`:a"]),
        ("x*y", ["x", "y", "`x`:`y`"]),
        ("Intercept", ["`Intercept`"]),
    ],
)
def test_names(text, names):
    assert [term.name for term in parse_terms(text, HEADER)] == names


@pytest.mark.parametrize("text", ["a+b", "a**2", "a^0.5", "a^99", "exp(a)", "a:a", "a:", "`a", "__import__('os')"])
def test_the_grammar_is_closed(text):
    with pytest.raises(TermError):
        parse_terms(text, HEADER)


@given(st.text(min_size=1))
def test_a_text_that_is_a_columns_name_is_that_column(name):
    (term,) = parse_terms(name, Header([name, "other"] if name != "other" else [name]))
    assert [(part.column, part.transform, part.power) for part in term.parts] == [(name, None, 1)]


def test_containment():
    def contains(large, small):
        return parse_terms(large, HEADER)[0].contains(parse_terms(small, HEADER)[0])

    assert all([contains("a^3", "a^2"), contains("a^2:b", "b:a"), contains("a:b", "b")])
    assert not any([contains("a", "a"), contains("log(a)", "a"), contains("a:b", "a^2"), contains("x:y", "x")])
