"""One table, saved in the ways that people save tables, must always load alike."""

import bz2
import csv
import gzip
import io
import lzma
import pickle
import tarfile
import unicodedata
import zipfile
from compression import zstd

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from harness import UsageError
from harness.data import limits

ROWS = 40
_random = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {
        "city": _random.choice(["Köln", "Zürich, Nord", "São Paulo", None], ROWS),
        "garage": _random.choice(["None", "NA", "Attached"], ROWS),
        "price": np.round(_random.normal(0, 2000, ROWS), 2),
        "score": np.where(np.arange(ROWS) % 7 == 3, np.nan, np.round(_random.random(ROWS), 4)),
        "since": pd.Timestamp("2023-01-01") + pd.to_timedelta(_random.integers(0, 400, ROWS), "D"),
        "y": _random.choice(["No", "Yes"], ROWS),
    }
)
CLEAN = FRAME.to_csv(index=False)
HEADER, *LINES = CLEAN.splitlines(keepends=True)


def saved(prices=None, **options):
    frame = FRAME.assign(price=FRAME["price"].map(prices)) if prices else FRAME
    return frame.to_csv(index=False, **options)


def zipped(**members):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return content.getvalue()


def tarred(text):
    with tarfile.open(fileobj=(content := io.BytesIO()), mode="w:gz") as archive:
        member = tarfile.TarInfo("table.csv")
        member.size = len(text.encode())
        archive.addfile(member, io.BytesIO(text.encode()))
    return content.getvalue()


def written(write, **options):
    write(content := io.BytesIO(), **options)
    return content.getvalue()


def workbook(**options):
    with pd.ExcelWriter(content := io.BytesIO()) as book:
        pd.DataFrame({"About": ["An export"]}).to_excel(book, sheet_name="Cover", index=False)
        FRAME.to_excel(book, sheet_name="Rows", index=False, **options)
        if options:
            book.sheets["Rows"]["A1"] = "Customers, by city"
    return content.getvalue()


def arff():
    kinds = ["string", "{None,NA,Attached}", "numeric", "real", 'date "yyyy-MM-dd"', "{Yes,No}"]
    attributes = "".join(f"@attribute {name} {kind}\n" for name, kind in zip(FRAME, kinds, strict=True))
    quoted = FRAME.assign(city=FRAME["city"].map("'{}'".format, na_action="ignore"))
    rows = quoted.to_csv(index=False, header=False, na_rep="?", sep="|").replace("|", ",")
    return f"% A comment\n@RELATION customers\n{attributes}@data\n{rows}"


def swap_marks(text):
    return text.translate(str.maketrans(",.", ".,"))


