"""The scores of ``lmgc_hf.core.scoring`` as ``evaluate`` metrics.

A prediction or a reference is one sentence: a result of the pipeline, or a row of a corpus. For
``scope="document"`` it is a result, or ``Document.to_dict()``.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import evaluate
from datasets import Features, Value

from lmgc_hf.data.builder import SENTENCE_FEATURES
from lmgc_hf.document.sentence import Sentence, sentence_from_record
from lmgc_hf.scoring.counts import (
    Counts,
    disrpt_counts,
    document_counts,
    original_parseval_counts,
    paired,
    parseval_counts,
    segmentation_counts,
)
from lmgc_hf.text.sentences import split_sentences

Record = Mapping[str, Any]
_ANALYSIS = {"text": Value("string"), **{key: SENTENCE_FEATURES[key] for key in ("edus", "relations")}}
_ANALYSIS["sentences"] = SENTENCE_FEATURES["edus"]


class _SentenceMetric(evaluate.Metric):
    """Keeps of each record only what is scored, since ``evaluate`` refuses keys that it was not told of."""

    def _info(self) -> evaluate.MetricInfo:
        features = Features({"predictions": _ANALYSIS, "references": _ANALYSIS})
        return evaluate.MetricInfo(description=self.__doc__, citation="", features=features)

    def add_batch(self, *, predictions: Iterable[Record] = (), references: Iterable[Record] = ()) -> None:
        """Adds sentences for the next ``compute``."""
        super().add_batch(predictions=[*map(_scored, predictions)], references=[*map(_scored, references)])

    def add(self, *, prediction: Record, reference: Record) -> None:
        """Adds one sentence for the next ``compute``."""
        self.add_batch(predictions=[prediction], references=[reference])


class SegmentationMetric(_SentenceMetric):
    """Precision, recall and F1 of EDU boundaries inside sentences. ``disrpt=True`` counts every EDU start."""

    def _compute(
        self, predictions: Sequence[Record], references: Sequence[Record], disrpt: bool = False
    ) -> dict[str, float]:
        count = disrpt_counts if disrpt else segmentation_counts
        total = sum((count(*pair) for pair in _pairs(references, predictions, with_trees=False)), Counts())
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
        pairs = _pairs(references, predictions, with_trees=True)
        if scope == "document":
            records = zip(pairs, references, predictions, strict=True)
            counts = [
                _document_counts(*pair, gold["sentences"] or own["sentences"], classes)
                for pair, gold, own in records
            ]
        elif scope == "sentence":
            counts = [
                (original_parseval_counts if original else parseval_counts)(*pair, classes) for pair in pairs
            ]
        else:
            raise ValueError(f"scope must be 'sentence' or 'document', not {scope!r}")
        return {metric: sum((each[metric] for each in counts), Counts()).f1 for metric in counts[0]}


def _document_counts(
    gold: Sentence, predicted: Sentence, sentences: Sequence[Record], classes: Mapping[str, str] | None
) -> dict[str, Counts]:
    starts = [sentence["start"] for sentence in sentences] or [
        start for start, _ in split_sentences(gold.text)
    ]
    counts = document_counts(gold, predicted, starts, classes)
    return counts["all"] | {
        f"above_sentence_{metric}": each for metric, each in counts["above_sentence"].items()
    }


def _scored(record: Record) -> dict[str, Any]:
    return {
        "text": record["text"],
        "edus": [{key: edu[key] for key in ("start", "end")} for edu in record["edus"]],
        "sentences": [{key: each[key] for key in ("start", "end")} for each in record.get("sentences") or ()],
        "relations": [
            {key: relation[key] for key in ("left", "right", "nuclearity", "label")}
            for relation in record.get("relations", ())
        ],
    }


def _pairs(
    references: Sequence[Record], predictions: Sequence[Record], with_trees: bool
) -> Iterator[tuple[Sentence, Sentence]]:
    def read(records: Sequence[Record], side: str) -> Iterator[Sentence]:
        for index, record in enumerate(records):
            try:
                yield sentence_from_record(record if with_trees else {**record, "relations": None})
            except ValueError as error:
                raise ValueError(f"{side}[{index}]: {error}") from None

    return paired(list(read(references, "references")), list(read(predictions, "predictions")))
