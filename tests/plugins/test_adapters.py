"""The official libraries' traps, each met through the harness with the real library."""

import json

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from sklearn.base import clone

import harness
from harness.core.spec_strings import parse
from harness.core.tasks import TASK_NAMES
from harness.data.encoding import TargetCoding
from harness.planning.parameters import resolve
from harness.plugin_api.registry import Registry

pytestmark = pytest.mark.in_process

BOOSTERS = [
    "xgboost",
    "lightgbm",
    "catboost",
    "sklearn-hgb",
    "sklearn-gbdt",
    "ref-xgboost",
    "ref-lightgbm",
    "ref-gbdt",
    "ref-catboost",
]
TREE_KINDS = ["cart", "rf", "extra-trees", "bagging", "adaboost", "tree-embedding"]
TREES = [f"{maker}-{kind}" for kind in TREE_KINDS for maker in ("ref", "sklearn")]
REGISTRY = Registry()


def resolved(text, mode="matched", classifier=False):
    [request] = parse(text)
    spec = REGISTRY.estimator(request.name)
    factory = spec.classifier if classifier else spec.regressor
    return factory, resolve(spec, factory, request.params, mode, threads=1, seed=0)


def build(text, mode="matched", classifier=False):
    factory, parameters = resolved(text, mode, classifier)
    return factory(**parameters.keywords)


@pytest.fixture
def noisy():
    random = np.random.default_rng(0)
    X = random.normal(size=(600, 5))
    return X, X[:, 0] + X[:, 1] * X[:, 2] + random.normal(size=600)


def awkward_tables():
    """In each, one awkward column decides the target."""
    random = np.random.default_rng(0)
    level = random.integers(0, 4, 400)
    y, noise = np.array([3.0, 0, 7, 1])[level], random.normal(size=400)
    cities = np.array(["Genève", "Köln", "München", None], object)[level]
    columns = {
        "text": pd.Series(cities, dtype="str"),
        "objects": pd.Series(np.array([1.5, "a", True, None], object)[level], dtype=object),
        "float-categories": pd.Categorical(level / 2),
        "arrow-dictionary": pd.Series(cities, dtype="category").convert_dtypes(dtype_backend="pyarrow"),
        "nullable": pd.Series(level, dtype="Int64").mask(level == 3),
        "epoch": 1.7e9 + level,
        "dates": pd.to_datetime(1.7e9 + level, unit="s", utc=True),
        "huge": (level + 1) * 1e40,
        "tiny": (level + 1) * 1e-42,
        "infinite": np.array([-np.inf, 0, 1e39, 1])[level],
        "300-levels": pd.Categorical(np.where(np.arange(400) < 330, level, np.arange(400))),
    }
    tables = {name: (pd.DataFrame({"x": column, "noise": noise}), y) for name, column in columns.items()}
    tables["300-levels"] = (
        pd.DataFrame({"x": pd.Categorical(np.arange(1200) % 300), "level": np.resize(level, 1200)}),
        np.resize(y, 1200),
    )
    beside = pd.DataFrame({0: level, 1: np.nan, 2: 1, 3: pd.array([True, None] * 200), 4: noise})
    tables["names-and-empty-columns"] = (beside.set_axis(['a[0]<"{', "a b", "a_b", 7, "a b"], axis=1), y)
    tables["shifted-target"] = (level[:, None], y + 1e9)
    tables["sparse"] = (scipy.sparse.csr_array(level[:, None] - 1.0), y)
    tables["labels-1-2"] = (level[:, None], 1 + level % 2)
    tables["labels-boolean"] = (level[:, None], level == 2)
    tables["labels-unsorted"] = (level[:, None], pd.Categorical.from_codes(level, ["dog", "cat", "emu", "ant"]))
    return [
        harness.DatasetSpec(
            name, lambda X=X, y=y, name=name: harness.Dataset(X, y, None if "labels" in name else "regression")
        )
        for name, (X, y) in tables.items()
    ]


def test_every_booster_learns_from_every_awkward_table(run):
    boosters = [f"{name}[n_estimators=15,learning_rate=0.5]" for name in BOOSTERS]
    results = run(data=awkward_tables(), estimators=boosters, mode="matched", folds=1).results
    learned = results["r2"].fillna(results["accuracy"]) > 0.98
    assert results.loc[~learned, ["dataset", "estimator", "message", "r2"]].to_numpy().tolist() == []


