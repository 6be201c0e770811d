import pytest

from harness import UsageError


def test_a_table_without_features_says_why_its_columns_were_left_out(load):
    rows = "".join(f"{row},{row % 3},{'ab'[row % 2]}\n" for row in range(12))
    with pytest.raises(UsageError) as raised:
        load(f"id,z,y\n{rows}Total,12,\n", drop="z")
    assert str(raised.value) == (
        "table.csv: there is no column to learn from. "
        "Left out z: as asked. Left out id: a row counter; --keep overrules that."
    )
