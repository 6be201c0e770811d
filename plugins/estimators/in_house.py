"""The estimators of `reference_impls`. They speak the vocabulary, so they need no adapter."""

from collections.abc import Mapping
from functools import partial
from typing import Any, Self

import harness

from . import search_spaces
from .adapter import Stopping, Validation, same_names
from .scikit_learn import trees as scikit_learn_trees
from .scikit_learn.conventions import EMBEDDING, Algorithm, grower_of, is_shift_invariant, parameters_of
from .trial_cluster import WORKERS, TrialCluster, check_cluster

_BOOSTING = same_names(
    *("n_estimators", "learning_rate", "max_depth", "max_leaves", "min_split_gain", "subsample", "colsample"),
    *("early_stopping_rounds", "n_jobs", "random_state", "max_bins"),
)
_NEWTON = same_names("reg_lambda", "reg_alpha", "min_child_weight")
_TREE = same_names("max_depth", "max_leaves", "max_bins", "min_samples_leaf", "n_jobs", "random_state")
_FOREST = _TREE | same_names("n_estimators", "subsample", "colsample")

# This keyword belongs to the plugin. By default, our trees get categories wherever scikit-learn's do.
_NATIVE_CATEGORIES = "native_categories"
_SCIKIT_LEARN_NAMES = {"CART": "DecisionTree", "RandomForest": "RandomForest", "ExtraTrees": "ExtraTrees"}

# For each algorithm, the estimator that it reimplements and the space that both search.
_PEERS = {
    "XGBoost": ("xgboost", search_spaces.XGBOOST),
    "LightGBM": ("lightgbm", search_spaces.LIGHTGBM),
    "CatBoost": ("catboost", search_spaces.CATBOOST),
    "GBDT": ("sklearn-gbdt", search_spaces.GBDT),
    "CART": ("sklearn-cart", search_spaces.CART),
    "ID3": (None, search_spaces.ID3),
    "C45": (None, search_spaces.C45),
    "RandomForest": ("sklearn-rf", search_spaces.FOREST),
    "ExtraTrees": ("sklearn-extra-trees", search_spaces.FOREST),
    "Bagging": ("sklearn-bagging", search_spaces.BAGGING),
    "AdaBoost": ("sklearn-adaboost", search_spaces.ADABOOST),
    EMBEDDING: ("sklearn-tree-embedding", search_spaces.EMBEDDING),
}


def _find(name: str) -> Any:
    import reference_impls

    return getattr(reference_impls, name, None)


def _build(algorithm: Algorithm, classifies: bool, /, **parameters: Any) -> Any:
    parameters.pop(_NATIVE_CATEGORIES, None)
    if parameters.get("tree_learner", "serial") == "serial":
        return algorithm.build(classifies, parameters)
    return _ClusterFittedModel(TrialCluster.taken_from(parameters), algorithm.build(classifies, parameters))


class _ClusterFittedModel:
    """A model that is fitted on a cluster, and is an ordinary model afterwards."""

    def __init__(self, cluster: TrialCluster, model: Any) -> None:
        self.cluster = cluster
        self.model = model

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, validation: Validation = None, stopping: Stopping = None
    ) -> Self:
        n_jobs = self.model.n_jobs
        with self.cluster.holding((X, y, sample_weight), validation) as (_, training, held_out):
            self.model.set_params(n_jobs=None).fit(*training, validation=held_out, stopping=stopping)
        self.model.set_params(n_jobs=n_jobs)
        return self

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self.model, name)


def _inspect(model: Any) -> harness.Fitted:
    if isinstance(model, _ClusterFittedModel):
        counts = {name: getattr(model, f"{name}_") for name in ("setup_bytes", "training_bytes", "exchanges")}
        return model.cluster.with_traffic(_inspect(model.model), **counts)
    trees = grower_of(model).ensemble_
    refit = None
    if hasattr(model, "effective_ctr_complexity") and model.early_stopping_rounds:
        refit = {"max_ctr_complexity": model.effective_ctr_complexity}
    return harness.Fitted(parameters_of(model), len(trees.roots), trees.leaf_count, refit_parameters=refit)


def _preload(functions: Mapping[str, Any] | None = None) -> None:
    import reference_impls

    reference_impls.compile_kernels()
    if functions and "split_gain" in functions:
        reference_impls.compile_gain(functions["split_gain"])


def _handles(algorithm: str, categories_by_default: bool, settings: Mapping[str, Any]) -> harness.Handles:
    if settings.get("device") == "cuda":
        from reference_impls.backends.cuda.kernels.layout import MAX_BINS

        # The GPU has no target statistics, so oblivious trees get their categories already encoded.
        categories = algorithm != "CatBoost" and settings.get(_NATIVE_CATEGORIES, True)
        return harness.Handles(categories=categories, missing=True, max_categories=MAX_BINS)
    if algorithm in _SCIKIT_LEARN_NAMES and _NATIVE_CATEGORIES not in settings:
        return scikit_learn_trees.handles_of(_SCIKIT_LEARN_NAMES[algorithm], settings)
    categories = bool(settings.get(_NATIVE_CATEGORIES, categories_by_default or settings.get("category_encoder")))
    return harness.Handles(categories=categories, missing=True, sparse=True)


