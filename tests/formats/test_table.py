import pytest
from hypothesis import given
from hypothesis import strategies as st
from xlsxwriter import Workbook

from vivavoce.errors import InputError
from vivavoce.formats.table import read_cells, read_table, write_table

EXPECTED = [{"source": "oui, bien", "target": "yes"}, {"source": "été", "target": "summer"}]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", 'source,target\n"oui, bien",yes\nété,summer\n'),
        ("a.csv", '\ufeffSource, Target \r\n"oui, bien", yes\r\n,\r\ne\u0301té,summer'),
        ("a.csv", "source;target\noui, bien;yes\nété;summer\n"),
        ("a.csv", "sep=;\nsource;target\noui, bien;yes\nété;summer\n"),
        ("a.csv", 'Our terms\n\nsource,target,,\n"oui, bien",yes,,\nété,summer,,\n'),
        ("a.csv", "source\ttarget\noui, bien\tyes\nété\tsummer\n"),
        ("a.tsv", 'source\ttarget\n"oui, bien"\tyes\nsource\ttarget\nété\tsummer\n'),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, name, text):
    (tmp_path / name).write_bytes(text.encode())
    assert [record.cells for record in read_table(tmp_path / name, ["source"])] == EXPECTED


def test_bare_quotation_marks_in_a_typed_tsv_are_text(tmp_path):
    (tmp_path / "a.tsv").write_text('"No," he said\t"Non\nyes\toui"\n')
    assert read_cells(tmp_path / "a.tsv") == [(1, ['"No," he said', '"Non']), (2, ["yes", 'oui"'])]


@pytest.mark.parametrize("top", ["text", "Text", "Our list\n\nText"])
@pytest.mark.parametrize("name", ["a.csv", "a.tsv"])
def test_one_column_of_sentences_keeps_its_commas(tmp_path, top, name):
    """Where the delimiter is a semicolon, a spreadsheet puts no quotation marks around them."""
    sentences = ["Yes, please.", "No, thanks.", "Take 2,5 ml."]
    (tmp_path / name).write_text("\n".join([top, *sentences]))
    assert [row.cells["text"] for row in read_table(tmp_path / name, ["text"])] == sentences


@pytest.mark.parametrize(
    ("text", "second"),
    [
        ('"Yes, please."\nStop; wait.\nGo.\n', ["Stop; wait."]),
        ("en,fr,variants,notes\na,b,c;d\ne,f,g;h\n", ["a", "b", "c;d"]),
        ("Yes, sir;Oui\nNo, sir;Non, merci\n", ["No, sir", "Non, merci"]),
        ("cat, chat\ndog, chien\n", ["dog", "chien"]),
    ],
)
def test_punctuation_is_not_taken_for_the_delimiter(tmp_path, text, second):
    (tmp_path / "a.csv").write_text(text)
    assert read_cells(tmp_path / "a.csv")[1] == (2, second)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('a,b\n1,2\n"3,4\n5,6\n', "line 3.*quotation"),
        ("a,A\n1,2\n", "two columns"),
        ("1,2\n", "no header"),
        ("a" + ",b" * 500, "limit of 500 columns"),
        ("a,b\n1," + "x" * 140_000, "line 2: a cell is over the limit of 131,072"),
    ],
    ids=range(5),
)
def test_an_unclear_table_is_refused(tmp_path, text, message):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_table(tmp_path / "a.csv", ["a"])


@pytest.mark.parametrize("formula", ["=1+1", "+A1", "-A1", "@SUM(A1)", "\t=A1", " =A1", "＝A1"])
def test_a_formula_is_written_as_text(tmp_path, formula):
    write_table(tmp_path / "a.tsv", [["word", "gain"], [formula, -3]])
    assert (tmp_path / "a.tsv").read_text("utf-8-sig") == f"word\tgain\n'{formula.strip()}\t-3\n"
    assert read_cells(tmp_path / "a.tsv")[1] == (2, [formula.strip(), "-3"])


def test_no_separator_frees_a_formula_from_its_cell(tmp_path):
    write_table(tmp_path / "a.csv", [["a;=A1", "b\t=A1", 3]])
    assert (tmp_path / "a.csv").read_text("utf-8-sig") == '"a;=A1","b =A1",3\n'


cell = st.text("ab=-'\",;\n 语", min_size=1).map(str.strip).filter(bool)


@given(st.lists(st.tuples(cell, cell), max_size=5), st.sampled_from(["a.csv", "a.tsv"]))
def test_what_is_written_reads_back(tmp_path_factory, rows, name):
    path = tmp_path_factory.mktemp("table") / name
    write_table(path, [("x", "y"), *rows])
    assert [tuple(cells) for _, cells in read_cells(path)[1:]] == rows


def test_a_cover_sheet_is_passed_over(tmp_path):
    with Workbook(path := tmp_path / "a.xlsx") as book:
        book.add_worksheet().write_column(0, 0, ["Checked on Monday"])
        book.add_worksheet().write_column(0, 0, ["text", "Hello."])
    assert [record.cells for record in read_table(path, ["text"])] == [{"text": "Hello."}]
    assert read_cells(path) == [(1, ["Checked on Monday"])]
