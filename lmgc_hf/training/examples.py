"""What a reranker learns from and is judged on: gold analyses beside a base model's candidates."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch
from tqdm.auto import tqdm

from lmgc_hf.bundled import resolve_model
from lmgc_hf.data.corpus import labels_of
from lmgc_hf.data.rows import Row, is_in_task, row_to_sentence
from lmgc_hf.document.labels import label_classes
from lmgc_hf.document.sentence import Candidate, Sentence
from lmgc_hf.models.rst import RSTModel
from lmgc_hf.runtime.encoders import Runtime
from lmgc_hf.scoring.scorer import PARSEVAL, Scorer

KINDS = {"segmentation": "segmentation", "tree": "gold_edus"}  # The task that each kind of candidate is for.
METRICS = {"segmentation": ("segmentation",), "tree": PARSEVAL}
_SENTENCES_AT_ONCE = 1000


@dataclass(frozen=True)
class RerankingExample:
    """A gold analysis, and a base model's candidates for the same words, best first."""

    gold: Sentence
    candidates: Sequence[Candidate]

    def within(self, margin: float) -> list[Sentence]:
        """The candidates that are at most ``margin`` nats behind the best."""
        floor = max((candidate.base_score for candidate in self.candidates), default=0.0) - margin
        return [candidate.sentence for candidate in self.candidates if candidate.base_score >= floor]


def make_candidates(
    model: Any, split: Iterable[Row | Sentence], kind: str = "tree", num_candidates: int = 20
) -> list[RerankingExample]:
    """A dataset for ``GenerativeClassifierTrainer``: a split's sentences, with a model's best analyses.

    Args:
        model: A pipeline, an ``RSTModel``, a folder, a Hub id or a bundled model's name.
        split: A split of ``load_corpus``, some of its rows, or the ``sentence_views`` of documents.
        kind: ``tree``, over the gold EDUs of the sentences that have a tree, or ``segmentation``.
        num_candidates: The paper's k.

    >>> split = lmgc_hf.load_corpus("GUM", split="validation", verbose=False)
    >>> examples = lmgc_hf.make_candidates("out", split, "segmentation", num_candidates=3)
    >>> len(examples) == len(split), len(examples[0].candidates)
    (True, 3)
    """
    if kind not in KINDS:
        raise ValueError(f"kind must be {' or '.join(KINDS)}, not {kind!r}")
    if type(num_candidates) is not int or num_candidates < 1:
        raise ValueError(f"num_candidates must be a whole number from 1 up, not {num_candidates!r}")
    model = getattr(model, "model", model)
    model = model.eval() if isinstance(model, RSTModel) else RSTModel.from_pretrained(resolve_model(model))
    golds = gold_sentences(split, kind)
    proposed = base_candidates(model, golds, num_candidates, model.runtime(), [kind])[kind]
    return [RerankingExample(gold, proposed[index]) for index, gold in enumerate(golds)]


def gold_sentences(split: Iterable[Row | Sentence], kind: str) -> list[Sentence]:
    """The gold analyses that a reranker of this ``kind`` learns from."""
    rows = list(split)
    if rows and isinstance(rows[0], str):
        raise TypeError(
            f"expected one split of a corpus, such as corpus['train'], but its first row is {rows[0]!r}"
        )
    sentences = (row if isinstance(row, Sentence) else row_to_sentence(row) for row in rows)
    golds = [sentence for sentence in sentences if is_in_task(sentence, KINDS[kind])]
    return golds if kind == "tree" else [replace(gold, tree=None) for gold in golds]


def choice_scores(golds: Sequence[Sentence], chosen: Sequence[Sentence], kind: str) -> dict[str, float]:
    """What a part is selected by: segmentation F1, or for trees RST-Parseval F1 on coarse labels."""
    scores = Scorer(golds, chosen, label_classes(labels_of([*golds, *chosen]))).f1(METRICS[kind])
    return {f"{metric}_f1": score for metric, score in scores.items()}


@torch.no_grad()
def base_candidates(
    model: RSTModel, golds: Sequence[Sentence], k: int, runtime: Runtime, kinds: Sequence[str] = tuple(KINDS)
) -> dict[str, dict[int, list[Candidate]]]:
    """For each kind, the ``k`` best candidates by the sentence's index. Only gold trees get rivals."""
    found: dict[str, dict[int, list[Candidate]]] = {kind: {} for kind in kinds}
    for start in tqdm(range(0, len(golds), _SENTENCES_AT_ONCE), "candidates", unit_scale=_SENTENCES_AT_ONCE):
        group = golds[start : start + _SENTENCES_AT_ONCE]
        is_read = "segmentation" in kinds or model.parser.shares_encoder
        states = model.segmenter.encode(group, runtime) if is_read else []
        for kind in kinds:
            part = model.parser if kind == "tree" else model.segmenter
            indices = [index for index, gold in enumerate(group) if gold.tree or kind != "tree"]
            shared = [states[index] for index in indices] if kind != "tree" or part.shares_encoder else None
            proposed = part.propose([group[index] for index in indices], k, runtime, shared)
            found[kind].update(zip((start + index for index in indices), proposed, strict=True))
    return found
