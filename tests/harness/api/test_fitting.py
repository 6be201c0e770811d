import html
import pickle
import re
import shlex

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from sklearn.metrics import log_loss

import harness
from harness.reports.sections.refit_code import refit_code

pytestmark = pytest.mark.in_process

HEADER = "id;price;sold on;city;kind\n"


def lines(rows):
    """Decimal commas, day-first dates and gaps, and a target that needs all three columns."""
    for row in rows:
        price, day, city = 900 + row * 37 % 400, 1 + row % 28, ["Köln", "Bonn", "", "Ulm"][row % 7 % 4]
        kind = "dear" if (price > 1100) + (day > 6) + (city == "Bonn") >= 2 else "cheap"
        yield f"{row};{f'{price:,}'.replace(',', '.')}{',5' * (row % 2)};{day:02}/03/2024;{city};{kind}\n"


@pytest.fixture
def shop(write):
    write("test.csv", HEADER + "".join(lines(range(300, 400))))
    return write("shop.csv", HEADER + "".join(lines(range(300)))).name


@pytest.mark.parametrize("name", ["lightgbm", "sklearn-gbdt"])
def test_the_reports_code_refits_the_model_that_was_measured(run, shop, name):
    outcome = run(data=shop, target="kind", test="test.csv", estimators=name, folds=None, mode="matched")
    code = refit_code(outcome.plan.datasets[0], outcome.by_dataset[0].estimators[0])
    exec(code, scope := {})
    model, measured = pickle.loads(pickle.dumps(scope["model"])), outcome.predictions(name)
    np.testing.assert_allclose(model.predict_proba("test.csv"), measured[["p(cheap)", "p(dear)"]])
    assert list(model.predict("test.csv")) == list(measured["prediction"])
    assert (measured["prediction"] == measured["truth"]).mean() > 0.95


@pytest.mark.parametrize(
    "name",
    [
        "xgboost[early_stopping_rounds=3,max_depth=2]",
        "sklearn-hgb[early_stopping=True,n_iter_no_change=3,learning_rate=0.3]",
        "catboost[early_stopping_rounds=3,n_estimators=50,max_depth=2]",
    ],
)
def test_a_model_that_stops_early_is_fitted_again_on_all_the_rows(name):
    """Only the newest rows, which early stopping holds out, show what the second column does."""
    random = np.random.default_rng(0)
    X = np.column_stack([random.normal(size=400), np.arange(400) >= 370])
    y = X @ [3, 5] + random.normal(size=400)
    model = harness.fit(name, harness.Dataset(X, y, times=np.arange(400)), mode="defaults", threads=1)
    assert model.estimator.n_estimators_ < 50
    assert np.diff(model.predict([[0, 0], [0, 1]])) > 2
    in_effect = model.estimator.inspect().parameters
    assert not in_effect.get("early_stopping")
    assert in_effect["learning_rate"] < 0.31  # for so few rounds, CatBoost would choose 0.5


@pytest.mark.parametrize(
    "loss", ["sklearn-hgb[loss=gamma", "xgboost[objective=reg:gamma", "lightgbm[objective=poisson"]
)
def test_a_target_under_a_log_link_keeps_its_zero(loss):
    X = np.random.default_rng(0).normal(size=(200, 1))
    y = 290 + X[:, 0] / 2
    model = harness.fit(f"{loss},n_estimators=20,learning_rate=0.5]", harness.Dataset(X, y), mode="matched", threads=1)
    assert np.std(model.predict(X) - y) < y.std() / 2


def test_a_fit_says_that_it_learned_nothing(capsys):
    harness.fit("sklearn-cart[min_samples_leaf=100]", "iris")
    assert "sklearn-cart[min_samples_leaf=100] learned nothing" in capsys.readouterr().err


