import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import entropy

from reference_impls import C45Classifier, ID3Classifier
from reference_impls.impurity.pruning import pessimistic_errors


@pytest.fixture
def days():
    """Quinlan's Saturdays, with humidity as in his 1993 book."""
    outlook = ["sunny"] * 5 + ["overcast"] * 4 + ["rain"] * 5
    humidity = [70, 90, 85, 95, 70, 90, 78, 65, 75, 80, 70, 80, 80, 96]
    windy = [flag == "1" for flag in "11000101011000"]
    X = pd.DataFrame({"outlook": outlook, "humidity": humidity, "windy": pd.Categorical(windy)})
    return X, np.array(["play" if flag == "1" else "stay" for flag in "10001111100111"])


def test_c45_grows_the_tree_of_the_book(days):
    assert C45Classifier().fit(*days).tree_as_text().splitlines() == [
        "outlook (gain 3.4545)",
        "    overcast: play, value [1, 0] (cover 4)",
        "    rain: windy (gain 4.85475)",
        "        False: play, value [1, 0] (cover 3)",
        "        True: stay, value [0, 1] (cover 2)",
        "    sunny: humidity (gain 3.26979)",
        "        <= 75.0: play, value [1, 0] (cover 2)",
        "        higher: stay, value [0, 1] (cover 3)",
    ]


def test_a_row_with_a_missing_value_is_divided_as_in_the_book(days):
    X, y = days
    X.loc[5, "outlook"] = None
    model = C45Classifier(confidence=None).fit(X, y)
    assert (model.root_gains_[0], model.root_gain_ratios_[0]) == pytest.approx((0.199, 0.110), abs=5e-4)
    assert model.ensemble_.nodes["cover"][1:4] == pytest.approx(np.array([3, 5, 5]) * 14 / 13)
    sunny = X[:1].assign(humidity=np.nan)
    assert model.predict_proba(sunny)[0] == pytest.approx([0.44, 0.56], abs=5e-3)


def test_pruning_follows_the_example_of_the_book():
    assert pessimistic_errors(np.array([6, 9, 1]), np.zeros(3), 0.25) / [6, 9, 1] == pytest.approx(
        [0.206, 0.143, 0.750], abs=5e-4
    )
    X = pd.DataFrame({"vote": list("n" * 6 + "y" * 9 + "u")})
    y = [0] * 15 + [1]
    assert [C45Classifier(confidence=level).fit(X, y).ensemble_.leaf_count for level in (None, 0.25)] == [3, 1]


