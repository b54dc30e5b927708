"""The paper's three tasks: what each way of picking a candidate predicts for gold sentences."""

from __future__ import annotations

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from tqdm import tqdm

from lmgc_hf.data.rows import is_in_task
from lmgc_hf.document.sentence import Candidate, Sentence
from lmgc_hf.models.analysis import Analysis
from lmgc_hf.models.options import Options
from lmgc_hf.models.rst import RSTModel
from lmgc_hf.scoring.scorer import PARSEVAL, Classes, Pair, Scorer

TREE_METRICS = (*PARSEVAL, "relation_fine")
_ORIGINAL = tuple(f"original_{metric}" for metric in (*PARSEVAL, "full", "relation_fine"))
METRICS = {
    "a": ("segmentation", "disrpt"),
    "b": (*TREE_METRICS, *_ORIGINAL),
    "c": ("segmentation", *TREE_METRICS, *_ORIGINAL),
}
_SENTENCES_PER_STEP = 256


class Predictor:
    """Runs ``RSTModel.decode``, as the pipeline does, and never twice on the same input."""

    def __init__(self, model: RSTModel, k: int | None = None, quantize: bool | None = None) -> None:
        self.model, self.k = model, k or model.config.num_candidates
        self.options = Options(num_candidates=self.k, quantize=quantize)
        self._known: dict[tuple[str, Sentence, Options], Analysis] = {}

    def analyze(self, golds: Sequence[Sentence], parse: bool = True) -> list[Analysis]:
        """From each sentence's text alone."""
        return self._decode([gold.unanalysed() for gold in golds], replace(self.options, parse=parse))

    def trees(self, segmented: Sequence[Sentence], rerank: bool = True) -> list[list[Candidate]]:
        """The ``k`` trees over each sentence's EDUs, with the winner first."""
        bare = [replace(sentence, tree=None) for sentence in segmented]
        return [each.trees[: self.k] for each in self._decode(bare, replace(self.options, rerank=rerank))]

    def _decode(self, sentences: Sequence[Sentence], options: Options) -> list[Analysis]:
        keys = [(sentence.id, sentence, options) for sentence in sentences]
        unseen = [key[1] for key in dict.fromkeys(keys) if key not in self._known]
        with tqdm(total=len(unseen), unit=" sentences", leave=False, disable=None if unseen else True) as bar:
            for start in range(0, len(unseen), _SENTENCES_PER_STEP):
                step = unseen[start : start + _SENTENCES_PER_STEP]
                for sentence, analysis in zip(step, self.model.decode(step, options), strict=True):
                    self._remember(sentence, options, analysis)
                bar.update(len(step))
        return [self._known[key] for key in keys]

    def _remember(self, sentence: Sentence, options: Options, analysis: Analysis) -> None:
        """A whole run also answers for each stage alone, and its trees include the base parser's choice."""
        self._known[sentence.id, sentence, options] = analysis
        if options.parse:
            segmented = replace(analysis.sentence, tree=None)
            self._known.setdefault((sentence.id, sentence, replace(options, parse=False)), analysis)
            self._known.setdefault((sentence.id, segmented, options), analysis)
            self._known.setdefault((sentence.id, segmented, replace(options, rerank=False)), analysis)


