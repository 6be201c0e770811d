import itertools
import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from sklearn import tree as sklearn_tree

import reference_impls
from reference_impls import CARTClassifier, CARTRegressor

CRITERIA = ["gini", "entropy", "squared_error", "absolute_error"]


def cart(criterion, **settings):
    return (CARTRegressor if "error" in criterion else CARTClassifier)(criterion=criterion, **settings)


def scores(model, X):
    return model.predict_proba(X) if hasattr(model, "classes_") else model.predict(X)


def impurity(criterion, y, weights):
    """Times the weight, straight from the definitions."""
    if criterion == "squared_error":
        return weights @ (y - np.average(y, weights=weights)) ** 2
    if criterion == "absolute_error":
        return min(weights @ np.abs(y - value) for value in y)
    shares = np.array([weights[y == label].sum() for label in set(y)]) / weights.sum()
    return weights.sum() * (1 - shares @ shares if criterion == "gini" else -shares @ np.log2(shares))


def gain(criterion, y, weights, left):
    return impurity(criterion, y, weights) - sum(impurity(criterion, y[side], weights[side]) for side in (left, ~left))


def targets(random, criterion, rows, classes=4):
    return random.normal(size=rows) if "error" in criterion else random.permutation(np.arange(rows) % classes)


@given(st.integers(0, 10_000), st.sampled_from(CRITERIA), st.integers(8, 70), st.integers(1, 6), st.booleans())
def test_a_stump_is_the_best_of_all_splits(seed, criterion, rows, least_rows, as_sparse):
    random = np.random.default_rng(seed)
    X = random.integers(-3, random.choice([3, 10**6]), (rows, 2)) * (random.random((rows, 2)) < 0.6)
    X = np.where(random.random(X.shape) < 0.15, np.nan, X)
    y = targets(random, criterion, rows, random.integers(2, 6))
    weights = random.lognormal(size=rows)
    sides = [(x <= value) | (np.isnan(x) & missing_left) for x in X.T for value in x for missing_left in (False, True)]
    best = max(
        (gain(criterion, y, weights, left) for left in sides if least_rows <= left.sum() <= rows - least_rows),
        default=0,
    )
    table = scipy.sparse.csr_array(X) if as_sparse else X
    model = cart(criterion, max_depth=1, min_samples_leaf=least_rows).fit(table, y, weights)
    root = model.ensemble_.nodes[0]
    assert root["gain"] == pytest.approx(best, abs=1e-9)
    if best > 1e-9:
        x = X[:, root["feature"]]
        assert gain(criterion, y, weights, (x <= root["threshold"]) | (np.isnan(x) & root["missing_left"])) == (
            pytest.approx(best)
        )


@given(st.integers(0, 10_000), st.sampled_from(CRITERIA[:3]))
def test_categories_are_divided_as_well_as_by_trying_every_subset(seed, criterion):
    random = np.random.default_rng(seed)
    codes = random.integers(-1, 5, 60)
    y = targets(random, criterion, 60, 2)
    weights = random.lognormal(size=60)
    subsets = (np.isin(codes, chosen) for size in range(1, 4) for chosen in itertools.combinations(range(-1, 5), size))
    best = max(gain(criterion, y, weights, left) for left in subsets if 0 < left.sum() < 60)
    X = pd.DataFrame({"kind": pd.Categorical.from_codes(codes, list("abcde"))})
    assert cart(criterion, max_depth=1).fit(X, y, weights).importances()[0] == pytest.approx(best)


