import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness import Dataset, UsageError
from harness.data.loading.building import make_table
from harness.data.splits import default_folds, hold_out, inner_splits, make_splits, paired_halves


def table_of(counts):
    y = np.repeat(np.arange(len(counts)), counts)
    return make_table("t", Dataset(np.ones((len(y), 1)), y, "multiclass"))


class_counts = st.lists(st.integers(1, 60), min_size=1, max_size=4).map(lambda counts: [*counts, 30])


@given(class_counts, st.integers(2, 6))
def test_folds_are_stratified_and_cover_every_row_once(counts, folds):
    table = table_of(counts)
    splits = list(make_splits(table, folds, 2, seed=0))
    assert (sum(split.is_test.astype(int) for split in splits if split.repeat == 1) == 1).all()
    for split in splits:
        assert np.abs(np.bincount(table.y[split.is_test], minlength=len(counts)) - np.divide(counts, folds)).max() < 1
    assert splits[0].digest != splits[folds].digest


@given(class_counts)
def test_validation_rows_come_from_training_and_leave_every_class_there(counts):
    table = table_of(counts)
    [split] = make_splits(table, 1, 1, seed=0)
    fitted, validation = hold_out(table, split)
    assert sorted([*fitted, *validation]) == list(np.flatnonzero(~split.is_test))
    assert set(table.y[fitted]) == set(table.y[~split.is_test])
    assert len(validation) == round(0.15 * (~split.is_test).sum())


def table_with(rows, **vectors):
    return make_table("t", Dataset(np.ones((rows, 1)), np.arange(rows) % 2, **vectors))


@given(st.integers(0, 10_000), st.sampled_from([5, 12, 40, 3000]), st.integers(1, 5))
def test_no_group_is_on_two_sides(seed, count, folds):
    groups = np.append(np.arange(count), np.random.default_rng(seed).zipf(1.5, 200) % count)
    table = table_with(len(groups), groups=groups)
    splits = list(make_splits(table, folds, 1, seed))
    for split in splits:
        sides = [set(groups[rows]) for rows in (*hold_out(table, split), split.is_test)]
        assert all(sides)
        assert sum(map(len, sides)) == count
    assert folds == 1 or (sum(split.is_test.astype(int) for split in splits) == 1).all()


@given(st.integers(0, 10_000), st.sampled_from([8, 1000]), st.integers(1, 5))
def test_fitting_stopping_and_testing_follow_each_other_in_time(seed, distinct_times, folds):
    times = np.append(np.arange(8).repeat(4), np.random.default_rng(seed).zipf(1.3, 200) % distinct_times)
    table = table_with(len(times), times=times)
    splits = list(make_splits(table, folds, 1, seed))
    for split in splits:
        fitted, validation = hold_out(table, split)
        assert times[split.is_training].max() < times[split.is_test].min()
        assert times[fitted].max() < times[validation].min() or np.ptp(times[split.is_training]) == 0
    tested = sum(split.is_test.astype(int) for split in splits)
    assert (len(splits), list(tested)) == (folds, list(times >= times[splits[0].is_test].min()))


@given(st.integers(0, 10_000), st.sampled_from([8, 40]), st.sampled_from([3, 1000]), st.integers(1, 5))
def test_with_times_and_groups_the_test_rows_are_later_and_of_other_groups(seed, count, stay, folds):
    random = np.random.default_rng(seed)
    groups = np.arange(400) % count
    times = random.integers(0, 50, count)[groups] + random.integers(0, stay, 400)
    table = table_with(400, groups=groups, times=times)
    for split in make_splits(table, folds, 1, seed):
        assert times[split.is_training].max() < times[split.is_test].min()
        assert not set(groups[split.is_training]) & set(groups[split.is_test])
        fitted, validation = hold_out(table, split)
        assert len(fitted) > 0
        assert len(validation) > 0
        assert split.is_training[[*fitted, *validation]].all()


def test_tuning_and_halving_keep_to_the_training_rows_and_their_groups():
    table = table_with(1200, groups=np.arange(1200) % 60, times=np.arange(1200) // 60)
    split = next(make_splits(table, 3, 1, 0))
    for inner in inner_splits(table, split):
        assert split.is_training[inner.is_training | inner.is_test].all()
        assert not set(table.groups[inner.is_training]) & set(table.groups[inner.is_test])
        assert table.times[inner.is_training].max() < table.times[inner.is_test].min()
    first, second = paired_halves(table, split, 1)
    assert list(first.is_training ^ second.is_training) == list(split.is_training)


@pytest.mark.parametrize(("rows", "folds"), [(20_000, 5), (20_001, 3), (300_000, 3)])
def test_the_default_is_three_folds_at_least(rows, folds):
    assert default_folds(table_with(rows)) == folds


@pytest.mark.parametrize(
    ("vectors", "folds", "message"),
    [
        ({}, 11, "too few for 11 folds"),
        ({"groups": np.arange(20) % 3}, 4, "3 groups can't fill 4 folds"),
        ({"times": np.arange(20) % 3}, 3, "3 distinct times"),
        ({"times": np.arange(20), "groups": np.zeros(20)}, 2, "no group that can be left out"),
        ({"splits": [[[0, 1]]]}, 2, "1 fold and 1 repeat"),
    ],
)
def test_splits_that_cannot_be_made_are_explained(vectors, folds, message):
    with pytest.raises(UsageError, match=message):
        list(make_splits(table_with(20, **vectors), folds, 1, 0))