FORMS = {
    "semicolons": saved(sep=";"),
    "tabs": saved(sep="\t"),
    "bars": saved(sep="|"),
    "spaces": saved(sep=" ", na_rep="?"),
    "quoted": saved(quoting=csv.QUOTE_ALL),
    "single quotes": saved(quotechar="'"),
    "backslashes for quotes": saved(quoting=csv.QUOTE_NONE, escapechar="\\"),
    "colons": saved(sep=":"),
    "space after the separator": saved(sep="|", quoting=csv.QUOTE_NONNUMERIC).replace("|", ", "),
    "stray spaces": saved(sep=";").replace(";", " ; "),
    "decimal commas": saved(sep=";", decimal=","),
    "quoted decimal commas": saved(decimal=","),
    "thousands commas": saved("{:,}".format),
    "thousands points": saved(lambda price: swap_marks(f"{price:,}"), sep=";", decimal=","),
    "thousands spaces": saved(lambda price: f"{price:,}".replace(",", "\u202f")),
    "dollars": saved(lambda price: f"{'-' * (price < 0)}${abs(price):,.2f} "),
    "euros": saved(lambda price: swap_marks(f"{price:.2f} €"), sep=";", decimal=","),
    "brackets": saved(lambda price: f"({-price})" if price < 0 else price),
    "typographic minus": saved(lambda price: str(price).replace("-", "−")),
    "units": saved("{} kg".format),
    "question marks": saved(na_rep="?"),
    "NULL": saved(na_rep="NULL"),
    "padded with NULs": CLEAN.replace("Attached", "Attached\0", 1),
    "blanks": saved(na_rep=" "),
    "day first": saved(date_format="%d/%m/%Y"),
    "month first": saved(date_format="%m/%d/%y"),
    "dotted dates": saved(date_format="%d.%m.%Y"),
    "month names": saved(date_format="%d %b %Y"),
    "midnights": saved(date_format="%Y-%m-%dT%H:%M:%SZ"),
    "Chinese dates": saved(date_format="%Y年%m月%d日"),
    "Windows line ends": CLEAN.replace("\n", "\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r").encode(),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": saved(sep="\t").encode("utf-16"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "decomposed accents": HEADER + unicodedata.normalize("NFD", "".join(LINES[:20])) + "".join(LINES[20:]),
    "title": "Customers 2024,,,,,\n,,,,,\n" + CLEAN,
    "export details": "# Exported: today\nBy,me\n\n" + CLEAN,
    "hint for Excel": "sep=;\n" + saved(sep=";"),
    "two header rows": "X1,X2,X3,X4,X5,Y2\n" + CLEAN,
    "units row": HEADER + ",,EUR,points,,\n" + "".join(LINES),
    "a survey's questions": HEADER
    + "Where?,Which?,How much?,How well?,When?,Buy?\n"
    + "q1,q2,q3,q4,q5,q6\n"
    + "".join(LINES),
    "header again": CLEAN.replace(LINES[9], LINES[9] + HEADER),
    "empty rows": CLEAN.replace(LINES[9], LINES[9] + ",,,,,\n\n  \n") + ",,,,,\n",
    "empty columns": CLEAN.replace("\n", ",,\n"),
    "totals and a footnote": CLEAN + "Total,,1234.5,20,,\nSource: our own books\n",
    "row counter": FRAME.to_csv(),
    "R's row names": FRAME.to_csv(index_label=False),
    "capitals": HEADER.upper() + "".join(LINES).replace("Yes", "YES").replace(",No\n", ",no\n"),
    "mixed case": CLEAN.replace("Yes", "yes", 3),
    "gzip": gzip.compress(CLEAN.encode()),
    "Zstandard": zstd.compress(CLEAN.encode()),
    "zip": zipped(**{"data/table.csv": CLEAN, "README.txt": "Hello", "__MACOSX/._table.csv": ""}),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "tar in gzip": tarred(CLEAN),
    "gzip in a zip": zipped(table=gzip.compress(CLEAN.encode())),
    "Parquet": FRAME.to_parquet(),
    "Parquet of shuffled rows": FRAME.set_axis(_random.permutation(ROWS) * 0.5).to_parquet(),
    "Feather": written(FRAME.to_feather),
    "Polars": pl.from_pandas(FRAME),
    "Polars' Feather": written(pl.from_pandas(FRAME).write_ipc),
    "Arrow stream": written(pl.from_pandas(FRAME).write_ipc_stream),
    "Arrow table": pa.table(FRAME),
    "JSON Lines": FRAME.to_json(orient="records", lines=True, date_format="iso"),
    "Excel": workbook(),
    "Excel with a title": workbook(startrow=2),
    "ARFF": arff(),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_clean_table(load, form):
    table, clean = load(FORMS[form]), load(FRAME)
    assert [name.lower() for name in table.columns] == clean.columns
    assert table.content_hash == clean.content_hash


def test_the_clean_table_is_what_was_saved(load):
    table = load(CLEAN)
    assert table.columns == [*FRAME.columns[:4], *(f"since ({part})" for part in ("days", "month", "day", "weekday"))]
    since = FRAME["since"].dt
    days = (FRAME["since"] - pd.Timestamp(0)).dt.days
    expected = [FRAME["price"], FRAME["score"], days, since.month, since.day, since.day_of_week]
    np.testing.assert_array_equal(table.numbers.T, expected)
    assert list(table.codes[:, 1]) == list(FRAME["garage"].map({"Attached": 1, "NA": 2, "None": 3}))
    assert list(np.array(list(table.task.classes))[table.y]) == list(FRAME["y"])


@pytest.mark.parametrize("target", ["last", "6", "Column 6"])
def test_without_a_header_no_row_is_lost(load, target):
    assert load("".join(LINES), target=target).content_hash == load(CLEAN).content_hash


@pytest.mark.parametrize("first_line", ["colour,size,kind\n", ""])
def test_a_table_of_words_alone_shows_whether_it_has_a_header(load, first_line):
    assert load(first_line + "red,big,a\nblue,small,b\n" * 6, target="last").rows == 12


@pytest.mark.parametrize(
    ("header", "target"), [("0,1,2", "last"), ("2019,2020,2021", "2021"), ("2019,2020,2021", "last"), ("1.5,3,y", "y")]
)
def test_a_header_may_hold_numbers(load, header, target):
    assert load(header + "\n" + "7,5,0\n8,3,1\n" * 6, target=target).rows == 12


@pytest.mark.parametrize("encoding", ["gb18030", "utf-8"])
def test_chinese_names_and_labels(load, encoding):
    rows = "".join(f"{'北京上海广州'[i % 3 * 2 :][:2]},{i % 7},{['已经流失', '没有流失'][i % 2]}\n" for i in range(40))
    table = load(f"城市,年龄,是否流失\n{rows}".encode(encoding), target="是否流失")
    assert (table.columns, list(table.task.classes)) == (["城市", "年龄"], ["已经流失", "没有流失"])


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("sign", "£€")
def test_a_lone_currency_sign_is_read_right(load, encoding, sign):
    assert list(load(f"x,y\n{sign}5,a\n{sign}7,b\n".encode(encoding)).numbers[:, 0]) == [5, 7]


def test_an_accent_far_down_the_file_decides_its_encoding(load):
    text = "x,y\n" + "1,plain\n" * 80_000 + "2,Köln und München\n" * 30
    assert list(load(text.encode("cp1252")).task.classes) == ["Köln und München", "plain"]


def test_aligned_columns_and_cells_with_line_breaks(load):
    assert load("  x    y\n" + "1.5    a\n 22    b\n" * 6).numbers[:2, 0].tolist() == [1.5, 22]
    assert load("note,x,y\n" + '"one,\ntwo",1,a\nthree,2,b\n' * 6).rows == 12


@pytest.mark.parametrize(
    ("form", "note"),
    [
        ("title", "1 row: above the data (line 1)"),
        ("header again", "1 row: the header again (line 12)"),
        ("empty rows", "2 rows: empty (lines 12, 45)"),
        ("totals and a footnote", "1 row: totals (line 42)"),
        ("totals and a footnote", "1 row: one cell only (line 43)"),
        ("NULL", "Took 'NULL' as missing"),
        ("mixed case", "Read 'yes' as 'Yes' in y"),
        ("Excel", "Read 'Rows', the largest sheet of Cover, Rows"),
    ],
)
def test_every_choice_is_reported(load, form, note):
    assert note in " ".join(load(FORMS[form]).notes)


def test_a_category_called_total_is_a_row_like_any_other(load):
    assert load("kind,x,y\n" + "Shell,1,a\nTotal,2,b\n" * 6).rows == 12


def test_a_header_of_another_length_keeps_its_names_in_place(load):
    assert load("x,y\n" + "1,a,5\n2,b,6\n" * 6).columns == ["x", "column 3"]
    assert load("x,y,,\n" + "1,a\n2,b\n" * 6).notes == []


def test_subtotals_are_left_out(load):
    regions = "".join(f"{name},1,2\n{name},3,4\n{name} Total,4,6\n" for name in ("North", "South"))
    assert list(load(f"region,x,y\n{regions}Grand Total,8,12\n").numbers[:, 0]) == [1, 3, 1, 3]


def test_a_merged_cell_holds_for_all_its_rows(load):
    frame = pd.DataFrame({"shop": ["a", "a", "b", "b"], "day": [1, 2, 1, 2], "y": [0, 1, 1, 0]})
    frame.set_index(["shop", "day"]).to_excel(content := io.BytesIO(), startrow=1, startcol=1)
    assert list(load(content.getvalue(), group="shop").groups) == [0, 0, 1, 1]


@pytest.mark.parametrize(
    ("file", "name"),
    [("a.csv.bz2", "a"), ("a.CSV.XZ", "a"), ("a.v2.tsv.zst", "a.v2"), ("a.csv.tar.gz", "a"), ("a.gz", "a")],
)
def test_a_dataset_is_named_without_its_suffixes(load, file, name):
    assert load("x,y\n1,a\n2,b\n", name=file).name == name


def test_a_header_may_begin_as_a_binary_format_does(load):
    assert load("PAR1,y\n1,a\n2,b\n").columns == ["PAR1"]


def test_json_lines_may_lack_keys_and_mix_types(load):
    table = load('{"x": 1.5, "y": "a"}\n\n{"y": "b", "x": "?", "z": 7}\n{"x": NaN, "z": 2, "y": "a"}\n')
    np.testing.assert_array_equal(table.numbers, [[1.5, np.nan], [np.nan, 7], [np.nan, 2]])


@pytest.mark.parametrize(
    "names",
    [
        ['"big', "plain", '7" tall'],
        ['"big', '7"', "plain"],
        ['"big', "plain", "small"],
        ["plain"] * 120 + ['"big', "plain", '7"'],
    ],
    ids=["closed within a cell", "closed at a cell's end", "never closed", "below the sample"],
)
@pytest.mark.parametrize("columns", [["name", "x", "y"], ["x", "name", "y"], ["x", "y", "name"]], ids=" ".join)
def test_a_stray_quote_between_tabs_is_an_ordinary_character(load, names, columns):
    frame = pd.DataFrame({"name": ["plain", *names]}).assign(x=0.5, y=lambda rows: rows.index % 2)[columns]
    table = load(frame.to_csv(sep="\t", index=False, quoting=csv.QUOTE_NONE), keep="name")
    assert list(table.levels[0][table.codes[:, 0] - 1]) == ["plain", *names]


def test_stray_quotes_in_one_line_do_not_join_its_cells(load):
    table = load('a\tb\ty\nplain\tshort\t1\n"big\t7" tall\t0\n', keep="a,b")
    assert [list(levels) for levels in table.levels] == [['"big', "plain"], ['7" tall', "short"]]


def test_quoted_line_breaks_stay_in_their_cell(load):
    assert load("note\tx\ty\n" + '"one\ntwo"\t1\ta\nthree\t2\tb\n' * 3).rows == 6
    assert load("note,y\n" + '"Good, cheap\nand quick",a\nslow,b\n' * 3).rows == 6


def test_options_overrule_what_would_be_found(load):
    text = "a!b!c\n" + "1!é!0\n2!ü!1\n" * 6
    table = load(text.encode("mac_roman"), separator="!", encoding="mac_roman", header=0, target="2", categorical="1,3")
    assert (table.rows, list(table.task.classes)) == (13, ["b", "é", "ü"])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "it is empty"),
        ("x,y\n", "no rows of data"),
        ("y\n1\n2\n", "one column"),
        (CLEAN + "a,b,1,2,2023-01-01,No,extra\n", "line 42 has 7 cells"),
        (CLEAN.replace(LINES[30], 'Oslo,"NA,1,1,2023-01-01,No\n'), "line 32 can't be read"),
        ("x,y\n" + '1,"a\n' + "2,b\n" * 30, "line 2 can't be read"),
        ('name,y\nplain,0\n"big,1\n7" tall,0\n', "line 3 can't be read"),
        ('name,x,y\nplain,5,0\n"big,2,1\n7",3,0\n', "line 3 can't be read"),
        (gzip.compress(CLEAN.encode())[:-30], "can't be read"),
        (lzma.compress(CLEAN.encode())[:20] + bytes(99), "can't be read"),
        (written(FRAME.to_feather)[:-30], "can't be read"),
        ('{"x": 1, "y": 2}\n{"x": 1,\n', "line 2 is not valid JSON"),
        (FRAME.to_json(date_format="iso") + "\n", "looks like JSON"),
        (written(FRAME[["price"]].to_stata), "in the Stata format"),
        (written(FRAME[["price"]].to_stata, version=118), "in the Stata format"),
        (gzip.compress(pickle.dumps([1])), "in the pickle format"),
        (written(np.save, arr=np.ones(2)), "in the NumPy format"),
        (b"$FL2@(#) IBM SPSS STATISTICS", "in the SPSS format"),
        (b"HEADER RECORD*******LIBRARY HEADER RECORD!!!!!!!", "in the SAS format"),
        (b"\x89HDF\r\n\x1a\n", "in the HDF5 format"),
        (b"SQLite format 3\0", "in the SQLite format"),
        (b"7z\xbc\xaf\x27\x1c", "packed with 7z"),
        (zstd.compress(CLEAN.encode())[:-30], "can't be read"),
        (zstd.compress(CLEAN.encode())[:4] + bytes(range(200, 256)), "can't be read"),
        (FRAME.to_parquet()[:-9], "can't be read"),
        (FRAME.to_parquet()[:9] + bytes(200) + FRAME.to_parquet()[209:], "can't be read"),
        (workbook()[:-99], "can't be read"),
        (zipped(**{"a.csv": CLEAN, "b.csv": CLEAN}), "2 files, not one: a.csv, b.csv"),
        (arff() + "1,2\n", "not valid ARFF"),
        ('[\n{"x": 1, "y": 2}\n]\n', "looks like JSON"),
        (bytes(range(256)) * 20, "not text"),
        ("1 99999999:1\n0 1:1\n", "the limit is 5,000,000"),
        (("1," * 50_000 + "1\n") * 3, "50,001 columns"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 40 and "\n" not in value else "",
)
def test_what_cannot_be_read_is_explained(load, content, message):
    with pytest.raises(UsageError, match=message):
        load(content)