@given(st.integers(0, 10_000), st.sampled_from(CRITERIA), st.sampled_from([None, 4]), st.booleans())
def test_any_mix_of_settings_leaves_each_row_in_the_leaf_that_counted_it(seed, criterion, max_bins, at_random):
    random = np.random.default_rng(seed)
    X = pd.DataFrame({"x": np.where(random.random(80) < 0.2, np.nan, random.normal(size=80))})
    X["kind"] = pd.Categorical.from_codes(random.integers(-1, 9, 80), list("abcdefghi"))
    y = targets(random, criterion, 80)
    weights = random.lognormal(size=80)
    settings = {"criterion": criterion, "max_bins": max_bins, "min_samples_leaf": int(random.integers(1, 5))}
    kind = ("ExtraTrees" if at_random else "RandomForest") + ("Regressor" if "error" in criterion else "Classifier")
    model = getattr(reference_impls, kind)(n_estimators=1, bootstrap=False, **settings).fit(X, y, weights)
    trees = model.ensemble_
    leaves = trees.reduce_leaves(
        np.arange(len(trees.nodes)), model.categories_.encode(X), 1, lambda reached: reached[0].astype(int)
    )
    np.testing.assert_allclose(np.bincount(leaves, weights)[leaves], trees.nodes["cover"][leaves])
    left_over = sum(impurity(criterion, y[leaves == leaf], weights[leaves == leaf]) for leaf in set(leaves))
    assert model.importances().sum() == pytest.approx(impurity(criterion, y, weights) - left_over)


def test_each_of_several_classes_gets_its_own_categories():
    X = pd.DataFrame({"kind": pd.Categorical(np.arange(400) % 20)})
    model = CARTClassifier().fit(X, np.arange(400) % 4)
    assert (model.get_n_leaves(), model.score(X, np.arange(400) % 4)) == (4, 1)


def test_thousands_of_levels_take_little_room_and_unseen_ones_follow_the_majority():
    X = pd.DataFrame({"id": [f"n{i}" for i in range(20_000)]})
    y = np.random.default_rng(0).normal(size=20_000)
    model = CARTRegressor().fit(X, y)
    np.testing.assert_array_equal(model.predict(X), y)
    assert model.ensemble_.left_sets.nbytes < 50 * len(X)
    lopsided = CARTClassifier().fit(X, np.arange(20_000) < 2)
    assert lopsided.tree_as_text().startswith("id in ['n0', 'n1'] ")
    assert list(lopsided.predict(pd.DataFrame({"id": ["n1", "new", None]}))) == [True, False, False]


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize(
    "limit",
    [
        {"max_depth": 3},
        {"max_leaves": 9},
        {"min_samples_split": 200},
        {"min_samples_leaf": 70},
        {"min_weight_fraction_leaf": 0.05},
        {"min_impurity_decrease": 0.005},
        {"ccp_alpha": 0.008},
    ],
    ids=str,
)
def test_each_limit_gives_scikit_learns_tree(criterion, limit):
    random = np.random.default_rng(0)
    X, fresh = random.normal(size=(2, 1500, 4)).astype(np.float32)
    signal = X[:, 0] + X[:, 1] * X[:, 2] + random.normal(size=1500) / 2
    weights = random.uniform(0.5, 2, 1500)
    y = signal if "error" in criterion else np.digitize(signal, [-1, 0, 1])
    X[random.random(X.shape) < 0.1] = fresh[random.random(X.shape) < 0.1] = np.nan
    settings = {"min_samples_leaf": 25, **limit}
    ours = cart(criterion, **settings).fit(X, y, weights)
    settings["max_leaf_nodes"] = settings.pop("max_leaves", None)
    kind = sklearn_tree.DecisionTreeRegressor if "error" in criterion else sklearn_tree.DecisionTreeClassifier
    theirs = kind(criterion=criterion, **settings, random_state=0).fit(X, y, weights)
    np.testing.assert_allclose(scores(ours, X), scores(theirs, X), atol=1e-9)
    np.testing.assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=1e-9)
    complete = fresh[~np.isnan(fresh).any(axis=1)]
    np.testing.assert_allclose(scores(ours, complete), scores(theirs, complete), atol=1e-9)


