import numpy as np
import pandas as pd
import pytest
import scipy.sparse

from harness import Dataset, DatasetSpec, UsageError
from harness.data.splits import hold_out, make_splits
from harness.plugin_api.registry import Registry


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.fixture
def asked(load):
    """The message that stops a run on the table, or an empty one."""

    def message(source, **options):
        try:
            load(source, **options)
        except UsageError as error:
            return str(error)
        return ""

    return message


def patients(random, visits=6, noise=0.01, count=100):
    """The label is random, and one for each patient. Three measurements barely change between visits."""
    patient = random.permutation(np.arange(count).repeat(visits))
    measured = random.normal(size=(count, 3))[patient] + noise * random.normal(size=(len(patient), 3))
    frame = pd.DataFrame(measured, columns=["a", "b", "c"])
    return frame.assign(who=1000 + 7 * patient, y=random.integers(0, 2, count)[patient])


def walk(random, days=400):
    dates = pd.date_range("2020-01-01", periods=days)
    return pd.DataFrame({"day": dates, "x": random.normal(size=days), "y": random.normal(size=days).cumsum()})


FORMS = {
    "numbers": lambda random: pd.DataFrame(random.normal(size=(200, 3))),
    "answers": lambda random: pd.DataFrame(random.integers(0, 5, (200, 10))),
    "words": lambda random: pd.DataFrame(random.choice(list("abcdef"), (200, 10))),
    "gaps": lambda random: pd.DataFrame(random.choice([0.0, 1, 2, np.nan], (200, 14))),
    "sparse": lambda random: scipy.sparse.random_array((200, 100), density=0.05, rng=random, format="csr"),
}


@pytest.mark.parametrize("form", FORMS)
def test_duplicates_stay_on_one_side_of_every_split(load, random, form):
    X, original = FORMS[form](random), random.permutation(np.arange(600) % 200)
    X = X[original] if form == "sparse" else X.iloc[original]
    table = load(Dataset(X, random.integers(0, 2, 200)[original]))
    for split in make_splits(table, 3, 1, 0):
        fitted, watched = hold_out(table, split)
        sides = [set(original[rows]) for rows in (fitted, watched, split.is_test)]
        assert sum(map(len, sides)) == len(set.union(*sides)) == 200


@pytest.mark.parametrize(("levels", "columns"), [(2, 3), (4, 4), (10, 3), (3, 8)])
def test_duplicates_that_chance_explains_are_ordinary_rows(load, random, levels, columns):
    X = random.integers(0, levels, (2000, columns))
    assert load(Dataset(X, X[:, 0] + X[:, 1] + 2 * random.normal(size=2000) > levels)).copies is None


def test_duplicates_in_a_given_test_set_are_named_and_stay(load, random):
    frame = pd.DataFrame({"x": random.random(60), "y": np.arange(60) % 2})
    table = load(frame[:40], test=frame[30:])
    [split] = make_splits(table, 1, 1, 0)
    assert (split.is_training.sum(), split.is_test.sum()) == (40, 30)
    assert table.warnings == ["The test set has 10 rows that training has too."]
    with pytest.raises(UsageError, match="also training rows"):
        load(frame, test=frame[50:])


def test_a_registered_dataset_may_test_on_its_training_rows(load, random):
    X = np.tile(random.random((40, 2)), (2, 1))
    twice = DatasetSpec("twice", lambda: Dataset(X, np.arange(80) % 2, splits=[[np.arange(40, 80)]]))
    assert load(twice, target=None).warnings == ["The test set has 40 rows that training has too."]


