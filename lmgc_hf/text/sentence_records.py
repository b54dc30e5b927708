"""An analysed sentence from a plain dict: a result of the pipeline, a corpus row, or a stored candidate."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from lmgc_hf.core.analyses import Sentence, Span
from lmgc_hf.core.records import build_forest, read_relations, read_spans
from lmgc_hf.core.trees import in_tree_order
from lmgc_hf.text.words import split_words, trimmed


def sentence_from_record(record: Mapping[str, Any]) -> Sentence:
    """From ``text`` and ``edus``, and any ``words`` and ``relations``. A ValueError names a fault."""
    text = record.get("text")
    if not isinstance(text, str) or not text.strip():
        raise ValueError(f"'text' must be the text of a sentence, not {text!r}")
    starts = [start for start, _ in _trimmed_spans(record, "edus")]
    words = _trimmed_spans(record, "words") if record.get("words") else split_words(text, starts)
    index_at = {start: index for index, (start, _) in enumerate(words)}
    if stray := [start for start in starts if start not in index_at]:
        raise ValueError(f"an EDU starts at offset {stray[0]}, where no word starts")
    tree = None if record.get("relations") is None else in_tree_order(read_relations(record, len(starts)))
    if tree is not None and len(build_forest(tree, len(starts))) > 1:
        raise ValueError(f"these {len(tree)} relation(s) are not one binary tree over {len(starts)} EDU(s)")
    return Sentence(text, words, tuple(index_at[start] for start in starts), tree)


def with_shared_words(analyses: Sequence[Sentence]) -> list[Sentence]:
    """One analysis may cut inside a word, as in ``it|'s``, and rerankers need the same words for all."""
    offsets = [[start for start, _ in analysis.edu_spans] for analysis in analyses]
    words = split_words(analyses[0].text, {start for starts in offsets for start in starts})
    index_at = {start: index for index, (start, _) in enumerate(words)}
    return [
        replace(analysis, words=words, edu_starts=tuple(index_at[start] for start in starts))
        for analysis, starts in zip(analyses, offsets, strict=True)
    ]


def _trimmed_spans(record: Mapping[str, Any], key: str) -> tuple[Span, ...]:
    return tuple(trimmed(record["text"], *span) for span in read_spans(record, key))