@pytest.mark.parametrize("class_weight", ["balanced", {"rare": 9}], ids=str)
def test_class_weights_match_scikit_learns(levels, class_weight):
    _, X, _ = levels
    y = np.where(X[:, 0] + np.random.default_rng(0).normal(size=len(X)) * 5 > 28, "rare", "common")
    settings = {"class_weight": class_weight, "max_depth": 2, "min_samples_leaf": 30}
    ours = CARTClassifier(**settings).fit(X, y)
    theirs = sklearn_tree.DecisionTreeClassifier(**settings).fit(X, y)
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-9)


@pytest.mark.parametrize("criterion", CRITERIA)
def test_a_full_tree_fits_its_rows_and_is_the_same_on_sparse_input(criterion):
    random = np.random.default_rng(0)
    X, fresh = random.normal(size=(2, 6000, 6)) * (random.random((2, 6000, 6)) < [1, 1, 0.5, 0.1, 0.01, 0])
    y = targets(random, criterion, 6000)
    dense, sparse = (cart(criterion).fit(table, y) for table in (X, scipy.sparse.csr_array(X)))
    np.testing.assert_array_equal(dense.predict(X), y)
    np.testing.assert_array_equal(scores(dense, fresh), scores(sparse, scipy.sparse.csc_array(fresh)))


def test_a_split_without_gain_opens_the_way_to_xor():
    X = [[0, 0], [0, 1], [1, 0], [1, 1]]
    y = [0, 1, 1, 0]
    assert list(CARTClassifier().fit(X, y).predict(X)) == y


@pytest.mark.parametrize("criterion", CRITERIA[2:])
@pytest.mark.parametrize(("scale", "shift"), [(1e-5, 0), (1, 1e9)])
def test_scaled_and_shifted_targets_and_awkward_features_give_the_same_tree(levels, criterion, scale, shift):
    X, _, y = levels
    y = np.round(y * 64.0).astype(float)
    awkward = X + np.array([1.7e9, 0, 0, 0])
    awkward[X[:, 1] == 32, 1] = np.inf
    awkward[X[:, 1] == 1, 1] = -np.inf
    settings = {"max_depth": 3, "min_samples_leaf": 20}
    plain = cart(criterion, **settings).fit(X, y).predict(X)
    awkward = np.column_stack([awkward, np.full(len(X), np.nan)])
    moved = cart(criterion, **settings).fit(awkward, y * scale + shift).predict(awkward)
    np.testing.assert_allclose((moved - shift) / scale, plain, atol=1e-6)


def test_a_tree_thousands_of_levels_deep_works(tmp_path):
    X = np.arange(5000.0).reshape(-1, 1)
    y = np.arange(5000) % 2
    model = CARTClassifier(ccp_alpha=1e-12).fit(X, y)
    model.save(tmp_path / "deep")
    assert model.get_depth() == 4999
    for copy in (model, pickle.loads(pickle.dumps(model)), reference_impls.load(tmp_path / "deep")):
        np.testing.assert_array_equal(copy.predict(X), y)
    assert len(model.tree_as_text().splitlines()) == model.tree_as_graphviz().count("->") + 1 == 9999


def test_each_strength_on_the_path_prunes_to_its_impurity(levels):
    X, _, y = levels
    path = CARTRegressor(max_depth=5).cost_complexity_pruning_path(X, y)
    trees = [CARTRegressor(max_depth=5, ccp_alpha=alpha).fit(X, y) for alpha in path.ccp_alphas]
    np.testing.assert_allclose([np.mean((tree.predict(X) - y) ** 2) for tree in trees], path.impurities, rtol=1e-6)
    assert trees[-1].get_n_leaves() == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"y": [0, 1e200]}, "Rescale them"),
        ({"y": [0, 1e-200]}, "Rescale them"),
        ({"y": [0, 1], "sample_weight": [1e-300, 1e-300]}, "Rescale"),
    ],
)
def test_numbers_that_would_overflow_are_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        CARTRegressor().fit([[0], [1]], **arguments)
