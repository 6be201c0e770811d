"""scikit-learn's two boosters."""

import contextlib
import io
from collections.abc import Iterator, Mapping
from typing import Any, Self

import harness

from .. import search_spaces
from ..adapter import Adapter, OnRound, Stopping, Validation, is_frame, same_names, weights_of
from .conventions import BY_POSITION, Algorithm, is_shift_invariant, preload_scikit_learn, scikit_learn_class
from .prediction import openmp_threads_for, predict_unchecked

_PATIENCE = "early_stopping_rounds"  # The adapters take this keyword themselves.
_MOST_BINS = 255


class _Booster(Adapter):
    def _predict(self, X: Any) -> Any:
        return predict_unchecked(self.model.predict_proba if self.classifies else self.model.predict, X)

    def staged_predict(self, X: Any) -> Any:
        return self.model.staged_predict(X)

    def staged_predict_proba(self, X: Any) -> Any:
        return self.model.staged_predict_proba(X)


class HistGradientBoosting(_Booster):
    """The class has no parameter for threads, and follows the OpenMP limit that every worker is started with."""

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        validation: Validation = None,
        on_round: OnRound = None,
        stopping: Stopping = None,
    ) -> Self:
        from sklearn import ensemble

        kind = ensemble.HistGradientBoostingClassifier if self.classifies else ensemble.HistGradientBoostingRegressor
        parameters = dict(self.parameters)
        patience = parameters.pop(_PATIENCE, None)
        held_out = {}
        if validation:
            parameters |= {"early_stopping": True, "n_iter_no_change": patience, "tol": 0}
            held_out = {"X_val": validation[0], "y_val": validation[1], "sample_weight_val": weights_of(validation)}
        if "scoring" in parameters:
            stopping = None
        if is_frame(X) and not isinstance(groups := parameters.get("interaction_cst"), str | None):
            parameters["interaction_cst"] = _with_categories_first(groups, X)
        self.model = kind(**parameters)
        with (
            _reporting_rounds(self.model, on_round) if on_round else contextlib.nullcontext(),
            _stopping_by(self.model, stopping) if stopping else contextlib.nullcontext(),
        ):
            self.model.fit(X, y, sample_weight, **held_out)
        if stopping:
            del self.model._predictors[stopping.best_rounds :]
        elif validation:
            # scikit-learn would keep the rounds after the best one. Its first score is from before any round.
            del self.model._predictors[self.model.validation_score_[1:].argmax() + 1 :]
        self.n_estimators_ = self.model.n_iter_
        return self

    def _predict(self, X: Any) -> Any:
        with openmp_threads_for(X):
            return super()._predict(X)

    def inspect(self) -> harness.Fitted:
        import numpy as np

        model = self.model
        trees = [tree.nodes for round_trees in model._predictors for tree in round_trees]
        splits = np.concatenate([nodes[nodes["is_leaf"] == 0] for nodes in trees])
        columns = np.arange(model.n_features_in_)
        if model.is_categorical_ is not None:  # The model puts the categorical columns first.
            columns = np.argsort(~model.is_categorical_, kind="stable")
        gains = np.bincount(columns[splits["feature_idx"]], splits["gain"], model.n_features_in_)
        parameters = model.get_params() | {"early_stopping": model.do_early_stopping_}
        refit = {"early_stopping": False, "max_iter": self.n_estimators_} if model.do_early_stopping_ else None
        return harness.Fitted(parameters, len(trees), len(trees) + len(splits), gains, refit_parameters=refit)


def _with_categories_first(groups: Any, X: Any) -> list[list[int]]:
    """scikit-learn moves the categorical columns to the front, and not the interaction constraints with them."""
    order = sorted(range(X.shape[1]), key=lambda at: X.dtypes.iloc[at] != "category")
    places = {at: place for place, at in enumerate(order)}
    return [[places.get(at, at) for at in group] for group in groups]


def _predictions(model: Any, scores: Any) -> Any:
    loss = model._loss
    return loss.predict_proba(scores) if hasattr(model, "classes_") else loss.link.inverse(scores[:, 0])


@contextlib.contextmanager
def _stopping_by(model: Any, stopping: harness.EarlyStopping) -> Iterator[None]:
    """A `scoring` function would make the model predict with all its trees, on training rows too, after every round."""
    record_losses = model._check_early_stopping_loss

    def is_done(**rows: Any) -> bool:
        record_losses(**rows)
        if not model._predictors:
            return False
        prediction = _predictions(model, rows["raw_predictions_val"])
        score = stopping.score(rows["y_val"], prediction, rows["sample_weight_val"])
        return stopping.is_done(score, -model.validation_score_[-1])

    model._check_early_stopping_loss = is_done
    yield
    del model._check_early_stopping_loss


@contextlib.contextmanager
def _reporting_rounds(model: Any, on_round: Any) -> Iterator[None]:
    """HistGradientBoosting has no callback, but a verbose fit calls a method after each round."""
    verbose = model.verbose
    model.verbose = 2
    model._print_iteration_stats = lambda _: on_round()
    with contextlib.redirect_stdout(io.StringIO()):
        yield
    model.verbose = verbose
    del model._print_iteration_stats


