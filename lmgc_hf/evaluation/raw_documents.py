"""Scores for whole documents of running text, in which the pipeline must find the sentences too."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from lmgc_hf.analyses import Sentence, Span
from lmgc_hf.data.rows import Row
from lmgc_hf.scoring import Counts, parseval_counts
from lmgc_hf.trees import Relation


@dataclass
class GoldDocument:
    """``unscored`` has the sentences that are not a subtree, and so have no gold nodes."""

    text: str = ""
    sentences: list[Span] = field(default_factory=list)
    edus: list[Span] = field(default_factory=list)
    relations: list[Relation] = field(default_factory=list)
    unscored: list[Span] = field(default_factory=list)

    def append(self, row: Row) -> None:
        if self.text:
            self.text += "\n\n" if row["starts_paragraph"] else " "
        start = len(self.text)
        self.text += row["text"]
        self.sentences.append((start, len(self.text)))
        self.relations += [Relation.from_dict(record).shifted(len(self.edus)) for record in row["relations"]]
        self.edus += [(start + edu["start"], start + edu["end"]) for edu in row["edus"]]
        if not row["is_subtree"]:
            self.unscored.append(self.sentences[-1])


def rebuild_documents(rows: Iterable[Row]) -> list[GoldDocument]:
    documents: dict[str, GoldDocument] = defaultdict(GoldDocument)
    for row in rows:
        documents[row["document"]].append(row)
    return list(documents.values())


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


def _count(gold: GoldDocument, result: Mapping[str, Any], classes: Mapping[str, str]) -> dict[str, Counts]:
    edus = [(edu["start"], edu["end"]) for edu in result["edus"]]
    relations = [
        relation
        for relation in map(Relation.from_dict, result["relations"])
        if not any(
            start <= edus[relation.start][0] and edus[relation.end - 1][1] <= end
            for start, end in gold.unscored
        )
    ]
    forests = _forest(gold.text, gold.edus, gold.relations), _forest(result["text"], edus, relations)
    sentence_starts, gold_starts, starts = (
        {start for start, _ in each} for each in (gold.sentences, gold.edus, edus)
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
