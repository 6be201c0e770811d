import numpy as np
import pytest

from harness.data.loading.schema import Schema
from harness.data.options import DataOptions

X = np.array([[1, 2, 3], [4, 5, 6], [7, 8, 9], [2, 2, 5]])
QUERIES = "1 qid:7 1:1\n# a remark\n0 qid:7 1:2\n1 qid:3 1:3 # qid:9\n0 qid:3 1:4\n"


def libsvm(matrix, first, with_zeros=False):
    rows = (
        [f"{position}:{value}" for position, value in enumerate(row, first) if value or with_zeros] for row in matrix
    )
    return "".join(" ".join([str(place % 2), *row]) + "\n" for place, row in enumerate(rows))


def test_it_stays_sparse_and_its_test_file_may_be_narrower(load, write):
    write("more.txt", "1 1:5\n-1 2:1\n")
    table = load("+1 1:0.5 3:2\n-1 2:1 # a remark\n-1\n", name="odd.train", target=None, test="more.txt")
    assert table.numbers.toarray().tolist() == [[0.5, 0, 2], [0, 1, 0], [0, 0, 0], [5, 0, 0], [0, 1, 0]]
    assert (list(table.task.classes), list(table.given_tests[0][0])) == (["-1", "1"], [False] * 3 + [True] * 2)


@pytest.mark.parametrize("first", [0, 1])
def test_a_column_has_the_number_that_the_file_gives_it(load, first):
    table = load(libsvm(X, first).encode("utf-8-sig"), drop=f"column {first + 1}")
    assert table.columns == [f"column {first + position}" for position in range(3)]
    assert table.numbers.toarray().tolist() == (X * [1, 0, 1]).tolist()


@pytest.mark.parametrize("first", [0, 1])
@pytest.mark.parametrize("other_first", [0, 1])
def test_other_files_may_count_from_another_number(load, write, first, other_first):
    write("other.svm", libsvm(X + 10, other_first))
    table = load(libsvm(X, first), test="other.svm")
    new_rows, _ = Schema.of(load(libsvm(X, first))).read("other.svm", DataOptions())
    assert table.numbers[4:].toarray().tolist() == new_rows.toarray().tolist() == (X + 10).tolist()


def test_a_rare_feature_0_shifts_nothing(load, write):
    write("with.svm", "0 0:1 1:5 2:5\n1 1:6 2:6\n")
    write("without.svm", "0 1:7 2:7\n1 1:8 2:8\n")
    assert load("with.svm", test="without.svm").numbers[2:].toarray().tolist() == [[0, 7, 7], [0, 8, 8]]
    assert load("without.svm", test="with.svm").numbers[2:].toarray().tolist() == [[5, 5], [6, 6]]


def test_written_and_omitted_zeros_are_one_thing(load, write):
    sparse = X * (X % 2)
    omitted, written = (load(libsvm(sparse, 1, with_zeros)) for with_zeros in (False, True))
    new_rows, _ = Schema.of(omitted).read(write("new.svm", libsvm(sparse, 1, with_zeros=True)), DataOptions())
    assert written.content_hash == omitted.content_hash
    assert list(new_rows.data) == list(sparse[sparse > 0])


@pytest.mark.parametrize("options", [{}, {"group": "qid"}])
def test_qid_gives_the_groups(load, options):
    assert list(load(QUERIES, **options).groups) == [1, 1, 0, 0]


def test_shuffle_ignores_qid(load):
    assert load(QUERIES, shuffle=True).groups is None


def test_a_test_file_needs_no_qid(load, write):
    write("test.svm", "1 1:5\n0 1:6\n")
    assert list(load(QUERIES, test="test.svm").groups) == [1, 1, 0, 0, 2, 3]