def test_one_new_row_is_read_as_the_training_rows_were(shop):
    """Alone, 1.200 would be a little over one, and 08/03 a day in August."""
    model = harness.fit("sklearn-cart", shop, target="kind")
    written = pd.DataFrame(
        {"CITY": ["ulm", "BONN", "Oslo"], "sold on": ["08/03/2024"] * 3, "price": ["1.200", "950", "950"]}
    )
    typed = pd.DataFrame(
        {"price": [1200, 950, 950], "sold on": pd.Timestamp("2024-03-08"), "city": ["Ulm", "Bonn", None]}
    )
    assert list(model.predict(written)) == list(model.predict(typed)) == ["dear", "dear", "cheap"]
    for rows, message in (
        (typed.drop(columns="city"), "no column 'city'"),
        (typed.assign(price="high"), "held numbers"),
        (np.ones((1, 4)), "named"),
    ):
        with pytest.raises(harness.UsageError, match=message):
            model.predict(rows)


def test_what_a_new_file_proves_about_its_numbers_overrules_the_training_files_habit(write):
    rows = [(1000 + 37 * row, row % 7 + 0.25) for row in range(40)]
    write("points.csv", "size,share,y\n" + "".join(f"{size},{share},{size > 1500}\n" for size, share in rows))
    model = harness.fit("sklearn-cart", "points.csv", target="y", keep="size")
    new = write("commas.csv", "size;share\n1.100;0,25\n2.300;3,25\n")
    with pytest.raises(harness.UsageError, match="may mean"):
        model.predict(new)
    assert list(model.predict(new, decimal="comma")) == [False, True]


def test_a_new_file_may_have_gaps_in_a_row_but_no_gaps_between_rows(shop, write):
    model, row = harness.fit("lightgbm[n_estimators=3]", shop, target="kind"), "1;NA;;Ulm;\n"
    assert len(model.predict(write("one.csv", HEADER + row + ";;;;\n"))) == 1
    for text, message in ((row + ";;;;\n" + row, "line 3 is no row"), ("", "no rows")):
        with pytest.raises(harness.UsageError, match=message):
            model.predict(write("odd.csv", HEADER + text))


@pytest.mark.parametrize("form", [np.array, scipy.sparse.csr_array])
def test_a_matrix_is_predicted_in_the_targets_units_and_left_as_it_was(form):
    X = np.column_stack([1.7e9 + np.arange(60) % 3, np.r_[np.nan, np.ones(59)]])
    X[:, 0] -= 1.7e9 * (form is not np.array)
    y, given = 1e9 + np.arange(60) % 3, form(X)
    model = harness.fit("sklearn-gbdt", harness.Dataset(given, y, "regression"), mode="matched")
    np.testing.assert_allclose(model.predict(given), y, rtol=0, atol=0.01)
    np.testing.assert_array_equal(scipy.sparse.csr_array(given).toarray(), X)


def test_a_tuned_fit_searches_first():
    model = harness.fit("sklearn-cart[max_depth=[1,3]]", "iris", mode="tuned", metric="accuracy")
    assert model.parameters["max_depth"] == model.estimator.get_depth() == 3


def test_saved_predictions_give_the_scores_and_name_the_sources_rows(run):
    frame = pd.DataFrame({"x": np.arange(60) % 7, "y": np.where(np.arange(60) % 10, np.arange(60) % 3, np.nan)})
    outcome = run(data=frame, target="y", estimators="sklearn-cart[max_depth=1]", folds=3, repeats=2)
    saved = outcome.predictions("sklearn-cart[max_depth=1]")
    assert sorted(saved["row"]) == sorted([*frame.dropna().index] * 2)
    assert list(saved["truth"].astype(float)) == list(frame["y"][saved["row"]])
    again = [log_loss(split["truth"], split.filter(like="p(")) for _, split in saved.groupby(["repeat", "fold"])]
    np.testing.assert_allclose(again, outcome.results["log_loss"])


def test_the_command_in_the_report_repeats_the_run(run, command, shop):
    first = run(data=shop, target="kind", drop=["sold on"], estimators="sklearn-cart[max_depth=2]", seed=3)
    [shown] = re.findall(r"<code>python -m harness (.*?)</code>", (first.folder / "report.html").read_text("utf-8"))
    assert command(*shlex.split(html.unescape(shown)), "--out", "again").returncode == 0
    assert harness.Results.read("again").plan.trials == first.plan.trials