@pytest.mark.parametrize(
    ("leak", "y", "is_asked"),
    [
        (lambda y, noise: y * 5 + noise, lambda signal: signal > 0, True),
        (lambda y, noise: y * 5 + noise, lambda signal: signal > 2.3, True),
        (lambda y, noise: np.where(y, "won", "lost"), lambda signal: signal > 0, True),
        (lambda y, noise: np.where(y & (noise > 0.4), noise, np.nan), lambda signal: signal > 0.4, True),
        (lambda y, noise: np.where(y & (noise > 0.4), noise // 0.01, np.nan), lambda signal: signal > 0.4, True),
        (lambda y, noise: np.exp(y + noise / 50), lambda signal: signal, True),
        (lambda y, noise: y / 2 + noise, lambda signal: signal > 0, False),
        (lambda y, noise: y + 2 * noise, lambda signal: signal, False),
        (lambda y, noise: np.where(noise > 0.5, noise, np.nan), lambda signal: signal > 2.3, False),
    ],
)
def test_a_column_that_gives_the_target_away_stops_the_run(asked, random, leak, y, is_asked):
    y = y(random.normal(size=3000))
    frame = pd.DataFrame({"plain": random.normal(size=3000), "after": leak(y, random.random(3000)), "y": y})
    assert ("--drop after" in asked(frame)) == is_asked
    assert ("--keep after" in asked(frame, shuffle=True)) == is_asked
    assert asked(frame, keep="after") == asked(frame, drop="after") == ""


@pytest.mark.parametrize("visits", [2, 6, 40])
@pytest.mark.parametrize("name", [int, "p{}".format])
def test_groups_are_found_by_the_data(asked, random, visits, name):
    frame = patients(random, visits)
    frame["who"] = frame["who"].map(name)
    assert "--group who" in asked(frame)
    assert "--group who" in asked(frame, drop="who")
    assert asked(frame, group="who") == asked(frame, shuffle=True) == ""


def test_groups_are_found_where_they_only_shift_a_number(asked, random):
    frame = patients(random, noise=0.3)
    effects = dict(zip(frame["who"].unique(), random.normal(size=100), strict=True))
    frame["y"] = frame["who"].map(effects) + 0.5 * random.normal(size=len(frame))
    assert "--group who" in asked(frame)


def test_groups_whose_rows_have_independent_targets_are_no_leak(asked, random):
    assert asked(patients(random).assign(y=random.integers(0, 2, 600))) == ""


def test_near_duplicates_are_found_without_a_column_that_names_them(asked, random):
    assert "clusters of near copies" in asked(patients(random).drop(columns="who"))
    answers = FORMS["answers"](random).assign(y=random.integers(0, 2, 200))
    resent = pd.concat([answers] * 3, ignore_index=True)
    resent["sent"] = pd.to_datetime(random.integers(1e9, 1.1e9, 600), unit="s")
    assert "clusters of near copies" in asked(resent)


@pytest.mark.parametrize(
    "written",
    [
        lambda day: day,
        lambda day: day.dt.strftime("%Y-%m-%d"),
        lambda day: day.dt.strftime("%Y%m%d").astype(int),
        lambda day: (day - pd.Timestamp(0)).dt.total_seconds(),
    ],
    ids=["dates", "text", "digits", "unix"],
)
def test_a_series_asks_for_its_time_in_any_order_of_rows(asked, random, written):
    frame = walk(random).sample(frac=1, random_state=0)
    frame["day"] = written(frame["day"])
    assert "--time day" in asked(frame)
    assert "--drop" not in asked(frame)
    assert asked(frame, time="day") == asked(frame, shuffle=True) == ""


def test_a_series_without_dates_asks_for_the_order_of_rows(asked, load, random):
    frame = walk(random).drop(columns="day").assign(x=random.normal(size=400).cumsum())
    assert "--time row" in asked(frame)
    assert list(load(frame, time="row").times) == list(range(400))


def test_a_series_for_each_shop_is_found(asked, random):
    shops = [
        walk(random, 100).assign(shop=f"s{shop}", y=lambda rows, shop=shop: rows["y"] + 3 * shop) for shop in range(8)
    ]
    assert "--time day" in asked(pd.concat(shops).sample(frac=1, random_state=0).reset_index(drop=True))


@pytest.mark.parametrize("order", ["day", "x", "y"])
def test_dates_and_sorted_rows_alone_make_no_series(asked, random, order):
    frame = walk(random).assign(x=lambda rows: (100 * rows["x"]).round())
    frame["y"] = frame["x"] + 30 * random.normal(size=400)
    assert asked(frame.sort_values(order)) == ""


def test_one_message_lists_every_open_question(asked, random):
    frame = patients(random)
    frame["refund"] = frame["y"] * (1 + random.random(600))
    for name in ("height", "weight"):
        frame[name] = ["lost", *random.random(599)]
    message = asked(frame)
    assert "4 questions are open" in message
    assert all(part in message for part in ("'height'", "'weight'", "--drop refund", "--group who"))
    assert asked(frame, missing="lost", drop="refund", group="who") == ""


def test_a_given_test_set_needs_no_answer_about_folds(asked, random):
    frame = walk(random)
    assert asked(frame[:300], test=frame[300:]) == ""


@pytest.mark.parametrize(
    "name", ["titanic", "credit", "hpc-jobs", "ames-housing", "telco-churn", "iris", "breast-cancer", "digits"]
)
def test_an_ordinary_table_raises_no_question_as_user_data(asked, name):
    assert asked(Registry().datasets[name].load()) == ""