def test_the_gain_ratio_resists_a_feature_with_many_values():
    random = np.random.default_rng(0)
    y = random.integers(0, 2, 300)
    X = pd.DataFrame({"id": np.arange(300) // 2, "hint": y ^ (random.random(300) < 0.1), "coin": np.arange(300) % 2})
    X = X.assign(id=np.argsort(np.argsort(y + random.random(300) * 1.3)) // 2).astype("category")
    assert [kind().fit(X, y).ensemble_.nodes["feature"][0] for kind in (ID3Classifier, C45Classifier)] == [0, 1]


def naive_id3(X, y, weights, row):
    def information(rows):
        return weights[rows].sum() * entropy(np.bincount(y[rows], weights[rows]), base=2)

    rows = np.ones(len(y), bool)
    while len(set(y[rows])) > 1:
        left_over = [
            sum(information(rows & (x == value)) for value in set(x[rows])) if len(set(x[rows])) > 1 else np.inf
            for x in X.T
        ]
        feature = np.argmin(np.round(left_over, 9))
        if left_over[feature] == np.inf or not (rows & (X[:, feature] == row[feature])).any():
            break
        rows &= X[:, feature] == row[feature]
    return np.bincount(y[rows], weights[rows], 3) / weights[rows].sum()


@given(st.integers(0, 10_000))
def test_id3_equals_the_naive_recursion(seed):
    random = np.random.default_rng(seed)
    X = random.integers(0, 3, (40, 4))
    y = np.arange(40) % 3
    weights = random.lognormal(size=40)
    X[:3] = np.arange(3)[:, np.newaxis]
    fresh = random.integers(0, 3, (5, 4))
    model = ID3Classifier().fit(pd.DataFrame(X).astype("category"), y, weights)
    expected = [naive_id3(X, y, weights, row) for row in fresh]
    np.testing.assert_allclose(model.predict_proba(pd.DataFrame(fresh).astype("category")), expected, atol=1e-9)


def test_id3_bins_numbers_and_gives_missing_values_a_branch():
    x = np.append(np.arange(100.0), [np.nan] * 5).reshape(-1, 1)
    model = ID3Classifier(max_bins=4).fit(x, np.append(np.arange(100) // 25, [4] * 5))
    assert list(model.predict([[-np.inf], [24], [25], [74], [np.inf], [np.nan]])) == [0, 0, 1, 2, 3, 4]
    assert [line.split(":")[0].strip() for line in model.tree_as_text().splitlines()[1:]] == [
        *("<= 24.5", "<= 49.5", "<= 74.5", "higher", "missing")
    ]


@pytest.mark.parametrize("model", [ID3Classifier(), C45Classifier(), C45Classifier(max_depth=2)], ids=str)
def test_sparse_and_dense_tables_with_missing_values_give_one_tree(model):
    random = np.random.default_rng(0)
    X = random.normal(size=(3000, 5)) * (random.random((3000, 5)) < [1, 1, 0.5, 0.1, 0.02])
    y = np.digitize(X[:, 0] * X[:, 1] + X[:, 2:].sum(axis=1) * 2, [-0.5, 0.5])
    X[random.random(X.shape) < 0.1] = np.nan
    dense, sparse = (model.fit(table, y).predict_proba(table) for table in (X, scipy.sparse.csr_array(X)))
    np.testing.assert_allclose(dense, sparse, atol=1e-12)
    np.testing.assert_allclose(dense.sum(axis=1), 1)
    assert (dense.argmax(axis=1) == y).mean() > 0.55


def test_id3_tells_present_from_missing():
    assert list(ID3Classifier().fit([[1.0], [np.nan]], [0, 1]).predict([[np.nan], [1.0]])) == [1, 0]


def test_c45_can_be_thousands_of_levels_deep():
    values = np.append(0, np.arange(3000))
    X = values.reshape(-1, 1)
    y = values % 2
    model = C45Classifier(confidence=None).fit(X, y, sample_weight=np.append(1, np.full(3000, 50)))
    assert model.ensemble_.depths[0] > 2000
    assert model.score(X, y) == 1


@pytest.fixture
def with_gaps():
    random = np.random.default_rng(0)
    X = random.normal(size=(400, 10))
    y = X[:, 0] + random.normal(size=400) > 0
    X[random.random(X.shape) < 0.3] = np.nan
    return X, y


@pytest.mark.parametrize("scale", [1e-100, 1 / 400, 1000])
@pytest.mark.parametrize("weights", [np.ones(400), np.arange(400) % 3, np.linspace(2, 7, 400)], ids=["1", "3", "any"])
def test_c45_grows_the_same_tree_at_any_scale_of_the_weights(with_gaps, weights, scale):
    X, y = with_gaps
    plain, scaled = (C45Classifier(n_jobs=1).fit(X, y, given) for given in (weights, scale * weights))
    assert plain.ensemble_.leaf_count > 1
    np.testing.assert_allclose(scaled.predict_proba(X), plain.predict_proba(X), atol=1e-9)


def test_c45_does_not_split_fractions_of_heavy_rows_without_end(with_gaps):
    assert C45Classifier(n_jobs=1).fit(*with_gaps, np.arange(1, 4000, 10)).ensemble_.leaf_count < 400
