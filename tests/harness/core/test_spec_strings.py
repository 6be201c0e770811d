import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness import UsageError
from harness.core.spec_strings import ParsedSpec, parse


def test_values_are_literals_or_else_text():
    [request] = parse("m[a=8, b=0.05,c=None,d=(4,8),e=hist,f='x,]',g=reg:squarederror,h={1:2,3:4}]")
    assert request.params == dict(
        zip("abcdefgh", [8, 0.05, None, (4, 8), "hist", "x,]", "reg:squarederror", {1: 2, 3: 4}], strict=True)
    )


def test_lists_expand_to_a_grid():
    labels = [request.label for request in parse("m[depth=[4,8],method=[hist,exact]]")]
    assert labels == [f"m[depth={depth},method={method}]" for depth in (4, 8) for method in ("hist", "exact")]


words = st.text("abc ,[]=1", max_size=6) | st.sampled_from(["None", "True"])


@given(st.dictionaries(st.sampled_from("abc"), st.integers() | st.floats(-9, 9) | st.none() | words))
def test_a_label_parses_back(params):
    assert parse(ParsedSpec("m", params).label) == [ParsedSpec("m", params)]


@pytest.mark.parametrize("text", ["m[a=1", "m[a]", "m[a=]", "m[a=1,a=2]", "m[a=(1]", "m[a=[]]", "m[1=2]"])
def test_malformed_text_is_refused_with_an_example(text):
    with pytest.raises(UsageError, match="Write it like"):
        parse(text)


def test_a_huge_grid_is_refused():
    with pytest.raises(UsageError, match="10,000 points"):
        parse("m[" + ",".join(f"{key}={list(range(10))}" for key in "abcd") + "]")
