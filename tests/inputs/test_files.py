import json

import pytest

from lmgc_hf.errors import FormatError
from lmgc_hf.inputs.files import read_file
from tests.document.examples import rain

TEXT = rain().text
TOKENS = "".join(f"{number}\t{word}" + "\t_" * 8 + "\n" for number, word in enumerate(TEXT.split(), 1))


@pytest.mark.parametrize(
    ("name", "content", "edus"),
    [
        ("a.md", TEXT, 0),
        ("a.json", json.dumps({"text": TEXT}), 0),
        ("a.jsonl", rain().to_string("json"), 2),
        ("a.xml", rain().to_string("rs3"), 2),
        ("marked.tok", TOKENS.replace("_\n", "Seg=B-seg\n"), 5),
        ("unmarked.tok", TOKENS, 0),
    ],
    ids=["text", "record", "result", "rs3", "marked", "unmarked"],
)
def test_any_file_gives_its_text_and_the_edus_that_it_marks(tmp_path, name, content, edus):
    (tmp_path / name).write_text(content, "utf-16")
    document = read_file(tmp_path / name)
    assert (document.text, len(document.edus)) == (TEXT, edus)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.jsonl", '"Go."\n"Stop."', "holds several documents"),
        ("a.jsonl", '\n{"text": 5}', ":2: text must be a string"),
        ("a.csv", "id,text\n1,Go.", "this is a table"),
        ("a.odt", "PK", "this is ODT"),
    ],
)
def test_a_file_that_is_not_one_document_is_refused(tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    with pytest.raises(FormatError, match=message):
        read_file(tmp_path / name)
