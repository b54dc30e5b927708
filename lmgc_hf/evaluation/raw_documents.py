"""Scores for whole documents of running text, in which the pipeline must find the sentences too."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from lmgc_hf.data.rows import Row
from lmgc_hf.data.whole_documents import rebuild_documents
from lmgc_hf.document import Document
from lmgc_hf.document.sentence import Sentence
from lmgc_hf.document.trees import Relation, binarize
from lmgc_hf.scoring.counts import Counts, parseval_counts
from lmgc_hf.text.words import Span


def score_documents(
    parse: Callable[[list[str]], Iterable[Mapping[str, Any]]], rows: Iterable[Row], classes: Mapping[str, str]
) -> dict[str, float]:
    """F1 of each metric, where ``parse`` turns texts into results of the pipeline."""
    golds = rebuild_documents(rows)
    totals: dict[str, Counts] = defaultdict(Counts)
    for gold, result in zip(golds, parse([gold.text for gold in golds]), strict=True):
        for metric, counts in _count(gold, result, classes).items():
            totals[metric] += counts
    return {metric: total.f1 for metric, total in totals.items()}


def _count(gold: Document, result: Mapping[str, Any], classes: Mapping[str, str]) -> dict[str, Counts]:
    gold_edus, gold_tree = (
        [(edu.start, edu.end) for edu in gold.edus],
        [r for root in gold.roots for r in binarize(root)],
    )
    # A sentence with several roots is not a subtree of its document, and so has no gold nodes.
    roots = Counter(gold.edus[root.start].sentence for root in gold.roots)
    unscored = [span for index, span in enumerate(gold.sentences) if roots[index] > 1]
    edus = [(edu["start"], edu["end"]) for edu in result["edus"]]
    relations = [
        relation
        for relation in map(Relation.from_dict, result["relations"])
        if not any(
            start <= edus[relation.start][0] and edus[relation.end - 1][1] <= end for start, end in unscored
        )
    ]
    forests = _forest(gold.text, gold_edus, gold_tree), _forest(result["text"], edus, relations)
    sentence_starts, gold_starts, starts = (
        {start for start, _ in each} for each in (gold.sentences, gold_edus, edus)
    )
    return {
        "sentences": Counts.of(sentence_starts, {sentence["start"] for sentence in result["sentences"]}),
        "segmentation": Counts.of(gold_starts - sentence_starts, starts - sentence_starts),
        "disrpt": Counts.of(gold_starts, starts),
        **parseval_counts(*forests, classes),
        "relation_fine": parseval_counts(*forests)["relation"],
    }


def _forest(text: str, edus: Sequence[Span], relations: Sequence[Relation]) -> Sentence:
    """Parseval only compares nodes, so a document can pass for one sentence whose words are its EDUs."""
    return Sentence(text, tuple(edus), tuple(range(len(edus))), tuple(relations))
