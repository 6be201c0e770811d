import io
import zipfile

import openpyxl
import pytest

ROWS = [["shop", "x", "y"], ["a", 1.5, 0], [None, 2.5, 1], ["b", 3.5, 1]]


def book_with_a_table():
    book = openpyxl.Workbook()
    for row in ROWS:
        book.active.append(row)
    book.active.merge_cells("A2:A3")
    return book


def saved(book):
    book.save(content := io.BytesIO())
    return content.getvalue()


def test_a_hidden_sheet_is_read_only_by_name(load):
    book = book_with_a_table()
    hidden = book.create_sheet("Lookup")
    hidden.sheet_state = "hidden"
    for row in [["z", "y"], *[[7, 0], [9, 1]] * 9]:
        hidden.append(row)
    assert (load(saved(book)).rows, load(saved(book), sheet="Lookup").rows) == (3, 18)


@pytest.mark.parametrize("cell", ["XFD1048576", "ZZ50", "C5000", "XFD2"])
def test_a_far_cell_is_no_part_of_the_table(load, cell):
    book = book_with_a_table()
    book.active[cell] = 1
    table = load(saved(book), target="last")
    assert table.content_hash == load(saved(book_with_a_table())).content_hash
    assert f"Left out 1 cell: far from the table ({cell})." in table.notes


def test_a_far_cell_does_not_make_its_sheet_the_largest(load):
    book = book_with_a_table()
    cover = book.create_sheet("Cover", 0)
    cover["A1"] = cover["Z99"] = "Draft"
    assert load(saved(book)).rows == 3


def test_opendocument_is_read(load):
    def cell(value):
        return f'<table:table-cell office:value-type="string"><text:p>{value}</text:p></table:table-cell>'

    rows = "".join(f"<table:table-row>{cell(x)}{cell(y)}</table:table-row>" for _, x, y in ROWS)
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f'<table:table table:name="Rows">{rows}</table:table>')
    assert list(load(content.getvalue()).numbers[:, 0]) == [1.5, 2.5, 3.5]