@pytest.mark.parametrize("mode", ["matched", "converged", "defaults"])
def test_every_booster_beats_the_baseline_on_every_task_in_every_mode(run, mode):
    data = [f"dense[rows=700,features=4,missing=0.05,classes=3,task={task}]" for task in TASK_NAMES]
    outcome = run(data=data, estimators=[*BOOSTERS, "baseline"], mode=mode, folds=1)
    assert outcome.ok
    boosters = outcome.results[outcome.results["estimator"] != "baseline"]
    assert (boosters["roc_auc"].fillna(boosters["r2"]) > 0.55).all()
    errors = outcome.results.assign(error=(1 - outcome.results["accuracy"]).fillna(outcome.results["rmse"]))
    errors = errors.pivot(index="estimator", columns="dataset", values="error")
    assert (errors.loc[BOOSTERS] < 0.75 * errors.loc["baseline"]).all(axis=None), errors
    assert (boosters["n_train"] + boosters["n_validation"] == 560).all()
    assert set(boosters["n_validation"]) == {84 if mode == "converged" else 0}
    if mode == "matched":
        assert set(boosters["rounds"]) == {100}
    if mode == "defaults":
        assert max(len(json.loads(parameters)) for parameters in boosters["parameters"]) == 2


@pytest.mark.parametrize("name", BOOSTERS)
def test_early_stopping_keeps_the_best_round(name, noisy):
    X, y = noisy
    stopped = build(f"{name}[n_estimators=300,learning_rate=0.3,early_stopping_rounds=10]")
    rounds = stopped.fit(X[:400], y[:400], validation=(X[400:], y[400:])).n_estimators_
    around = [
        build(f"{name}[n_estimators={rounds + step},learning_rate=0.3]").fit(X[:400], y[:400]) for step in (0, -1, 1)
    ]
    np.testing.assert_allclose(stopped.predict(X), around[0].predict(X), atol=1e-6)
    assert np.argmin([np.mean((model.predict(X[400:]) - y[400:]) ** 2) for model in around]) == 0


@pytest.mark.parametrize("name", BOOSTERS)
@pytest.mark.parametrize(("metric", "classes"), [("roc_auc", 2), ("average_precision", 2), ("f1", 3), ("mae", 0)])
def test_early_stopping_watches_the_metric_itself(name, metric, classes, noisy):
    X = noisy[0][:200]
    weights = np.resize([0.5, 1, 2], 200)
    y = np.digitize(noisy[1][:200], [0, 1][: classes - 1]) if classes else noisy[1][:200]
    metric = REGISTRY.metrics[metric]
    scores = []

    class Recording(harness.EarlyStopping):
        def is_done(self, score, loss):
            scores.append(score)
            return super().is_done(score, loss)

    stopping = Recording(3, metric, TargetCoding(classes, np.arange(classes), None).restore_for_metric)
    model = build(f"{name}[n_estimators=30,max_depth=2,learning_rate=0.6,early_stopping_rounds=3]", classifier=classes)
    model.fit(X[:120], y[:120], weights[:120], validation=(X[120:], y[120:], weights[120:]), stopping=stopping)
    prediction = model.predict_proba(X[120:]) if classes else model.predict(X[120:])
    best = max(scores) if metric.higher_is_better else min(scores)
    assert metric.score(y[120:], prediction.astype(float), weights[120:]) == pytest.approx(best, rel=1e-5)
    assert model.n_estimators_ == stopping.best_rounds


@pytest.mark.parametrize("text", ["lightgbm[boosting_type=dart", "xgboost[rate_drop=0.3"])
def test_dart_stops_early_and_is_the_model_as_it_was_at_its_best_round(text, noisy):
    X, y = noisy
    text = f"{text},max_depth=3,learning_rate=0.5"
    stopped = build(f"{text},n_estimators=200,early_stopping_rounds=5]")
    rounds = stopped.fit(X[:400], y[:400], validation=(X[400:], y[400:])).n_estimators_
    assert 1 < rounds < 50
    shorter = build(f"{text},n_estimators={rounds}]").fit(X[:400], y[:400])
    np.testing.assert_array_equal(stopped.predict(X), shorter.predict(X))


