"""The pipeline's output: analyses of sentences, joined into one plain dict for their document."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from lmgc_hf.analyses import Analysis, Sentence
from lmgc_hf.inputs import Request


def build_result(request: Request, analyses: Sequence[Analysis], top_k: int = 1) -> dict[str, Any]:
    sentences: list[dict[str, Any]] = []
    edus: list[dict[str, Any]] = []
    relations, words = [], []
    for index, (offset, analysis) in enumerate(zip(request.offsets, analyses, strict=True)):
        sentence, first_edu = analysis.sentence, len(edus)
        sentences.append({"start": offset, "end": offset + len(sentence.text)})
        if top_k > 1:
            sentences[-1]["alternatives"] = [
                {
                    "relations": _relations(tree.sentence, first_edu),
                    "base_score": tree.base_score,
                    "reranker_score": tree.reranker_score,
                }
                for tree in analysis.trees[:top_k]
            ]
        edus += [
            {
                "text": sentence.text[start:end],
                "start": offset + start,
                "end": offset + end,
                "sentence": index,
            }
            for start, end in sentence.edu_spans
        ]
        relations += _relations(sentence, first_edu)
        if request.keeps_words:
            words += [{"start": offset + start, "end": offset + end} for start, end in sentence.words]
    result = {
        "id": request.id,
        "text": request.text,
        "sentences": sentences,
        "edus": edus,
        "relations": relations,
    }
    return {**result, "words": words} if request.keeps_words else result


def _relations(sentence: Sentence, first_edu: int) -> list[dict[str, Any]]:
    return [relation.shifted(first_edu).to_dict() for relation in sentence.tree or ()]
