import json
from dataclasses import replace
from pathlib import Path

import numpy
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lmgc_hf.data.candidates import read_candidates, write_candidates
from lmgc_hf.document.sentence import Candidate, Sentence, sentence_from_record
from lmgc_hf.errors import FormatError
from lmgc_hf.text.words import split_words
from tests.data.sentences import analysis, nested_trees

RELATION = {"left": [0, 1], "right": [1, 2], "nuclearity": "NS", "label": "cause"}
CANDIDATE = {
    "edus": [{"start": 0, "end": 7}, {"start": 8, "end": 26}],
    "relations": [RELATION],
    "base_score": -1,
}
LINE = {"version": 1, "id": "s1", "text": "We left because it rained.", "candidates": [CANDIDATE]}


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.lists(nested_trees(6), min_size=1, max_size=3), st.text(), st.floats(allow_nan=False))
def test_round_trip(tmp_path_factory, trees, tail, score):
    text = f"a\u2028{tail}\ud83d z"
    segmentation = Sentence(text, split_words(text), (0, 1))
    other_words = replace(segmentation, words=((0, 1), (len(text) - len(text[1:].lstrip()), len(text))))
    written = {
        "z": [Candidate(analysis(tree), score, score) for tree in trees],
        "a": [Candidate(segmentation, score), Candidate(other_words, -1.0)],
    }
    path = tmp_path_factory.getbasetemp() / "round_trip.jsonl"
    write_candidates(path, list(written), list(written.values()))
    assert list(read_candidates(path).items()) == list(written.items())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_from_another_parser_needs_no_words(tmp_path, encoding):
    path = tmp_path / "own.jsonl"
    path.write_bytes(f"\r\n{json.dumps(LINE)}\r\n\r\n".encode(encoding))
    expected = analysis(("NS", "cause", "We left", "because it rained."))
    assert read_candidates(path) == {"s1": [Candidate(expected, -1.0)]}


def test_whole_numbers_may_have_a_point(tmp_path):
    (tmp_path / "frame.jsonl").write_text(json.dumps(json.loads(json.dumps(LINE), parse_int=float)))
    [candidate] = read_candidates(tmp_path / "frame.jsonl")["s1"]
    assert repr(candidate.sentence) == repr(analysis(("NS", "cause", "We left", "because it rained.")))


def test_numpy_integers_are_whole_numbers_too():
    record = json.loads(json.dumps(CANDIDATE | {"text": LINE["text"]}), parse_int=numpy.int64)
    assert repr(sentence_from_record(record)) == repr(
        analysis(("NS", "cause", "We left", "because it rained."))
    )


def with_candidate(**changes):
    return LINE | {"id": "s2", "candidates": [CANDIDATE | changes]}


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (LINE, "'s1' is used by an earlier line"),
        ([LINE], "one object a line"),
        (LINE | {"version": 2}, "format version 2"),
        (LINE | {"id": None}, "'id' must be"),
        (LINE | {"candidates": []}, "at least one candidate"),
        (LINE | {"text": "We left because it rained"}, "to 26; expected a range within 7 to 25"),
        (LINE | {"words": [{"start": 0, "end": 26}]}, "offset 8, where no word starts"),
        (with_candidate(edus=[{"start": 0, "end": 7}]), "'because it rained.' is in none"),
        (with_candidate(edus=[[0, 7], [8, 26]]), "expected an object"),
        (with_candidate(relations=[]), "not one binary tree over 2"),
        (with_candidate(relations=[RELATION, RELATION]), "not trees"),
        (with_candidate(relations=[RELATION | {"right": [2, 3]}]), "adjacent"),
        (with_candidate(relations=[RELATION | {"nuclearity": "SS"}]), "NS, SN or NN"),
        (with_candidate(relations=[{"label": "cause"}]), "needs adjacent ranges"),
        (with_candidate(base_score="high"), "candidate 1: 'base_score' must be a number"),
        (with_candidate(base_score=float("nan")), "'base_score' must be a number"),
    ],
)
def test_errors_name_file_line_and_cause(tmp_path, line, cause):
    path = tmp_path / "bad.jsonl"
    path.write_text(f"{json.dumps(LINE)}\n{json.dumps(line)}\n")
    with pytest.raises(FormatError, match=rf"bad\.jsonl:2: .*{cause}"):
        read_candidates(path)


def test_a_file_cut_short(tmp_path):
    (tmp_path / "cut.jsonl").write_text(json.dumps(LINE)[:-9])
    with pytest.raises(FormatError, match=r"cut\.jsonl:1: not JSON"):
        read_candidates(tmp_path / "cut.jsonl")


def test_nothing_unreadable_is_written(tmp_path):
    candidates = [Candidate(analysis("Yes."), 0.0)]
    with pytest.raises(ValueError, match="id of its own"):
        write_candidates(tmp_path / "out.jsonl", ["a", "a"], [candidates, candidates])
    with pytest.raises(ValueError, match="at least one candidate"):
        write_candidates(tmp_path / "out.jsonl", ["a", "b"], [candidates, []])
    assert not list(tmp_path.iterdir())


def test_candidates_share_their_words_when_one_cuts_inside_a_word(tmp_path):
    cuts = [[(0, 11)], [(0, 2), (2, 11)]]
    entries = [{"edus": [{"start": a, "end": b} for a, b in edus], "base_score": 0} for edus in cuts]
    (tmp_path / "own.jsonl").write_text(json.dumps({"id": 7, "text": "It's sunny.", "candidates": entries}))
    whole, cut = (candidate.sentence for candidate in read_candidates(tmp_path / "own.jsonl")["7"])
    assert whole.words == cut.words
    assert [whole.edu_spans, cut.edu_spans] == cuts


def test_the_example_in_the_manual_is_readable(tmp_path):
    manual = (Path(__file__).parents[2] / "docs" / "evaluation.md").read_text(encoding="utf-8")
    (tmp_path / "example.jsonl").write_text(manual.split("```json")[1].split("```")[0].replace("\n", ""))
    labels = [each.sentence.tree[0].label for each in read_candidates(tmp_path / "example.jsonl")["s1"]]
    assert labels == ["causal-cause", "joint-list"]