@pytest.mark.parametrize(
    ("limits", "rows", "leaves"),
    [
        ("max_depth=None", 600, 600),
        ("max_depth=None,max_leaves=1000", 100, 100),
        ("max_depth=3,max_leaves=1000", 600, 8),
        ("max_depth=None,max_leaves=40", 600, 40),
    ],
)
def test_lightgbm_makes_room_only_for_the_leaves_that_it_can_grow(noisy, limits, rows, leaves):
    X, y = noisy[0][:rows], noisy[1][:rows]
    model = build(f"lightgbm[{limits},n_estimators=2]").fit(X, y)
    assert model.inspect().parameters["num_leaves"] == leaves
    uncapped = clone(model.model).set_params(num_leaves=min(model.parameters["num_leaves"], 2000)).fit(X, y)
    np.testing.assert_array_equal(model.predict(X), uncapped.booster_.predict(X))


@pytest.fixture
def mixed(noisy):
    X = pd.DataFrame({"a": noisy[0][:, 0], "shop": pd.Categorical(np.arange(600) % 30), "b": noisy[0][:, 1]})
    return X.assign(y=X["a"] * X["b"] - X["b"] + noisy[0][:, 2])


def test_histogram_boosting_gets_no_more_levels_than_bins_and_the_columns_that_were_meant(mixed):
    text = "sklearn-hgb[max_bins=16,n_estimators=10,learning_rate=0.5,interaction_cst=((0,2),(1,))]"
    model = harness.fit(text, mixed, target="y", mode="matched", threads=1)
    corners = model.predict(pd.DataFrame({"a": [1, -1, 1, -1], "shop": 0, "b": [1, -1, -1, 1]}))
    assert corners @ [1, 1, -1, -1] > 2


@pytest.mark.parametrize(
    ("text", "change", "message"),
    [
        ("xgboost[monotone_constraints=(0,0,1)]", {"a": pd.date_range("2020", periods=60).repeat(10)}, "dates in a"),
        ("lightgbm[feature_contri=(1,1,0)]", {"a": [f"note {row}" for row in range(600)]}, "a became no feature"),
        ("sklearn.tree:DecisionTreeRegressor[monotonic_cst=(0,0,1)]", {}, "each level of shop"),
    ],
)
def test_a_position_that_would_land_on_another_column_is_refused(run, mixed, text, change, message):
    with pytest.raises(harness.UsageError, match=message):
        run(data=mixed.assign(**change), target="y", estimators=text, shuffle=True)


CHANGES = {
    "learning_rate": 0.3,
    "max_depth": 2,
    "max_leaves": 3,
    "max_bins": 4,
    "reg_lambda": 50,
    "reg_alpha": 5,
    "min_child_weight": 40,
    "min_samples_leaf": 40,
    "min_split_gain": 5,
    "subsample": 0.5,
    "colsample": 0.4,
}
REFUSED = {
    "xgboost": {"min_samples_leaf"},
    "ref-xgboost": {"min_samples_leaf"},
    "lightgbm": set(),
    "ref-catboost": {"reg_alpha", "min_child_weight", "min_samples_leaf", "min_split_gain"},
    "ref-lightgbm": set(),
    "ref-gbdt": {"reg_lambda", "reg_alpha", "min_child_weight"},
    "catboost": {"max_leaves", "reg_alpha", "min_child_weight", "min_samples_leaf", "min_split_gain", "colsample"},
    "sklearn-hgb": {"reg_alpha", "min_child_weight", "min_split_gain", "subsample", "colsample"},
    "sklearn-gbdt": {"max_bins", "reg_lambda", "reg_alpha", "min_child_weight", "min_split_gain", "colsample"},
}


@pytest.mark.parametrize("name", BOOSTERS)
@pytest.mark.parametrize(("parameter", "value"), CHANGES.items())
def test_a_parameter_has_an_effect_or_is_refused(name, parameter, value, noisy):
    text = f"{name}[n_estimators=5,{parameter}={value}]"
    if parameter in REFUSED[name]:
        with pytest.raises(harness.UsageError, match="can't honour"):
            build(text)
    else:
        X, y = noisy
        changed, plain = build(text).fit(X, y), build(f"{name}[n_estimators=5]").fit(X, y)
        assert np.abs(changed.predict(X) - plain.predict(X)).max() > 1e-3


