"""From the analyses of a document's sentences back to a document."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from lmgc_hf.core.analyses import Analysis, Candidate
from lmgc_hf.core.document import DocumentData, edus_at
from lmgc_hf.core.records import build_forest
from lmgc_hf.core.trees import Relation, Tree
from lmgc_hf.text.readings import edu_spans


def with_analyses(
    document: DocumentData, analyses: Sequence[Analysis], top_k: int, links: Tree = ()
) -> DocumentData:
    """The document with the EDUs and trees of its sentences, and above a ``top_k`` of 1 their rivals.

    Args:
        links: Relations whose leaves are the sentences.
    """
    edges = [0]
    relations: list[Relation] = []
    alternatives = {}
    for index, analysis in enumerate(analyses):
        if top_k > 1:
            alternatives[index] = [_alternative(tree, edges[-1]) for tree in analysis.trees[:top_k]]
        relations += [relation.shifted(edges[-1]) for relation in analysis.sentence.tree or ()]
        edges.append(edges[-1] + len(analysis.sentence.edu_edges) - 1)
    relations += [link.over(edges) for link in links]
    spans = edu_spans(document, [analysis.sentence for analysis in analyses])
    edus = edus_at(document.text, spans, document.sentences)
    return replace(document, edus=edus, roots=build_forest(relations, len(edus)), _alternatives=alternatives)


def _alternative(tree: Candidate, first_edu: int) -> dict[str, Any]:
    relations = [relation.shifted(first_edu).to_dict() for relation in tree.sentence.tree or ()]
    return {"relations": relations, "base_score": tree.base_score, "reranker_score": tree.reranker_score}