def _spec(
    name: str,
    algorithm: str,
    description: str,
    names: Mapping[str, str | harness.Fixed],
    *,
    categories: bool = False,
    regresses: bool = True,
    **declarations: Any,
) -> harness.EstimatorSpec:
    made = Algorithm(_find, algorithm, "CART" if algorithm == "Bagging" else None)
    counterpart, search_space = _PEERS[algorithm]
    return harness.EstimatorSpec(
        name,
        partial(_build, made, True),
        partial(_build, made, False) if regresses else None,
        description=description,
        handles=partial(_handles, algorithm, categories),
        vocabulary=harness.Vocabulary(
            names,
            ineffective=_ineffective,
            native_names=partial(made.keywords, _NATIVE_CATEGORIES, WORKERS),
            complete=_complete,
            is_shift_invariant=is_shift_invariant,
            **declarations,
        ),
        preload=_preload,
        search_space=search_space,
        inspect=_inspect,
        counterpart=counterpart,
        cuda={"device": "cuda"} if algorithm in ("XGBoost", "LightGBM", "CatBoost") else None,
    )


def _ineffective(settings: Mapping[str, Any]) -> dict[str, str]:
    reasons = {}
    if settings.get("tree_method") == "exact" and settings.get("max_bins") is not None:
        reasons["max_bins"] = "the exact method uses no bins"
    has_sampler = settings.get("row_sampler") or settings.get("data_sample_strategy") == "goss"
    if has_sampler and settings.get("subsample", 1) != 1:
        reasons["subsample"] = "its row sampler does all the sampling"
    if WORKERS in settings and settings.get("tree_learner", "serial") == "serial":
        reasons[WORKERS] = "only a tree_learner other than serial runs on a cluster"
    return reasons


def _complete(settings: Mapping[str, Any]) -> Mapping[str, Any]:
    return settings if settings.get("tree_learner", "serial") == "serial" else check_cluster(settings)


def _boosters() -> list[harness.EstimatorSpec]:
    no_penalties = dict.fromkeys(_NEWTON, harness.Fixed(0))
    return [
        _spec(
            "ref-xgboost",
            "XGBoost",
            "Our XGBoost: histogram, approximate or exact splits",
            {**_BOOSTING, **_NEWTON, "min_samples_leaf": harness.Fixed(1)},
            categories=True,
        ),
        _spec(
            "ref-lightgbm",
            "LightGBM",
            "Our LightGBM: leaf-wise trees, GOSS and feature bundling",
            {**_BOOSTING, **_NEWTON, "min_samples_leaf": "min_samples_leaf"},
            categories=True,
            matched={"min_data_per_group": 1},
        ),
        _spec(
            "ref-catboost",
            "CatBoost",
            "Our CatBoost: symmetric trees, ordered target statistics and ordered boosting",
            {
                **_BOOSTING,
                **no_penalties,
                "reg_lambda": "reg_lambda",
                "min_samples_leaf": harness.Fixed(1),
                "min_split_gain": harness.Fixed(0),
            },
            categories=True,
            matched={"random_strength": 0},
        ),
        _spec(
            "ref-gbdt",
            "GBDT",
            "Our GBDT: first-order trees with exact splits and line-searched leaves",
            {**_BOOSTING, **no_penalties, "min_samples_leaf": "min_samples_leaf"},
            matched={"max_bins": None},
        ),
    ]


def _trees_and_forests() -> list[harness.EstimatorSpec]:
    forest: dict[str, Any] = {"family": "forest", "matched": {"max_features": "sqrt"}}
    multiway: dict[str, Any] = {"family": None, "categories": True, "regresses": False}
    return [
        _spec("ref-cart", "CART", "Our CART: one binary tree", _TREE, family="tree"),
        _spec(
            "ref-id3",
            "ID3",
            "Our ID3: a branch for each value",
            same_names("max_depth", "max_bins", "n_jobs"),
            **multiway,
        ),
        _spec(
            "ref-c45",
            "C45",
            "Our C4.5: gain ratio, fractional rows and pruning",
            same_names("max_depth", "min_child_weight", "n_jobs"),
            **multiway,
        ),
        _spec("ref-rf", "RandomForest", "Our random forest, with exact or binned splits", _FOREST, **forest),
        _spec("ref-extra-trees", "ExtraTrees", "Our extremely randomised trees", _FOREST, **forest),
        _spec("ref-bagging", "Bagging", "Our bagged CART trees", _FOREST, family="forest"),
        _spec(
            "ref-adaboost",
            "AdaBoost",
            "Our AdaBoost: SAMME and AdaBoost.R2",
            _TREE | same_names("n_estimators", "learning_rate"),
            family="adaboost",
        ),
        _spec(
            "ref-tree-embedding",
            EMBEDDING,
            "Our totally random trees, before a linear model",
            _TREE | same_names("n_estimators"),
            family="embedding",
        ),
    ]


def _on_clusters() -> list[harness.EstimatorSpec]:
    learners = [("xgboost", "data"), ("lightgbm", "data"), ("lightgbm", "feature"), ("lightgbm", "voting")]
    return [
        harness.EstimatorSpec(
            f"ref-{library}-{learner}",
            description=f"ref-{library}, trained {learner}-parallel on a cluster of its own",
            base=f"ref-{library}",
            params={"tree_learner": learner},
            counterpart=f"{library}-dask",
        )
        for library, learner in learners
    ]


@harness.hookimpl
def harness_estimators() -> list[harness.EstimatorSpec]:
    return [*_boosters(), *_trees_and_forests(), *_on_clusters()]
