import pytest

from harness.analysis.scaling import exponent, scalings_of

pytestmark = pytest.mark.in_process


@pytest.mark.alone
def test_a_sweep_varies_one_thing_at_a_time_on_the_same_test_rows(run, plugin):
    body = "assert os.environ['OMP_NUM_THREADS'] == str(self.n_jobs); time.sleep(len(X) / 4000)"
    file = plugin(Waits=f"{body}\n")
    file.write_text(
        file.read_text().replace(
            "class Waits(Even):", "class Waits(Even):\n    def __init__(self, n_jobs): self.n_jobs = n_jobs"
        )
    )
    sweep = ["rows=100,400,9999", "features=2", "threads=1"]
    results = run(data="dense[rows=1000,features=6]", estimators="Waits", plugins=file, sweep=sweep, folds=1, threads=2)
    assert results.ok
    sizes = results.results[["n_train", "n_features", "threads", "n_test"]].to_numpy().tolist()
    assert sizes == [[800, 6, 2, 200], [100, 6, 2, 200], [400, 6, 2, 200], [800, 2, 2, 200], [800, 6, 1, 200]]
    assert "leaves out 9,999 training rows" in results.plan.datasets[0].notes[0]
    assert results.overall.empty

    by_rows, by_features, by_threads = scalings_of(results.by_dataset)
    assert [list(scaling.points) for scaling in (by_rows, by_features, by_threads)] == [
        [100, 400, 800],
        [2, 6],
        [1, 2],
    ]
    timed = {rows: point.estimators[0] for rows, point in by_rows.points.items()}
    assert exponent(timed) == pytest.approx(1, abs=0.15)


def test_a_grid_of_generated_sizes_is_a_sweep_too(run):
    [scaling] = scalings_of(run(data="dense[rows=[100,200],features=3]", folds=1).by_dataset)
    assert (scaling.name, scaling.axis, list(scaling.points)) == (
        "dense[features=3]",
        "rows",
        [80, 160],
    )


def test_fewer_features_keep_their_kinds(run):
    results = run(data="telco-churn", estimators="lightgbm[n_estimators=2]", sweep="features", folds=1)
    assert results.ok
    assert list(results.results["n_features"]) == [19, 1, 2, 4, 9]
