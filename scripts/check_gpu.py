"""Check the GPU path against the CPU's on a real GPU, and time it. Exits with 1 on a mismatch, 2 without a GPU."""

import argparse
import importlib
import json
import sys
import time
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import xgboost
from sklearn.base import clone

import reference_impls
from reference_impls.backends.cuda import backend

CHECKED_ROWS = 200_000
TOLERANCE = 1e-5


def make_table(rows: int, features: int) -> tuple[Any, Any]:
    random = np.random.default_rng(0)
    X = random.standard_normal((rows, features), np.float32)
    y = X[:, :8].sum(axis=1) / 2 + X[:, 0] * X[:, 1] + np.sin(2 * X[:, 2]) + random.standard_normal(rows)
    X[::10, 3] = np.nan
    return X, y


def check(rows: int, features: int, settings: dict[str, Any]) -> bool:
    """Three trees: float32 gradients differ in their last bit between devices, and in time that tips a near tie."""
    X, y = make_table(rows, features)
    weights = 1.0 + np.arange(rows) % 3
    is_sound = True
    for family in ("XGBoost", "LightGBM", "CatBoost"):
        for task, target in {"regression": y, "binary": y > 0, "multiclass": np.digitize(y, [-1, 1])}.items():
            model = getattr(reference_impls, family + ("Regressor" if task == "regression" else "Classifier"))()
            model.set_params(**settings | {"n_estimators": min(settings["n_estimators"], 3)})
            fits = (
                clone(model).set_params(device=device).fit(X, target, weights) for device in ("cpu", "cuda", "cuda")
            )
            on_cpu, on_gpu, again = (getattr(fitted, "predict_proba", fitted.predict)(X) for fitted in fits)
            gap = np.abs(on_gpu - on_cpu).max()
            repeats = np.array_equal(on_gpu, again)
            print(f"{family:<9}{task:<11} differs from the CPU by {gap:.1e}, repeats {'exactly' if repeats else 'NOT'}")
            is_sound &= bool(gap <= TOLERANCE and repeats)
    return is_sound


def best_seconds(function: Callable[[], object]) -> float:
    from reference_impls.backends.cuda.kernels.compiler import cuda

    def once() -> float:
        start = time.perf_counter()
        function()
        cuda.synchronize()
        return time.perf_counter() - start

    return min(once() for _ in range(3))


def floor_seconds(rows: int, features: int, trees: int, depth: int) -> float:
    """For histograms alone: each row's bins, gradients and number, at the root and for half the rows of each level."""
    from reference_impls.backends.cuda.arrays import empty

    source = empty(rows * 16, np.float64)
    target = empty(rows * 16, np.float64)
    bytes_a_second = 2 * source.nbytes / best_seconds(lambda: target.copy_to_device(source))
    return float(trees * rows * (features + 16 + 4) * (1 + (depth - 1) / 2) / bytes_a_second)


def as_xgboost_advises(X: Any) -> Any:
    """XGBoost would prepare a host array on the CPU, so it gets a CuPy array."""
    from reference_impls.backends.cuda.kernels.compiler import IS_SIMULATED

    return X if IS_SIMULATED else importlib.import_module("cupy").asarray(X)


def measure(rows: int, features: int, settings: dict[str, Any]) -> None:
    X, y = make_table(rows, features)
    shared = {name: value for name, value in settings.items() if name != "max_bins"}
    official = xgboost.XGBClassifier(device="cuda", max_bin=settings["max_bins"], **shared)
    models: dict[str, Any] = {
        "ref-xgboost, cuda": reference_impls.XGBoostClassifier(device="cuda", **settings),
        "ref-catboost, cuda": reference_impls.CatBoostClassifier(device="cuda", **settings),
        "ref-xgboost, cpu": reference_impls.XGBoostClassifier(**settings),
    }
    with warnings.catch_warnings(action="ignore"):
        seconds = {name: best_seconds(partial(model.fit, X, y > 0)) for name, model in models.items()}
        seconds["xgboost, cuda"] = best_seconds(lambda: official.fit(as_xgboost_advises(X), y > 0))
    if json.loads(official.get_booster().save_config())["learner"]["generic_param"]["device"] == "cpu":
        print("XGBoost could not use this GPU.")
        del seconds["xgboost, cuda"]
    seconds["memory-bandwidth floor"] = floor_seconds(rows, features, settings["n_estimators"], settings["max_depth"])
    print(f"Fits of {rows:,} × {features} with the transfer, best of three: {settings}")
    for name, elapsed in seconds.items():
        print(f"{name:<24}{elapsed:9.3f} s {elapsed / seconds['ref-xgboost, cuda']:7.2f}× ours")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {"rows": 10_000_000, "features": 28, "trees": 100, "depth": 8, "bins": 255}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    given = parser.parse_args()
    if not backend.has_gpu():
        print("This needs an NVIDIA GPU, and the extra [cuda].", file=sys.stderr)
        return 2
    from reference_impls.backends.cuda.kernels.compiler import IS_SIMULATED

    if IS_SIMULATED:
        print("This is Numba's simulator, so the times say nothing.")
    settings = {"n_estimators": given.trees, "max_depth": given.depth, "max_bins": given.bins, "learning_rate": 0.1}
    is_sound = check(min(given.rows, CHECKED_ROWS), given.features, settings)
    measure(given.rows, given.features, settings)
    return 0 if is_sound else 1


if __name__ == "__main__":
    sys.exit(main())
