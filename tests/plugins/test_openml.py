"""The real client against a local server that gives OpenML's replies."""

import hashlib
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import openml
import pandas as pd
import pytest

import harness
from harness_plugins.datasets import openml as plugin
from harness_plugins.datasets import openml_patches

ROW = np.arange(60)
TABLE = pd.DataFrame(
    {
        "serial": ROW,
        "size": np.where(ROW % 9 == 0, np.nan, ROW % 7),
        "shop": pd.Categorical((ROW % 4).astype(str)),
        "class": pd.Categorical(np.where(ROW % 3 == 0, "1", "2")),
    }
)
ATTRIBUTES = {"serial": "numeric", "size": "numeric", "shop": "{0,1,2,3}", "class": "{1,2}"}
ARFF = "@relation shops\n" + "".join(f"@attribute {name} {kind}\n" for name, kind in ATTRIBUTES.items())
ARFF += "@data\n" + TABLE.to_csv(index=False, header=False, na_rep="?")
SPARSE = "@relation words\n@attribute a integer\n@attribute b numeric\n@attribute class {c,b,a}\n@data\n"
SPARSE += "{0 1.5,2 b}\n{1 2,2 a}\n{}\n" * 10
# Two repeats of two folds, uneven so that no other splitter could give them.
TESTED = {(0, 0): ROW < 13, (0, 1): ROW >= 13, (1, 0): ROW % 5 == 0, (1, 1): ROW % 5 > 0}
SPLITS = "@relation splits\n@attribute type {TRAIN,TEST}\n"
SPLITS += "".join(f"@attribute {name} numeric\n" for name in ("rowid", "repeat", "fold")) + "@data\n"
SPLITS += "".join(
    f"{'TEST' if is_test[row] else 'TRAIN'},{row},{repeat},{fold}\n"
    for (repeat, fold), is_test in TESTED.items()
    for row in ROW
)
# As in a forecast, the last rows are on neither side.
EARLY_SPLITS = SPLITS.partition("@data")[0] + "@data\n"
EARLY_SPLITS += "".join(f"{'TRAIN' if row < 20 else 'TEST'},{row},0,0\n" for row in range(30))


def xml(root, body="", **fields):
    body += "".join(f"<oml:{name}>{value}</oml:{name}>" for name, value in fields.items())
    return f'<oml:{root} xmlns:oml="http://openml.org/openml">{body}</oml:{root}>'


def replies(site):
    def description(number, **more):
        fields = {"name": "shops", "version": 1, "format": "ARFF", "licence": "Public", "url": f"{site}/shops.arff"}
        fields |= {"default_target_attribute": "class", "row_id_attribute": "serial"}
        fields |= {"md5_checksum": hashlib.md5(ARFF.encode()).hexdigest()}
        return xml("data_set_description", id=number, **fields | more)

    features = "".join(
        xml(
            "feature",
            "".join(f"<oml:nominal_value>{value}</oml:nominal_value>" for value in re.findall(r"\d", kind)),
            index=index,
            name=name,
            data_type="nominal" if "{" in kind else kind,
        )
        for index, (name, kind) in enumerate(ATTRIBUTES.items())
    )
    counts = "".join(f'<oml:parameter name="number_{name}">2</oml:parameter>' for name in ("repeats", "folds"))

    def task(number, target="class", splits="splits"):
        procedure = xml(
            "estimation_procedure", counts, id=1, type="crossvalidation", data_splits_url=f"{site}/{splits}"
        )
        inputs = f'<oml:input name="source_data">{xml("data_set", data_set_id=1, target_feature=target)}</oml:input>'
        inputs += f'<oml:input name="estimation_procedure">{procedure}</oml:input>'
        return xml("task", inputs, task_id=number, task_type_id=1, task_type="Supervised Classification")

    members = xml("data", data_id=1) + xml("tasks", task_id=7)
    about = {"name": "Shops", "description": "", "status": "active", "creation_date": "2020-01-01", "creator": 1}
    api = {
        "data/1": description(1),
        "data/2": description(2, url=f"{site}/gone", parquet_url=f"{site}/datasets/2.pq"),
        "data/3": description(3, md5_checksum="0" * 32),
        "data/9": description(
            9, format="Sparse_ARFF", url=f"{site}/words.arff", md5_checksum=hashlib.md5(SPARSE.encode()).hexdigest()
        ),
        "data/features/1": xml("data_features", features),
        "data/10": description(10, default_target_attribute="shop", ignore_attribute="shop"),
        "data/11": description(11, default_target_attribute="shop,class"),
        "data/12": "<!DOCTYPE html><html><body>Please log in</body></html>",
        "task/7": task(7),
        "task/13": task(13, splits="early-splits"),
        "task/14": task(14, target="profit"),
        **{
            f"study/{n}": xml("study", members, id=n, main_entity_type="task", **about)
            for n in (457, 334, 335, 336, 337)
        },
    }
    errors = {"data/4": (111, "Unknown dataset"), "data/5": (112, "No access granted"), "task/8": (151, "Unknown task")}
    return {
        **{f"/api/v1/xml/{path}": (200, body) for path, body in api.items()},
        **{
            f"/api/v1/xml/{path}": (412, xml("error", code=code, message=text)) for path, (code, text) in errors.items()
        },
        "/api/v1/xml/data/6": (503, "<html><body>Service Unavailable<hr></body></html>"),
        "/api/v1/xml/data/15": (502, "<html><body>Bad Gateway</body></html>"),
        "/early-splits": (200, EARLY_SPLITS),
        "/shops.arff": (200, ARFF),
        "/words.arff": (200, SPARSE),
        "/splits": (200, SPLITS),
        "/datasets?location=": (200, '<LocationConstraint xmlns="http://s3.amazonaws.com/doc/2006-03-01/"/>'),
        "/datasets/2.pq": (200, TABLE.to_parquet()),
    }


