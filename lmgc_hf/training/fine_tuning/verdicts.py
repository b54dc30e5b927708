"""Whether validation shows that reranking helps, and the scores before and after a run."""

from collections.abc import Mapping, Sequence
from typing import Any

from lmgc_hf.data.rows import Row
from lmgc_hf.document import Document
from lmgc_hf.document.sentence import Sentence
from lmgc_hf.evaluation.document_trees import TreeScores
from lmgc_hf.evaluation.summary import summarize
from lmgc_hf.models.rst import RSTModel
from lmgc_hf.scoring.counts import parseval_counts, segmentation_counts
from lmgc_hf.scoring.statistics import paired_bootstrap
from lmgc_hf.text.printing import Table
from lmgc_hf.training.examples import RerankingExample

# Lenient, since a validation split is small, but a gain on one sentence does not pass.
_HIGHEST_P_VALUE = 0.2
_SENTENCE_MEASURES = {
    "Segmentation": ("segmentation", "f1"),
    "Gold EDUs: span": ("gold_edus", "span"),
    "Gold EDUs: nuclearity": ("gold_edus", "nuclearity"),
    "Gold EDUs: relation": ("gold_edus", "relation"),
    "Predicted EDUs: relation": ("predicted_edus", "relation"),
}


def beats_base(examples: Sequence[RerankingExample], chosen: Sequence[Sentence], kind: str) -> bool:
    """Whether these choices are better than the base model's first, by more than chance would make them."""

    def counts(gold: Sentence, predicted: Sentence) -> Any:
        if kind == "segmentation":
            return segmentation_counts(gold, predicted)
        return sum(parseval_counts(gold, predicted).values())

    ours = [counts(example.gold, each) for example, each in zip(examples, chosen, strict=True)]
    base = [counts(example.gold, example.candidates[0].sentence) for example in examples]
    return bool(examples) and paired_bootstrap(ours, base) < _HIGHEST_P_VALUE


def held_out_scores(
    model: RSTModel, rows: Sequence[Row], documents: Sequence[Document], corpora: Sequence[str] = ()
) -> dict[str, Any]:
    """The model's scores on a split, under the keys of ``training.json``."""
    scores: dict[str, Any] = {"sentences": summarize(model, rows, corpora)}
    if model.linker is not None and documents:
        scores["documents"] = TreeScores(model, documents).summary(corpora=corpora)
    return scores


def before_and_after(before: Mapping[str, Any], after: Mapping[str, Any], title: str, note: str) -> Table:
    """Two results of ``held_out_scores`` side by side."""
    first, second = _measures(before), _measures(after)
    rows = [
        [name, f"{first[name]:.2f}" if name in first else "-", f"{score:.2f}"]
        for name, score in second.items()
    ]
    return Table(title, ["", "Before", "After"], rows, note)


def _measures(scores: Mapping[str, Any]) -> dict[str, float]:
    tasks = scores["sentences"]["reranked"]
    measures = {
        name: tasks[task][metric] for name, (task, metric) in _SENTENCE_MEASURES.items() if task in tasks
    }
    if not (documents := scores.get("documents")):
        return measures
    whole = {"segmentation": documents["segmentation"]["raw_text"], **documents["raw_text"]["coarse"]["all"]}
    return measures | {f"Whole documents from raw text: {metric}": score for metric, score in whole.items()}
