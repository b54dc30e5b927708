"""The scorer as ``evaluate`` metrics.

A prediction or a reference is one sentence: a result of the pipeline, or a row of a corpus. For
``scope="document"`` it is a result, or ``Document.to_dict()``.
"""

from collections.abc import Iterable, Mapping, Sequence

import evaluate
from datasets import Features

from lmgc_hf.data.builder import features
from lmgc_hf.document import Document
from lmgc_hf.document.schema import RANGE, RELATION, Record, checked, without
from lmgc_hf.scoring.scorer import PARSEVAL, Scorer
from lmgc_hf.text.sentences import split_sentences

_SCORED = {"text": str, "sentences": [RANGE], "edus": [RANGE], "relations": [without(RELATION, "score")]}


class _SentenceMetric(evaluate.Metric):
    """Keeps of each record only what is scored, since ``evaluate`` refuses keys that it was not told of."""

    def _info(self) -> evaluate.MetricInfo:
        columns = Features(features({"predictions": _SCORED, "references": _SCORED}))
        return evaluate.MetricInfo(description=self.__doc__, citation="", features=columns)

    def add_batch(self, *, predictions: Iterable[Record] = (), references: Iterable[Record] = ()) -> None:
        """Adds sentences for the next ``compute``."""
        super().add_batch(
            predictions=_scored(predictions, "predictions"), references=_scored(references, "references")
        )

    def add(self, *, prediction: Record, reference: Record) -> None:
        """Adds one sentence for the next ``compute``."""
        self.add_batch(predictions=[prediction], references=[reference])


class SegmentationMetric(_SentenceMetric):
    """Precision, recall and F1 of EDU boundaries inside sentences. ``disrpt=True`` counts every EDU start."""

    def _compute(
        self, predictions: Sequence[Record], references: Sequence[Record], disrpt: bool = False
    ) -> dict[str, float]:
        scorer = Scorer(_documents(references, "references"), _documents(predictions, "predictions"))
        total = scorer.total("disrpt" if disrpt else "boundaries")
        return {"precision": total.precision, "recall": total.recall, "f1": total.f1}


class ParsevalMetric(_SentenceMetric):
    """RST-Parseval F1 for span, nuclearity and relation.

    ``original=True`` gives original Parseval, and ``classes`` maps labels to coarse classes.
    ``scope="document"`` scores whole trees by original Parseval, and adds ``above_sentence_full`` and so on
    for the nodes that cross the reference's sentences. A forest is refused, since it would score too well.

    >>> result = parser("We left early because they waited.")
    >>> ParsevalMetric().compute(predictions=[result], references=[result])
    {'span': 100.0, 'nuclearity': 100.0, 'relation': 100.0}
    """

    def _compute(
        self,
        predictions: Sequence[Record],
        references: Sequence[Record],
        original: bool = False,
        classes: Mapping[str, str] | None = None,
        scope: str = "sentence",
    ) -> dict[str, float]:
        if scope not in ("sentence", "document"):
            raise ValueError(f"scope must be 'sentence' or 'document', not {scope!r}")
        golds, found = _trees(references, "references"), _trees(predictions, "predictions")
        if scope == "sentence" and not original:
            return Scorer(golds, found, classes).f1(PARSEVAL)
        metrics = {metric: f"original_{metric}" for metric in (*PARSEVAL, "full")}
        if scope == "document":
            metrics |= {f"above_sentence_{metric}": f"above_sentence_{metric}" for metric in metrics}
            for gold, own in zip(golds, found, strict=False):
                gold.sentences = gold.sentences or own.sentences or split_sentences(gold.text)
        scorer = Scorer(golds, found, classes)
        return {name: scorer.total(metric).f1 for name, metric in metrics.items()}


def _scored(records: Iterable[Record], side: str) -> list[Record]:
    kept = (checked(record, _SCORED, f"{side}[{index}]") for index, record in enumerate(records))
    return [record | {key: record[key] or [] for key in ("sentences", "relations")} for record in kept]


def _documents(records: Sequence[Record], side: str) -> list[Document]:
    documents = []
    for index, record in enumerate(records):
        try:
            documents.append(Document.from_dict(record))
        except ValueError as error:
            raise ValueError(f"{side}[{index}]: {error}") from None
    return documents


def _trees(records: Sequence[Record], side: str) -> list[Document]:
    documents = _documents(records, side)
    for index, each in enumerate(documents):
        if len(each.roots) > 1:
            count = len(each.relations())
            cause = f"these {count} relation(s) are not one binary tree over {len(each.edus)} EDU(s)"
            raise ValueError(f"{side}[{index}]: {cause}")
    return documents