@dataclass
class Task:
    """One system's predictions for one task.

    Attributes:
        name: ``a``, ``b`` or ``c``.
        picks: A prediction for each sentence by ``oracle``, ``random``, ``base`` and ``reranked``. In task c,
            ``base`` uses no reranker at all, and ``base_parser`` is the first tree over the reranked EDUs.
    """

    name: str
    golds: Sequence[Sentence]
    classes: Classes
    picks: dict[str, list[Sentence]]
    _scorers: dict[str, Scorer] = field(default_factory=dict, init=False)

    @classmethod
    def of(
        cls, name: str, golds: Sequence[Sentence], classes: Classes, ranked: Sequence[Sequence[Candidate]]
    ) -> Task:
        """From each sentence's candidates, with the winner first."""
        proposed = list(map(_in_base_order, ranked))
        pairs = zip(golds, proposed, strict=True)
        picks = {
            "oracle": [oracle_segmentation(*p) if name == "a" else oracle_tree(*p, classes) for p in pairs],
            "random": list(map(random_pick, proposed)),
            "base": [own[0] for own in proposed],
            "reranked": [own[0].sentence for own in ranked],
        }
        return cls(name, golds, classes, picks)

    def scorer(self, pick: str) -> Scorer:
        if pick not in self._scorers:
            self._scorers[pick] = Scorer(self.golds, self.picks[pick], self.classes)
        return self._scorers[pick]

    def scores(self, pick: str, indices: Sequence[int] | None = None) -> dict[str, float]:
        """Each metric's F1 over all sentences, or over those at ``indices``."""
        scores = self.scorer(pick).f1(METRICS[self.name], indices)
        if "segmentation" in scores:
            total = self.scorer(pick).total("segmentation", indices)
            scores |= {"segmentation_precision": total.precision, "segmentation_recall": total.recall}
        return scores


def run_tasks(
    predictor: Predictor, golds: Sequence[Sentence], classes: Classes, edus: Sequence[Sentence] | None = None
) -> dict[str, Task]:
    """Those of tasks a, b and c that have any sentences.

    Args:
        edus: The segmentations that task c parses, if not the model's own.
    """
    b_golds, c_golds = ([gold for gold in golds if is_in_task(gold, task)] for task in "bc")
    # Both stages at once, since they may share one pass of the encoder.
    segmentations = [each.segmentations for each in predictor.analyze(c_golds, parse=edus is None)]
    tasks = {
        "a": segmentation_task(predictor, golds, classes),
        "b": Task.of("b", b_golds, classes, predictor.trees(b_golds)),
        "c": Task.of(
            "c", c_golds, classes, predictor.trees(edus or [own[0].sentence for own in segmentations])
        ),
    }
    picks, base_edus = tasks["c"].picks, [_in_base_order(own)[0] for own in segmentations]
    picks["base_parser"] = picks["base"]
    picks["base"] = [_in_base_order(own)[0] for own in predictor.trees(base_edus, rerank=False)]
    return {name: task for name, task in tasks.items() if task.golds}


def segmentation_task(predictor: Predictor, golds: Sequence[Sentence], classes: Classes) -> Task:
    """Task a."""
    return Task.of(
        "a", golds, classes, [each.segmentations for each in predictor.analyze(golds, parse=False)]
    )


def oracle_segmentation(gold: Sentence, candidates: Sequence[Sentence]) -> Sentence:
    """As in the paper: gold if it is a candidate, and otherwise the base model's first, not the closest."""
    return next(
        (each for each in candidates if Pair(gold, each).counts("segmentation").f1 == 100), candidates[0]
    )


def oracle_tree(
    gold: Sentence, candidates: Sequence[Sentence], classes: Mapping[str, str] | None = None
) -> Sentence:
    """As in the paper: the most nuclearity and relation hits, and the later candidate on a tie.

    One tree serves all metrics, so another pick can score higher on one of them. With ``classes``, fine
    labels decide among equals.
    """

    def merit(candidate: Sentence) -> tuple[int, int, int]:
        counts = Pair(gold, candidate, classes).counts
        hits = counts("nuclearity").matched + counts("relation").matched
        return hits, counts("relation_fine").matched, -counts("span").predicted

    return max(reversed(candidates), key=merit)


def random_pick(candidates: Sequence[Sentence], seed: int = 0) -> Sentence:
    """A uniform pick that depends only on the seed and the sentence, so a subset keeps its picks."""
    return random.Random(f"{seed} {candidates[0].text!a}").choice(candidates)


def _in_base_order(candidates: Sequence[Candidate]) -> list[Sentence]:
    return [each.sentence for each in sorted(candidates, key=lambda candidate: -candidate.base_score)]