class Replying(BaseHTTPRequestHandler):
    def do_HEAD(self):
        status, body = self.server.replies.get(self.path, (404, ""))
        body = body.encode() if isinstance(body, str) else body
        self.send_response(status)
        for name, value in {
            "Content-Length": len(body),
            "ETag": '"0"',
            "Last-Modified": self.date_time_string(),
        }.items():
            self.send_header(name, value)
        self.end_headers()
        return body

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def log_message(self, *_):
        pass


@pytest.fixture
def server(workdir, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Replying) as server:
        site = f"http://127.0.0.1:{server.server_port}"
        server.replies = replies(site)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setattr(openml.config, "server", f"{site}/api/v1/xml")
        monkeypatch.setattr(openml.config, "_root_cache_directory", workdir / "cache")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield server
        server.shutdown()


def test_arff_and_parquet_give_one_table_without_the_row_id(server, run, capsys):
    from_arff, from_parquet = run(data=["openml:1", "openml:2"]).plan.datasets
    assert (from_arff.name, from_arff.class_counts) == ("shops (openml:1)", {"1": 20, "2": 40})
    assert {column.name: column.is_categorical for column in from_arff.columns} == {"size": False, "shop": True}
    assert from_parquet.content_hash == from_arff.content_hash
    assert "Downloading dataset 1 from OpenML" in capsys.readouterr().err


def test_a_download_needs_no_writable_cache(server, run, write):
    write("cache", "A file here keeps even root from making the folder.")
    assert run(data="openml-task:7", folds=None).ok


def test_a_sparse_dataset_keeps_its_classes_its_fractions_and_its_empty_rows(server):
    words = plugin.dataset(9)
    assert words.X.toarray().tolist() == [[1.5, 0], [0, 2], [0, 0]] * 10
    assert list(words.y) == ["b", "a", "c"] * 10


@pytest.mark.parametrize("number", [10, 11], ids=["marked as to be ignored", "the first of two"])
def test_the_target_is_the_one_that_openml_names(server, number):
    shops = plugin.dataset(number)
    assert (shops.y.name, list(shops.X)) == ("shop", ["size", "class"])


def test_a_task_trains_only_on_the_rows_that_it_lists(server, run):
    results = run(data="openml-task:13", folds=None, in_process=True).results
    assert results[["n_train", "n_test"]].to_numpy().tolist() == [[20, 10]]


def test_a_server_that_falls_silent_is_given_up(server, monkeypatch):
    released = threading.Event()
    monkeypatch.setattr(Replying, "do_GET", lambda _: released.wait(10))
    monkeypatch.setattr(openml_patches, "SILENCE_SECONDS", 0.05)
    with pytest.raises(harness.UsageError, match=r"Can't reach OpenML.*ReadTimeout"):
        plugin.dataset(1)
    released.set()


def test_a_task_brings_its_own_splits(server, run):
    results = run(data="openml-task:7", folds=None, repeats=2).results
    assert list(results["n_test"]) == [is_test.sum() for is_test in TESTED.values()]


@pytest.mark.parametrize("suite", ["tabarena", "grinsztajn"])
def test_a_suite_runs_again_from_the_cache_alone(server, run, suite, capsys):
    first = run(suite=suite, data=None, folds=None)
    server.shutdown()
    server.server_close()
    capsys.readouterr()
    assert run(suite=suite, data=None, folds=None).results.equals(first.results)
    assert (set(first.results["dataset"]), capsys.readouterr().err) == ({"shops (openml-task:7)"}, "")
    with pytest.raises(harness.UsageError, match="Can't reach OpenML"):
        run(suite="gbdt-papers", data=None)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("openml:3", "Checksum"),
        ("openml:4", "OpenML says: Unknown dataset"),
        ("openml:5", "OpenML says: No access granted"),
        ("openml:6", "Unexpected server error"),
        ("openml:12", r"gave a web page \(status 200\)"),
        ("openml:15", r"gave a web page \(status 502\)"),
        ("openml-task:14", "names the target 'profit', but the data has no such column"),
        ("openml-task:8", "OpenML says: Unknown task"),
        ("openml:adult", "named by its number"),
    ],
)
def test_errors_are_passed_on(server, run, data, message):
    with pytest.raises(harness.UsageError, match=message):
        run(data=data)