@pytest.mark.parametrize("pack", [gzip.compress, zstd.compress, lambda text: zipped(table=text)])
def test_a_file_that_expands_past_the_limit_is_refused(load, monkeypatch, pack):
    monkeypatch.setattr(limits, "EXPANSION_ALWAYS_ALLOWED", 1 << 20)
    with pytest.raises(UsageError, match="expands more than the limit"):
        load(pack(b"0,1\n" * 5_000_000))


def test_a_file_past_the_size_limit_is_refused_unread(load, workdir):
    with (workdir / "huge.csv").open("wb") as file:
        file.truncate(limits.MAX_BYTES + 1)
    with pytest.raises(UsageError, match="limit of 16 GiB"):
        load(workdir / "huge.csv")


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.floats(allow_nan=False), min_size=4, max_size=9), st.sampled_from([",.", ";,", "\t,", "|."]))
def test_any_numbers_come_back_exactly(load, numbers, marks):
    frame = pd.DataFrame({"x": [0.25, *numbers], "y": np.resize(["a", "b"], len(numbers) + 1)}).replace(
        [np.inf, -np.inf], 1.0
    )
    table = load(frame.to_csv(index=False, sep=marks[0], decimal=marks[1]))
    assert list(table.numbers[:, 0]) == list(frame["x"])
