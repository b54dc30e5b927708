"""What validation says of a reranker: how much its opinion should count, and whether it helps at all."""

from collections.abc import Sequence

from lmgc_hf.document.sentence import Candidate, Sentence
from lmgc_hf.evaluation.tasks import oracle_segmentation, oracle_tree
from lmgc_hf.reranking import Mixing
from lmgc_hf.scoring.scorer import Pair
from lmgc_hf.scoring.statistics import Counts, paired_bootstrap
from lmgc_hf.training.examples import METRICS, RerankingExample, choice_scores

# Few and coarse, because a validation set cannot tell finer steps apart.
_RERANKER_WEIGHTS = (0.25, 0.5, 0.75, 1.0, 1.5, 2.0, 3.0)
# A mean over a sequence's tokens differs far less between candidates than a sum over its labels.
_MEAN_SCALE = 10
# Lenient, since a validation split is small, but a gain on one sentence does not pass.
_HIGHEST_P_VALUE = 0.2


def tune_mixing(
    kind: str,
    margin: float | None,
    examples: Sequence[RerankingExample],
    scored: Sequence[Sequence[Candidate]],
    scoring: str = "labels",
) -> Mixing:
    """The weight of the reranker against the base model that does best on scored validation candidates."""

    def quality(mixing: Mixing) -> float:
        chosen = [mixing.order(group)[0].sentence for group in scored]
        return sum(choice_scores([example.gold for example in examples], chosen, kind).values())

    scale = 1 if scoring == "labels" else _MEAN_SCALE
    mixings = [Mixing(1.0, scale * weight, margin) for weight in _RERANKER_WEIGHTS]
    return mixings[middle_of_best([quality(mixing) for mixing in mixings])]


def middle_of_best(scores: Sequence[float]) -> int:
    """The index that does best with its neighbours, since a lone peak rests on a few sentences."""
    padded = [scores[0], *scores, scores[-1]]
    return max(range(len(scores)), key=lambda i: padded[i] + 2 * padded[i + 1] + padded[i + 2])


def beats_base(examples: Sequence[RerankingExample], chosen: Sequence[Sentence], kind: str) -> bool:
    """Whether these choices are better than the base model's first, by more than chance would make them."""

    def counts(gold: Sentence, predicted: Sentence) -> Counts:
        return sum(map(Pair(gold, predicted).counts, METRICS[kind]), Counts())

    ours = [counts(example.gold, each) for example, each in zip(examples, chosen, strict=True)]
    base = [counts(example.gold, example.candidates[0].sentence) for example in examples]
    return bool(examples) and paired_bootstrap(ours, base) < _HIGHEST_P_VALUE


def best_possible(examples: Sequence[RerankingExample], mixing: Mixing, kind: str) -> list[Sentence]:
    """What a perfect reranker would choose among the candidates that it is asked about."""
    oracle = oracle_tree if kind == "tree" else oracle_segmentation
    return [
        oracle(example.gold, [each.sentence for each in mixing.contenders(example.candidates)])
        for example in examples
    ]