class GradientBoosting(_Booster):
    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        validation: Validation = None,
        on_round: OnRound = None,
        stopping: Stopping = None,
    ) -> Self:
        from sklearn import ensemble

        kind = ensemble.GradientBoostingClassifier if self.classifies else ensemble.GradientBoostingRegressor
        parameters = dict(self.parameters)
        patience = parameters.pop(_PATIENCE, None)
        watch = _Monitor(validation, stopping or harness.EarlyStopping(patience)) if validation else None

        def monitor(*state: Any) -> bool:
            is_done = bool(watch and watch(*state))
            if on_round:
                on_round()
            return is_done

        self.model = kind(**parameters).fit(X, y, sample_weight, monitor=monitor)
        if watch:
            self.model.estimators_ = self.model.estimators_[: watch.stopping.best_rounds]
        self.n_estimators_ = len(self.model.estimators_)
        return self

    def inspect(self) -> harness.Fitted:
        trees = self.model.estimators_.ravel()
        leaves = sum(tree.tree_.n_leaves for tree in trees)
        refit = {"n_iter_no_change": None, "n_estimators": self.n_estimators_} if self.model.n_iter_no_change else None
        return harness.Fitted(
            self.model.get_params(), len(trees), leaves, self.model.feature_importances_, refit_parameters=refit
        )


class _Monitor:
    """Early stopping on given rows. GradientBoosting would hold out other rows than the other boosters get."""

    def __init__(self, validation: tuple[Any, ...], stopping: harness.EarlyStopping) -> None:
        self._X = validation[0].astype("float32")
        self._y = validation[1].astype("float64")
        self._weights = weights_of(validation)
        self.stopping = stopping

    def __call__(self, this_round: int, model: Any, _: object) -> bool:
        if this_round == 0:
            self._scores = model._raw_predict_init(self._X)
        for output, tree in enumerate(model.estimators_[this_round]):
            self._scores[:, output] += model.learning_rate * tree.predict(self._X, check_input=False)
        score = loss = model._loss(self._y, self._scores, self._weights)
        if self.stopping.metric:
            score = self.stopping.score(self._y, _predictions(model, self._scores), self._weights)
        return self.stopping.is_done(score, loss)


def _histogram_handles(settings: Mapping[str, Any]) -> harness.Handles:
    """Each level needs a bin."""
    categories = settings.get("categorical_features", "from_dtype") is not None
    return harness.Handles(categories=categories, missing=True, max_categories=settings.get("max_bins", _MOST_BINS))


def _checked_for_histograms(settings: Mapping[str, Any]) -> Mapping[str, Any]:
    if not (isinstance(bins := settings.get("max_bins", _MOST_BINS), int) and 2 <= bins <= _MOST_BINS):
        raise harness.UsageError(f"sklearn-hgb can't honour max_bins={bins!r}: it takes from 2 to {_MOST_BINS}.")
    if not any(isinstance(settings.get(name), str | None) for name in ("categorical_features", "interaction_cst")):
        raise harness.UsageError(
            "sklearn-hgb can't honour interaction_cst beside a list of categorical_features, which it moves to other "
            "positions. Name those columns with --categorical instead."
        )
    return settings


def _overruled_by_patience(settings: Mapping[str, Any]) -> dict[str, str]:
    if not settings.get(_PATIENCE):
        return {}
    overruled = ("early_stopping", "n_iter_no_change", "validation_fraction")
    reason = f"{_PATIENCE} decides when it stops, unless that is None"
    return {name: reason for name in overruled if name in settings}


def _without_idle_leaf_limit(settings: Mapping[str, Any]) -> Mapping[str, Any]:
    """A limit that the depth makes idle would still switch GradientBoosting to its slower best-first builder."""
    depth = settings.get("max_depth")
    leaves = settings.get("max_leaf_nodes")
    idle = isinstance(depth, int) and isinstance(leaves, int) and leaves >= 2**depth
    return {**settings, "max_leaf_nodes": None} if idle else settings


@harness.hookimpl
def harness_estimators() -> list[harness.EstimatorSpec]:
    shared: dict[str, str | harness.Fixed] = {
        **same_names("learning_rate", "max_depth", "min_samples_leaf", _PATIENCE, "random_state"),
        "max_leaves": "max_leaf_nodes",
        "reg_alpha": harness.Fixed(0),
        "min_split_gain": harness.Fixed(0),
        "colsample": harness.Fixed(1),  # max_features samples at each node, not for each tree.
    }
    histogram = harness.Vocabulary(
        {
            **shared,
            "n_estimators": "max_iter",
            "max_bins": "max_bins",
            "reg_lambda": "l2_regularization",
            "min_child_weight": harness.Fixed(1e-3),
            "subsample": harness.Fixed(1),
        },
        native_names=Algorithm(scikit_learn_class, "HistGradientBoosting").keywords,
        ineffective=_overruled_by_patience,
        matched={"early_stopping": False},  # Early stopping turns itself on above 10,000 rows.
        complete=_checked_for_histograms,
        by_position=BY_POSITION,
        is_shift_invariant=is_shift_invariant,
    )
    exact = harness.Vocabulary(
        {
            **shared,
            **same_names("n_estimators", "subsample"),
            "max_bins": harness.Fixed(None),
            "reg_lambda": harness.Fixed(0),
            "min_child_weight": harness.Fixed(0),
            "n_jobs": harness.Fixed(1),
        },
        native_names=Algorithm(scikit_learn_class, "GradientBoosting").keywords,
        ineffective=_overruled_by_patience,
        complete=_without_idle_leaf_limit,
        is_shift_invariant=is_shift_invariant,
    )
    return [
        HistGradientBoosting.spec(
            "sklearn-hgb",
            description="scikit-learn's HistGradientBoosting",
            handles=_histogram_handles,
            vocabulary=histogram,
            preload=preload_scikit_learn,
            search_space=search_spaces.HISTOGRAM_BOOSTING,
        ),
        GradientBoosting.spec(
            "sklearn-gbdt",
            description="scikit-learn's GradientBoosting: exact splits, one thread",
            handles=harness.Handles(sparse=True),
            vocabulary=exact,
            preload=preload_scikit_learn,
            search_space=search_spaces.GBDT,
        ),
    ]
