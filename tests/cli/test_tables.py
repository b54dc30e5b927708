"""A column of texts in, and a table of relations out."""

import codecs
import csv
import io
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lmgc_hf.document import Document
from lmgc_hf.errors import FormatError
from lmgc_hf.files import TextFile
from lmgc_hf.formats.tables import text_records
from tests.commands import files_in, json_lines
from tests.document.examples import document, rain
from tests.hub.users import code_blocks


def read(content, column="text", id_column=None):
    """The ids and texts, and the errors."""
    file = TextFile(io.BufferedReader(io.BytesIO(content.encode())), "a.csv")
    rows = [row for _, row in text_records(file, column, id_column)]
    records = [(row["id"], row["text"]) for row in rows if isinstance(row, dict)]
    return records, [str(row) for row in rows if isinstance(row, FormatError)]


@pytest.mark.filterwarnings("ignore:.*has no text")
@given(
    st.lists(st.text('aé ,;\t|"\r\n=', max_size=8), max_size=5),
    st.sampled_from(",;\t|"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_what_the_csv_module_writes_is_read_back(texts, delimiter, quoting):
    content, rows = io.StringIO(), [(f"r{number}", text) for number, text in enumerate(texts)]
    csv.writer(content, delimiter=delimiter, quoting=quoting).writerows([("id", "text"), *rows])
    assert read(content.getvalue()) == (rows, [])


@pytest.mark.parametrize(
    "content",
    [
        '\ufeffstars,text\r\n2,"Go, now."\r\n3,Stop.\r\n',
        "sep=;\nstars;text\n2,5;Go, now.\n3;Stop.",
        'Text,,\n,,\nstars, text ,\n2,"Go, now.",\n,,\n\n3,Stop.,\n,,\n',
        '"stars\ngiven"\tTEXT\n2\tGo, now.\n3\tStop.\n',
        "text\rGo, now.\rStop.\r",
        'text,note\n"Go, now."\nStop.,,\n',
    ],
)
def test_as_spreadsheets_save_it(content):
    assert read(content) == ([(1, "Go, now."), (2, "Stop.")], [])


def test_tsv_without_quoting_keeps_its_quotes():
    texts = ['"Go," she said.', '"Unclosed', "Stop.", 'A 5" nail.']
    assert read("n\ttext\n" + "".join(f"0\t{text}\n" for text in texts)) == (list(enumerate(texts, 1)), [])


def test_a_bad_row_fails_alone_and_keeps_its_number():
    with pytest.warns(UserWarning, match=r"a\.csv:4: this row has no text"):
        records, errors = read('n,text\n0,Go, now.\n0,"Go" on\n0,\n0,Stop.\n0,"cut\nshort')
    assert records == [(3, ""), (4, "Stop.")]
    assert [error.split(":")[1] for error in errors] == ["2", "3", "6"] and "up to line 7" in errors[2]


def test_ids_stay_as_they_are_written():
    assert read("ID,url,text\n007,a/b,Go.\n") == ([("007", "Go.")], [])
    assert read("ID,url,text\n007,a/b,Go.\n", id_column="url") == ([("a/b", "Go.")], [])


@pytest.mark.parametrize(
    ("content", "column", "message"),
    [
        (
            "Title\nkind;body\ntext;Go.\n",
            "text",
            ":2: no column is named 'text'; the columns are 'kind', 'body'",
        ),
        ("text,text\n", "text", "2 columns are named 'text'"),
        ("id,text\n1,Go.\n", None, "--column. The columns are 'id', 'text'"),
        ("", "text", "the columns are none"),
    ],
)
def test_the_column_must_be_plain(content, column, message):
    with pytest.raises(FormatError, match=message):
        read(content, column)


def test_a_folder_of_tables_gives_a_file_a_row(lmgc, tmp_path, tiny_model_dir):
    (tmp_path / "a.csv").write_text("id,text\nx,Go.\ny,Stop.\n")
    (tmp_path / "b.tsv").write_text("n\ttext\n5\tThe café.\n6\tGo.\n", encoding="utf-16")
    assert (
        lmgc("parse", ".", "--column", "text", "--to", "json", "-o", "out/", "--model", tiny_model_dir)[0]
        == 0
    )
    assert files_in(tmp_path / "out") == ["a/x.json", "a/y.json", "b/1.json", "b/2.json"]
    assert Document.read("out/b/1.json").text == "The café."


def test_standard_input_is_a_table_with_a_column(lmgc, tiny_model_dir):
    arguments = "parse", "--column", "text", "--to", "json", "--model", tiny_model_dir
    assert [each["text"] for each in json_lines(lmgc(*arguments, stdin=b"n;text\n1;Go.")[1])] == ["Go."]
    assert "--column is for CSV" in lmgc(*arguments, stdin=b'{"text": "Go."}')[2]


def test_the_rows_of_a_document():
    assert rain("a").relation_table() == [
        {"id": "a", "label": "causal-cause", "nuclearity": "NS", "score": rain().roots[0].score}
        | {"left_text": "We left", "right_text": "because it rained."}
        | {"left_start": 0, "left_end": 7, "right_start": 8, "right_end": 26}
    ]


@pytest.mark.parametrize(("name", "delimiter"), [("csv", ","), ("tsv", "\t")])
def test_many_documents_make_one_table(lmgc, tmp_path, name, delimiter):
    nested = document(
        [['He said "go,', "if\nready;", "now\t東京."]], [(0, 2, 3, "NN", "a"), (0, 1, 2, "SN", "b")]
    )
    documents = [document([["Go."]]), rain("x"), nested]
    (tmp_path / "a.jsonl").write_text("".join(each.to_string("json") for each in documents))
    assert lmgc("convert", "a.jsonl", "-o", f"a.{name}") == (0, "", "")
    table = pd.read_csv(f"a.{name}", sep=delimiter)
    assert list(table.label) == ["causal-cause", "a", "b"]
    assert list(table.left_text) == ["We left", 'He said "go, if\nready;', 'He said "go,']
    assert [nested.text[row.right_start : row.right_end] for row in table[1:].itertuples()] == [
        *table.right_text[1:]
    ]


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1+1", "- an item", "@SUM(A1)"])
def test_a_cell_that_begins_like_a_formula_stays_text(text):
    parsed = document([[text, text]], [(0, 1, 2, "NS", text)])
    parsed.id = text
    [row] = csv.DictReader(io.StringIO(parsed.to_string("csv").removeprefix("\ufeff")))
    assert {row[key] for key in ("id", "label", "left_text", "right_text")} == {f"'{text}"}
    assert parsed.relation_table()[0]["left_text"] == text


@pytest.mark.parametrize(
    "content", ["id,text,,\n1,Go, now.,,\n", "id,text,,\n1,Go,now.\n", "id,text,note\n1,Go, now.,\n"]
)
def test_an_unquoted_comma_never_cuts_the_text(content):
    records, [error] = read(content + "2,Stop.,,\n")
    assert records == [("2", "Stop.")] and error.startswith("a.csv:2: this row has more cells")


def test_every_row_leads_back_to_its_document(lmgc, tmp_path):
    for name in ("a/x/1.rs3", "a/y/1.rs3", "b/x/1.rs3"):
        rain().write(tmp_path / name)
    (tmp_path / "b/posts.jsonl").write_text(rain().to_string("json") * 2)
    assert lmgc("convert", "a", "b", "-o", "all.csv")[0] == 0
    table = pd.read_csv("all.csv", keep_default_na=False)
    assert list(table.id) == ["a/x/1", "a/y/1", "", "", "b/x/1"]
    assert list(table.source) == ["a/x/1.rs3", "a/y/1.rs3", "b/posts.jsonl:1", "b/posts.jsonl:2", "b/x/1.rs3"]


def test_csv_has_one_byte_order_mark_and_no_cell_too_long_for_excel(lmgc, tmp_path):
    long = document([["😀" * 17_000, "東京."]], [(0, 1, 2, "NS", "a")])
    (tmp_path / "a.jsonl").write_text(rain().to_string("json") + long.to_string("json"), "utf-8")
    assert "too long for Excel" in lmgc("convert", "a.jsonl", "-o", "a.csv")[2]
    content = (tmp_path / "a.csv").read_bytes()
    assert content.startswith(codecs.BOM_UTF8 + b"id,") and content.count(codecs.BOM_UTF8) == 1
    *_, row = pd.read_csv("a.csv").itertuples()
    assert len(row.left_text.encode("utf-16-le")) <= 2 * 32_767 and (row.left_end, row.right_text) == (
        17_000,
        "東京.",
    )
    assert "😀" * 17_000 in long.to_string("tsv")


@pytest.mark.slow
def test_the_manual_s_join_keeps_odd_ids(lmgc, tmp_path):
    manual = (Path(__file__).parents[2] / "docs/command-line.md").read_text("utf-8")
    odd_ids = ["-1", "@ana", "'@ana", "'tis", "007", "7", "NA", "=1+1"]
    rows = "".join(f'{name},3,"If you go, book the terrace."\n' for name in odd_ids)
    (tmp_path / "reviews.csv").write_text(f"id,stars,review\n{rows}")
    for output in ("relations.csv", "parsed.jsonl"):
        assert lmgc("parse", "reviews.csv", "--column", "review", "--model", "fast", "-o", output)[0] == 0
    exec(*code_blocks(manual), names := {})
    table = pd.DataFrame([row for each in Document.read_all("parsed.jsonl") for row in each.relation_table()])
    pd.testing.assert_frame_equal(names["relations"].drop(columns="source"), table)
    assert list(names["merged"].id) == odd_ids
