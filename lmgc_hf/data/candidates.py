"""Candidate files: a base model's k best analyses of each sentence, as JSON Lines.

A line, here wrapped, reads::

    {"version": 1, "id": "s1", "text": "We left because it rained.", "candidates": [
        {"edus": [{"start": 0, "end": 7}, {"start": 8, "end": 26}],
         "relations": [{"left": [0, 1], "right": [1, 2], "nuclearity": "NS", "label": "cause"}],
         "base_score": -0.2}]}

Candidates come best first. A segmentation has no ``relations``. ``words``, ranges like those of ``edus``,
may be given for the sentence or for one candidate.
"""

import json
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from lmgc_hf.document.schema import span_records
from lmgc_hf.document.sentence import Candidate, sentence_from_record, with_shared_words
from lmgc_hf.errors import FormatError, located
from lmgc_hf.files import StrPath, TextFile, write_atomically
from lmgc_hf.formats.json_files import line_records
from lmgc_hf.text.words import Span

FORMAT_VERSION = 1


def write_candidates(path: StrPath, ids: Sequence[str], candidates: Sequence[Sequence[Candidate]]) -> None:
    """Writes one line for each id. The file appears whole or not at all."""
    write_atomically(path, format_candidates(ids, candidates))


def format_candidates(ids: Sequence[str], candidates: Sequence[Sequence[Candidate]]) -> str:
    """The content of a candidate file."""
    if len(ids) != len(candidates):
        raise ValueError(f"there are {len(ids)} ids but {len(candidates)} lists of candidates")
    if len(set(ids)) != len(ids):
        raise ValueError("each sentence needs an id of its own")
    records = (_sentence_record(*pair) for pair in zip(ids, candidates, strict=True))
    return "".join(json.dumps(record, separators=(",", ":"), default=float) + "\n" for record in records)


def read_candidates(path: StrPath) -> dict[str, list[Candidate]]:
    """Each sentence's candidates by its id, in the order of the file."""
    sentences: dict[str, list[Candidate]] = {}
    with TextFile.open(path) as file:
        for number, record in line_records(file):
            with located(path, number):
                sentence_id, candidates = _read_sentence(record)
            if sentence_id in sentences:
                raise FormatError(path, number, f"the id {sentence_id!r} is used by an earlier line")
            sentences[sentence_id] = candidates
    return sentences


def _sentence_record(sentence_id: str, candidates: Sequence[Candidate]) -> dict[str, Any]:
    if len({candidate.sentence.text for candidate in candidates}) != 1:
        raise ValueError(f"sentence {sentence_id!r} needs at least one candidate, and all of the same text")
    first = candidates[0].sentence
    return {
        "version": FORMAT_VERSION,
        "id": sentence_id,
        "text": first.text,
        "words": span_records(first.words),
        "candidates": [_candidate_record(candidate, first.words) for candidate in candidates],
    }


def _candidate_record(candidate: Candidate, shared_words: tuple[Span, ...]) -> dict[str, Any]:
    sentence = candidate.sentence
    record: dict[str, Any] = {"edus": span_records(sentence.edu_spans)}
    if sentence.words != shared_words:
        record["words"] = span_records(sentence.words)
    if sentence.tree is not None:
        record["relations"] = [_without_nulls(relation.to_dict()) for relation in sentence.tree]
    scores = {"base_score": candidate.base_score, "reranker_score": candidate.reranker_score}
    return record | _without_nulls(scores)


def _without_nulls(record: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in record.items() if value is not None}


def _read_sentence(record: Any) -> tuple[str, list[Candidate]]:
    if not isinstance(record, dict):
        raise ValueError("expected one object a line, with 'id', 'text' and 'candidates'")
    if record.get("version", FORMAT_VERSION) != FORMAT_VERSION:
        raise ValueError(f"format version {record['version']!r}; this lmgc-hf reads version {FORMAT_VERSION}")
    if type(record.get("id")) not in (str, int):
        raise ValueError(f"'id' must be a string that names the sentence, not {record.get('id')!r}")
    if not isinstance(record.get("candidates"), list) or not record["candidates"]:
        raise ValueError("'candidates' must be a list of at least one candidate")
    candidates = []
    for number, entry in enumerate(record["candidates"], 1):
        try:
            candidates.append(_read_candidate(entry, record))
        except ValueError as error:
            raise ValueError(f"candidate {number}: {error}") from None
    if not any(entry.get("words") for entry in (record, *record["candidates"])):
        sentences = with_shared_words([each.sentence for each in candidates])
        candidates = [replace(each, sentence=new) for each, new in zip(candidates, sentences, strict=True)]
    return str(record["id"]), candidates


def _read_candidate(entry: Any, record: dict[str, Any]) -> Candidate:
    if not isinstance(entry, dict):
        raise ValueError(f"expected an object with 'edus' and 'base_score', not {entry!r}")
    words = entry.get("words") or record.get("words")
    sentence = sentence_from_record({**entry, "text": record.get("text"), "words": words})
    reranked = entry.get("reranker_score") is not None
    return Candidate(
        sentence, _score(entry, "base_score"), _score(entry, "reranker_score") if reranked else None
    )


def _score(entry: dict[str, Any], key: str) -> float:
    score = entry.get(key)
    if isinstance(score, bool) or not isinstance(score, int | float) or math.isnan(score):
        raise ValueError(f"'{key}' must be a number, not {score!r}")
    return float(score)