def test_trees_and_forests_score_like_their_counterparts_on_every_task(run):
    data = [f"dense[rows=1500,features=4,missing=0.05,classes=3,task={task}]" for task in TASK_NAMES]
    # An embedding's trees are wholly random, so it keeps all 100: with 20, its seed alone moves R² by 0.04.
    few = [name if "cart" in name or "embedding" in name else f"{name}[n_estimators=20]" for name in TREES]
    results = run(data=data, estimators=[*few, "ref-id3", "ref-c45"], mode="matched", folds=1).results
    assert list(results.loc[results["status"] != "ok", "status"]) == ["skipped"] * 2
    scores = results.assign(score=results["roc_auc"].fillna(results["r2"])).pivot(
        index="dataset", columns="estimator", values="score"
    )
    np.testing.assert_allclose(scores[few[::2]], scores[few[1::2]], atol=0.05)
    # The three tasks have separate noise, so their mean holds each pair closer.
    np.testing.assert_allclose(scores[few[::2]].mean(), scores[few[1::2]].mean(), atol=0.02)
    grown = results[results["status"] == "ok"]
    assert (grown["leaves"] > grown["trees"]).all()
    assert set(grown["trees"]) == {1, 20, 100}
    assert (scores[["ref-id3", "ref-c45"]].dropna() > 0.55).all(axis=None)


EVERY_TREE_TAKES = {"max_depth", "max_leaves", "min_samples_leaf"}
TREES_ALSO_TAKE = {
    "sklearn-cart": set(),
    "sklearn-rf": {"subsample"},
    "sklearn-extra-trees": set(),  # It samples rows only with bootstrap=True.
    "sklearn-bagging": {"subsample", "colsample"},
    "sklearn-adaboost": {"learning_rate"},
    "sklearn-tree-embedding": set(),
    "ref-cart": {"max_bins"},
    "ref-rf": {"max_bins", "subsample", "colsample"},
    "ref-extra-trees": {"max_bins", "subsample", "colsample"},
    "ref-bagging": {"max_bins", "subsample", "colsample"},
    "ref-adaboost": {"max_bins", "learning_rate"},
    "ref-tree-embedding": {"max_bins"},
}


@pytest.mark.parametrize("name", TREES)
@pytest.mark.parametrize(("parameter", "value"), CHANGES.items())
def test_a_parameter_of_a_tree_has_an_effect_or_is_refused(name, parameter, value, noisy):
    X, y = noisy
    few = "" if "cart" in name else "n_estimators=3,"
    text = f"{name}[{few}{parameter}={value}]"
    if parameter in EVERY_TREE_TAKES | TREES_ALSO_TAKE[name]:
        changed = build(text).fit(X, y)
        plain = build(f"{name}[{few}random_state=0]").fit(X, y)
        assert np.abs(changed.predict(-X) - plain.predict(-X)).max() > 1e-3
    else:
        with pytest.raises(harness.UsageError, match=f"can't honour ({parameter}|max_samples)="):
            build(text)


@pytest.mark.parametrize("name", ["sklearn-rf", "sklearn-bagging"])
def test_a_subsample_of_1_is_all_the_rows(name, noisy):
    plain, spelled = (build(f"{name}[n_estimators=3{extra}]").fit(*noisy) for extra in ("", ",subsample=1"))
    np.testing.assert_array_equal(plain.predict(noisy[0]), spelled.predict(noisy[0]))


