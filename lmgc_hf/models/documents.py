"""From a document to the sentences that the parts read, and from their analyses back to a document."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from lmgc_hf.core.analyses import Analysis, Candidate, Sentence, Span
from lmgc_hf.core.document import DocumentData, edus_at
from lmgc_hf.core.records import build_forest
from lmgc_hf.core.trees import Relation
from lmgc_hf.text.words import segmented_sentence, split_words


def sentences_of(document: DocumentData) -> list[Sentence]:
    """Each sentence, with the document's EDUs if it has any, or else with its words if it has those."""
    given = [(edu.start, edu.end) for edu in document.edus] or document.words or []
    sentences, done = [], 0
    for start, end in document.sentences:
        text, spans = document.text[start:end], []
        while done < len(given) and given[done][0] < end:
            spans.append((given[done][0] - start, given[done][1] - start))
            done += 1
        if document.edus:
            sentences.append(segmented_sentence(text, [first for first, _ in spans]))
        else:
            sentences.append(Sentence(text, tuple(spans) or split_words(text)))
    return sentences


def with_analyses(document: DocumentData, analyses: Sequence[Analysis], top_k: int) -> DocumentData:
    """The document with the EDUs and trees of its sentences, and above a ``top_k`` of 1 their rivals."""
    spans: list[Span] = []
    relations: list[Relation] = []
    alternatives = {}
    for index, ((offset, _), analysis) in enumerate(zip(document.sentences, analyses, strict=True)):
        if top_k > 1:
            alternatives[index] = [_alternative(tree, len(spans)) for tree in analysis.trees[:top_k]]
        relations += [relation.shifted(len(spans)) for relation in analysis.sentence.tree or ()]
        spans += [(offset + start, offset + end) for start, end in analysis.sentence.edu_spans]
    edus = edus_at(document.text, spans, document.sentences)
    return replace(document, edus=edus, roots=build_forest(relations, len(edus)), _alternatives=alternatives)


def _alternative(tree: Candidate, first_edu: int) -> dict[str, Any]:
    relations = [relation.shifted(first_edu).to_dict() for relation in tree.sentence.tree or ()]
    return {"relations": relations, "base_score": tree.base_score, "reranker_score": tree.reranker_score}
