import json

import pytest

from lmgc_hf.documents import Document
from lmgc_hf.errors import FormatError
from tests.documents.examples import document, rain, read

RECORD = rain("a").to_dict()


@pytest.mark.parametrize("content", [json.dumps([RECORD] * 2, indent=2), f"{json.dumps(RECORD)}\n" * 2])
def test_a_json_file_may_hold_a_list_or_lines(tmp_path, content):
    (tmp_path / "a.json").write_text(content)
    assert [each.to_dict() for each in Document.read_all(tmp_path / "a.json")] == [RECORD] * 2


def test_a_document_is_one_line_whatever_its_text(tmp_path):
    odd = document([["a\u2028b\x85c\x0cd\ne"]])
    assert len(odd.to_string("json").splitlines()) == 1
    assert read(tmp_path, "a.jsonl", odd.to_string("json")) == odd


@pytest.mark.parametrize("suffix", ["json", "jsonl"])
@pytest.mark.parametrize(
    ("last", "message"),
    [("{oops}", ":3: not JSON"), ('{"text": "Go."}', ":3: .* unparsed text"), ("[" * 100_000, "too deeply")],
    ids=["syntax", "unparsed", "deep"],
)
def test_faults_are_named_with_their_line(tmp_path, suffix, last, message):
    with pytest.raises(FormatError, match=message):
        read(tmp_path, f"a.{suffix}", f"{json.dumps(RECORD)}\n\n{last}")


def test_offsets_that_a_data_frame_turned_into_floats(tmp_path):
    floats = json.loads(json.dumps(RECORD), parse_int=float)
    assert read(tmp_path, "a.json", json.dumps(floats)).to_string("json") == rain("a").to_string("json")