@pytest.mark.parametrize(
    ("names", "task", "columns"),
    [
        (["sklearn-cart", "ref-cart", "sklearn-rf", "ref-rf"], "binary", 2),
        (["sklearn-cart", "ref-cart", "sklearn-rf", "ref-rf"], "regression", 2),
        (["sklearn-cart", "ref-cart", "sklearn-rf", "ref-rf"], "multiclass", 1 + 64),
        (["sklearn-extra-trees", "ref-extra-trees", "sklearn-cart[splitter=random]"], "multiclass", 2),
        (["sklearn-cart[criterion=absolute_error]", "ref-cart[criterion=absolute_error]"], "regression", 1 + 64),
        (["sklearn-bagging", "ref-bagging", "sklearn-adaboost", "ref-adaboost"], "binary", 1 + 64),
        (["sklearn-rf[categorical_features=None]", "ref-rf[native_categories=False]"], "binary", 1 + 64),
        (["ref-rf[native_categories=True]", "ref-bagging[native_categories=True]"], "multiclass", 2),
    ],
)
@pytest.mark.filterwarnings("error")
def test_trees_get_categories_where_scikit_learn_takes_them(names, task, columns):
    """The column has more levels than a search for the best split takes, and the new row has yet another."""
    codes = np.arange(600) % 300
    X = pd.DataFrame({"x": np.arange(600.0) % 7, "shop": pd.Categorical([f"s{code}" for code in codes])})
    data = harness.Dataset(X, codes % (2 if task == "binary" else 3), task)
    for name in names:
        model = harness.fit(name, data=data, threads=1)
        assert model.estimator.n_features_in_ == columns, name
        if name.startswith("sklearn") and columns == 2:
            assert list(model.estimator.is_categorical_) == [False, True]
        assert len(model.predict(pd.DataFrame({"x": [1.0], "shop": ["new"]}))) == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("lightgbm[max_leaves=8,num_leaves=9]", "one setting"),
        ("lightgbm[min_data=8,min_data_in_leaf=9]", "one setting"),
        ("xgboost[learning_rate=0.1,eta=0.2]", "one setting"),
        ("catboost[max_depth=4,depth=5]", "one setting"),
        ("xgboost[nthread=8]", "--threads"),
        ("sklearn-hgb[n_jobs=8]", "--threads"),
        ("xgboost[max_depth=deep]", "must be a number"),
        ("xgboost[tree_method=exact,max_bins=16]", "no bins"),
        ("lightgbm[early_stopping_rounds=0]", "1 or more"),
        ("sklearn-hgb[early_stopping_rounds=5,early_stopping=False]", "decides when it stops"),
        ("catboost[max_depth=None]", "16 levels"),
        ("xgboost[objective=rank:ndcg]", "no queries"),
        ("lightgbm[application=lambdarank]", "no queries"),
        ("catboost[loss_function=YetiRank:mode=NDCG]", "no queries"),
        ("sklearn-bagging[categorical_features=from_dtype]", "only as one-hot"),
        *((f"{name}[no_such_thing=1]", "Unknown parameter") for name in [*BOOSTERS, "baseline"]),
    ],
)
def test_parameters_that_would_mislead_are_refused(text, message):
    with pytest.raises(harness.UsageError, match=message):
        resolved(text)


def test_a_native_name_overrides_the_mode_and_leaves_follow_the_depth():
    keywords = resolved("lightgbm[max_depth=8,lambda_l2=7]")[1].keywords
    assert (keywords["num_leaves"], keywords["reg_lambda"]) == (256, 7)
    assert "lambda_l2" not in keywords


def test_what_the_mode_asked_in_vain_is_recorded():
    assert set(resolved("sklearn-gbdt")[1].unhonoured) == {"max_bins=255", "reg_lambda=1.0", "min_child_weight=0.001"}
    assert resolved("lightgbm")[1].unhonoured == {}


@pytest.mark.parametrize("name", BOOSTERS)
@pytest.mark.parametrize("x", [[-1.0, 0, 1], [0.0, 1, 2], [np.nan, 0, 1]])
def test_absent_entries_of_a_sparse_matrix_are_zeros(name, x):
    handles = REGISTRY.estimator(name).handles_with({})
    X, y = np.repeat(x, 20)[:, None], np.repeat([0.0, 5, 10], 20)
    X = X if handles.missing else np.nan_to_num(X, nan=-1)
    X = scipy.sparse.csr_matrix(X) if handles.sparse else X
    np.testing.assert_allclose(build(f"{name}[learning_rate=0.5]").fit(X, y).predict(X), y, atol=0.01)


