import io
import json
from unittest import mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lmgc_hf.document import Document
from lmgc_hf.errors import FormatError
from lmgc_hf.files import TextFile
from lmgc_hf.formats import json_files
from lmgc_hf.formats.json_files import json_records
from tests.document.examples import document, rain, read

RECORD = rain("a").to_dict()


@pytest.mark.parametrize("content", [json.dumps([RECORD] * 2, indent=2), f"{json.dumps(RECORD)}\n" * 2])
@pytest.mark.parametrize("name", ["a.json", "a.jsonl"])
def test_a_json_file_may_hold_a_list_or_lines(tmp_path, name, content):
    (tmp_path / name).write_text(content)
    assert [each.to_dict() for each in Document.read_all(tmp_path / name)] == [RECORD] * 2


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


def streamed(text, block):
    with mock.patch.object(json_files, "_BLOCK", block):
        return list(json_records(TextFile(io.BufferedReader(io.BytesIO(text.encode())), "a.json", "utf-8")))


VALUES = st.recursive(st.none() | st.floats(allow_nan=False) | st.text('aé👩"\\\n]'), st.lists, max_leaves=5)
RECORDS = st.lists(st.dictionaries(st.text("ab"), VALUES, max_size=3), max_size=4)


@given(RECORDS, st.sampled_from([None, 1]), st.booleans(), st.integers(1, 20))
def test_a_streamed_list_is_what_the_json_module_reads(records, indent, is_ascii, block):
    text = json.dumps(records, indent=indent, ensure_ascii=is_ascii)
    assert [record for _, record in streamed(text, block)] == records


@pytest.mark.parametrize("block", [1, 7, 1000])
@pytest.mark.parametrize("text", ['[{"a": 1},\n {"b": 2}, {"c" 3}]', '[\n{"a":\n  [1, oops]}]', '{"a": "cut'])
def test_a_fault_is_placed_as_the_json_module_places_it(text, block):
    with pytest.raises(json.JSONDecodeError) as expected:
        json.loads(text)
    with pytest.raises(FormatError, match=f":{expected.value.lineno}: not JSON") as caught:
        streamed(text, block)
    assert repr(text[expected.value.pos :]).startswith(caught.value.cause.partition(" at ")[2][:-1])


@pytest.mark.parametrize("block", [1, 1000])
@pytest.mark.parametrize("text", ["[", '[{"a": 1}', '[{"a": 1},\n', '[{"a": 1},]', "[{} {}]", "{},{}", "{}]"])
def test_a_list_that_is_cut_short_or_malformed_is_refused(text, block):
    with pytest.raises(FormatError, match="not JSON"):
        streamed(text, block)


@pytest.mark.parametrize("block", [1, 1000])
def test_each_record_has_the_line_that_it_starts_in(block):
    text = '[]\r\n[\r\n{"a":\r\n1},\r\n\r\n{}][{}]\n"Go."\n'
    assert streamed(text, block) == [(3, {"a": 1}), (6, {}), (6, {}), (7, "Go.")]
