"""What is too long is refused as it is read. The model's folder does not exist, so none was loaded."""

import json

import pytest

from lmgc_hf import limits
from lmgc_hf.formats import disrpt, registry

EDU = "We left early " * 70
ROW = f"2\t{EDU.strip()}" + "\t_" * 8 + "\n"
# A start, a piece of about 1,000 characters of text, and an end.
FILES = {
    "txt": ("", EDU, ""),
    "edus": ("", f"{EDU}\n", ""),
    "rs3": ("<rst>", f"<segment>{EDU}</segment>", "</rst>"),
    "dis": ("", f"( Root (leaf 1) (text _!{EDU}_!) )", ""),
    "rsd": ("", f"1\t{EDU}\t0\t_\t_\t_\t0\tROOT\t_\t_\n", ""),
    "conllu": ("", ROW, ""),
    "tok": ("", ROW, ""),
    "json": ('{"text": "', EDU, '"}'),
    "jsonl": ('{"edus": [', f'["{EDU}"], ', '["Go."]]}'),
}


def unreachable(*_):
    raise AssertionError("the document was built")


@pytest.mark.parametrize("suffix", FILES)
def test_a_long_document_is_refused_before_it_is_built(lmgc, tmp_path, monkeypatch, suffix):
    for builder in ("read_rs3", "parse_dis", "read_rsd", "read_edu_lines"):
        monkeypatch.setattr(registry, builder, unreachable)
    monkeypatch.setattr(disrpt, "_read_document", unreachable)
    start, piece, end = FILES[suffix]
    (tmp_path / f"a.{suffix}").write_text(start + piece * 10_500 + end)
    status, _, err = lmgc("parse", f"a.{suffix}", "--model", "./absent")
    assert status == 1 and f"a.{suffix}" in err and "over the limit of 10,000,000 characters" in err


def test_countless_lines_or_values_are_refused(lmgc, tmp_path):
    (tmp_path / "a.edus").write_text("a\n" * (limits.MAX_RECORD_ENTRIES + 1))
    (tmp_path / "a.jsonl").write_text('{"words": [[' + "0," * (limits.MAX_JSON_VALUES + 1) + "0]]}")
    err = lmgc("parse", "a.edus", "a.jsonl", "--model", "./absent")[2]
    assert "limit of 3,000,000 lines" in err and "limit of 8,000,000 values" in err


def test_a_json_list_is_limited_by_the_record(lmgc, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_RECORD_CHARACTERS", 5000)
    record = {"text": "Go.", "edus": [{"start": 0, "end": 3}]}
    (tmp_path / "a.json").write_text(json.dumps([*[record] * 3000, {**record, "note": "a" * 200_000}]))
    status, out, err = lmgc("convert", "a.json", "--to", "edus")
    assert (status, out.count("Go.")) == (1, 3000) and "limit of 5,000 characters" in err
