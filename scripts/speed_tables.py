"""Print the tables of docs/performance.md from a run of the suite `speed`.

python scripts/speed_tables.py results/published/speed
"""

import sys
from pathlib import Path

import pandas as pd

OURS = ["ref-xgboost", "ref-lightgbm", "ref-catboost"]
ORDINARY_TREES = ["xgboost", "lightgbm", "sklearn-hgb"]
OFFICIAL = [*ORDINARY_TREES, "catboost"]
FIT = "fit_seconds"
BATCH = "predict_batch_seconds"
ONE_ROW = "predict_one_seconds"
MEMORY = "peak_memory_mib"
_LEAST_MIB = 100  # Below this, a peak mostly reflects the allocator.

Row = dict[str, str]


def read(folder: Path) -> dict[str, pd.DataFrame]:
    """Return, for each dataset, a row of medians for each estimator."""
    trials = pd.read_csv(folder / "results.csv").query("status == 'ok'")
    trials["loss"] = trials["log_loss"].fillna(trials["rmse"])
    return {
        f"`{dataset}`": dataset_trials.groupby("estimator", sort=False)[[FIT, BATCH, ONE_ROW, MEMORY, "loss"]].median()
        for dataset, dataset_trials in trials.groupby("dataset", sort=False)
    }


def against_its_kind(name: str, costs: pd.DataFrame) -> pd.Series:
    """Divide the lowest costs of the official estimators with the same settings and tree shape by this one's."""
    kind, bracket, settings = name.removeprefix("ref-").partition("[")
    kinds = ORDINARY_TREES if kind in ORDINARY_TREES else [kind, f"sklearn-{kind}"]
    return costs.loc[costs.index.intersection([kind + bracket + settings for kind in kinds])].min() / costs.loc[name]


def times(ratio: float) -> str:
    return f"{ratio:.1f}×" if ratio < 10 else f"{ratio:.0f}×"


def fitting(costs: pd.DataFrame) -> Row:
    official = costs.loc[costs.index.intersection(OFFICIAL), FIT]
    row = {"Fastest official": f"{official.min():.3g} s, `{official.idxmin()}`"}
    for name in OURS:
        loss = costs.at[name, "loss"] / costs.at[name.removeprefix("ref-"), "loss"] - 1
        row[f"`{name}`"] = f"{times(official.min() / costs.at[name, FIT])}, {loss:+.1%}"
    return row | {"The last against `catboost`": times(against_its_kind(OURS[-1], costs)[FIT])}


def predicting(costs: pd.DataFrame) -> Row:
    return {f"`{name}`": ", ".join(map(times, against_its_kind(name, costs)[[BATCH, ONE_ROW]])) for name in OURS}


def memory(costs: pd.DataFrame) -> Row:
    leanest = costs.loc[costs.index.intersection(OFFICIAL), MEMORY].min()
    peaks = {f"`{name}`": f"{peak:,.0f}, {peak / leanest:.2f}" for name, peak in costs.loc[OURS, MEMORY].items()}
    return {"Leanest official": f"{leanest:,.0f}"} | peaks if leanest >= _LEAST_MIB else {}


def method(name: str, datasets: dict[str, pd.DataFrame]) -> Row:
    ratios = pd.DataFrame(
        {data: against_its_kind(name, costs) for data, costs in datasets.items() if name in costs.index}
    ).T
    titles = {"Fit": FIT, "Batch": BATCH, "One row": ONE_ROW}
    spans = {title: f"{times(ratios[cost].min())} to {times(ratios[cost].max())}" for title, cost in titles.items()}
    loss = f"{1 / ratios['loss'].max() - 1:+.1%} to {1 / ratios['loss'].min() - 1:+.1%}"
    return {"Ours": f"`{name}`", "Shapes": str(len(ratios)), **spans, "Loss": loss, "Worst fit": ratios[FIT].idxmin()}


def markdown(rows: list[Row]) -> str:
    lines = [list(rows[0]), ["---"] * len(rows[0]), *(list(row.values()) for row in rows)]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def tables(datasets: dict[str, pd.DataFrame]) -> list[str]:
    by_data = [
        [{"Data": data} | row for data, costs in datasets.items() if (row := cells(costs))]
        for cells in (fitting, predicting, memory)
    ]
    names = dict.fromkeys(name for costs in datasets.values() for name in costs.index)
    methods = [method(name, datasets) for name in names if name.startswith("ref-") and name not in OURS]
    return [markdown(rows) for rows in (*by_data, methods) if rows]


if __name__ == "__main__":
    print(*tables(read(Path(sys.argv[1]))), sep="\n")