def test_histogram_boosting_does_not_stop_early_by_itself_when_matched():
    random = np.random.default_rng(0)
    model = build("sklearn-hgb[n_estimators=30]").fit(random.random((10_001, 2)), random.random(10_001))
    assert model.n_estimators_ == 30


def test_catboost_is_deterministic_when_matched_and_samples_multiclass_on_request(noisy):
    X, y = noisy[0], np.digitize(noisy[1], [-1, 1])
    first, second, sampled = (
        build(f"catboost[n_estimators=9,{extra}]", classifier=True).fit(X, y).predict_proba(X)
        for extra in ("random_state=1", "random_state=2", "subsample=0.5")
    )
    np.testing.assert_allclose(first, second)
    assert np.abs(first - sampled).max() > 1e-3


def test_spelling_out_catboosts_default_l2_changes_nothing(noisy):
    X, y = noisy
    plain, spelled = (build(f"catboost[n_estimators=20{extra}]", "defaults") for extra in ("", ",l2_leaf_reg=3"))
    np.testing.assert_array_equal(plain.fit(X, y).predict(X), spelled.fit(X, y).predict(X))
    with pytest.raises(harness.UsageError, match="Give learning_rate too"):
        build("catboost[reg_lambda=5]", "defaults")


def test_the_exact_method_runs_on_categories_and_a_round_limit_is_noted(run):
    outcome = run(estimators=["xgboost[tree_method=exact]", "xgboost[n_estimators=5]"], folds=1)
    assert outcome.ok
    assert [len(trial.notes) for trial in outcome.trials.values()] == [0, 1]


def test_unseen_categories_cost_xgboost_no_more_than_ours(run):
    both = [f"{name}[n_estimators=20,max_cat_to_onehot=4]" for name in ("xgboost", "ref-xgboost")]
    data = "categorical[rows=3000,features=3,task=regression]"
    theirs, ours = run(data=data, estimators=both, mode="matched", folds=1).results["rmse"]
    assert theirs == pytest.approx(ours, rel=0.005)


@pytest.mark.alone
def test_one_thread_means_one_core(run):
    boosters = [f"{name}[n_estimators=20]" for name in BOOSTERS if name != "sklearn-gbdt"]
    results = run(data="dense[rows=30000]", estimators=boosters, mode="matched", folds=1, threads=1).results
    assert (results["fit_cpu_seconds"] < 1.15 * results["fit_seconds"]).all()


def test_catboost_predicts_with_the_same_thread_count(noisy, monkeypatch):
    model = build("catboost[n_estimators=2]").fit(*noisy)
    monkeypatch.setattr(model.model, "predict", lambda X, thread_count, ntree_end: thread_count)
    assert model.predict(noisy[0]) == 1


@pytest.mark.parametrize("task", ["multiclass", "regression"])
def test_every_booster_tells_what_it_grew_and_how_it_got_there(run, task):
    random = np.random.default_rng(0)
    X = pd.DataFrame({"noise": random.random(600), "cause": pd.Categorical(random.integers(0, 3, 600)), "other": 1.0})
    y = (X["cause"].astype(int) + (random.random(600) < 0.1)) % 3
    names = [f"{name}[n_estimators=12,max_depth=1,learning_rate=0.25]" for name in BOOSTERS]
    outcome = run(data=harness.Dataset(X, y, task), estimators=names, mode="matched", folds=1)
    for name, trial in zip(BOOSTERS, outcome.trials.values(), strict=True):
        trees = 36 if task == "multiclass" and "catboost" not in name else 12
        assert (name, trial.notes, trial.rounds, trial.trees, trial.leaves) == (name, [], 12, trees, 2 * trees)
        assert (name, trial.effective_parameters["learning_rate"]) == (name, 0.25)
        assert (name, next(iter(trial.importances)), trial.curve.is_clocked) == (name, "cause", True)
        assert (
            trial.curve.losses[0]
            > trial.curve.losses[-1]
            == pytest.approx(trial.scores.get("rmse") or trial.scores["log_loss"])
        )


def test_catboosts_automatic_rate_is_recorded(run):
    [trial] = run(estimators="catboost[n_estimators=20]", mode="defaults", folds=1).trials.values()
    assert "learning_rate" not in trial.parameters
    assert 0.03 < trial.effective_parameters["learning_rate"] < 1
