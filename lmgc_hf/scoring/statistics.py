"""Counts and their F1, whether a gain is significant, and whether scores mean what they say."""

from __future__ import annotations

from collections.abc import Hashable, Sequence, Set
from dataclasses import dataclass
from typing import Any

_RESAMPLED_CELLS = 2_000_000  # Bounds the memory of one block of samples.


@dataclass(frozen=True)
class Counts:
    """Items matched, predicted and in gold. Add counts to pool them. Scores are in percent.

    With nothing to find and nothing predicted, every score is 100.
    """

    matched: int = 0
    predicted: int = 0
    gold: int = 0

    @classmethod
    def of(cls, gold: Set[Hashable], predicted: Set[Hashable]) -> Counts:
        return cls(len(gold & predicted), len(predicted), len(gold))

    def __add__(self, other: Counts) -> Counts:
        return Counts(self.matched + other.matched, self.predicted + other.predicted, self.gold + other.gold)

    def __radd__(self, other: int) -> Counts:
        """Lets ``sum`` start from its default of 0."""
        return self if other == 0 else NotImplemented

    @property
    def precision(self) -> float:
        return self._percent_of(self.predicted)

    @property
    def recall(self) -> float:
        return self._percent_of(self.gold)

    @property
    def f1(self) -> float:
        return self._percent_of((self.predicted + self.gold) / 2)

    def _percent_of(self, total: float) -> float:
        if not total:
            return 0.0 if self.predicted or self.gold else 100.0
        return 100 * self.matched / total


def paired_bootstrap(
    system: Sequence[Counts], baseline: Sequence[Counts], samples: int = 10_000, seed: int = 0
) -> float:
    """The one-sided p-value that ``system`` has no higher micro F1 than ``baseline`` (Koehn, 2004).

    Both hold one ``Counts`` for each sentence, in the same order. Sentences are drawn with replacement,
    the same ones for both. The result is never below ``1 / (samples + 1)``.
    """
    import numpy as np  # It is slow to import, and the command line starts without it.

    if len(system) != len(baseline) or not system:
        raise ValueError(f"expected counts for the same sentences, not {len(system)} and {len(baseline)}")
    if samples < 1:
        raise ValueError(f"the bootstrap needs at least one sample, not {samples}")
    table = [
        (ours.matched, ours.predicted + ours.gold, theirs.matched, theirs.predicted + theirs.gold)
        for ours, theirs in zip(system, baseline, strict=True)
    ]
    # Many sentences have equal counts, and only how often each kind is drawn matters.
    kinds, frequencies = np.unique(np.array(table), axis=0, return_counts=True)
    generator = np.random.default_rng(seed)
    block, no_gain = max(_RESAMPLED_CELLS // len(kinds), 1), 0
    for done in range(0, samples, block):
        draws = generator.multinomial(len(table), frequencies / len(table), min(block, samples - done))
        totals = draws @ kinds
        f1 = np.where(totals[:, 1::2] > 0, 2 * totals[:, ::2] / np.maximum(totals[:, 1::2], 1), 1.0)
        no_gain += int((f1[:, 0] <= f1[:, 1]).sum())
    return (no_gain + 1) / (samples + 1)


def calibration(outcomes: Sequence[tuple[float, bool]], bin_count: int = 10) -> dict[str, Any]:
    """Expected calibration error over equal-width bins, from each prediction's score and outcome.

    The error is the gap between a bin's mean score and its share of right predictions, averaged with the
    bins' sizes as weights. All figures are fractions.
    """
    import numpy as np

    if not outcomes:
        raise ValueError("calibration needs at least one scored prediction")
    scores, right = np.array(outcomes, dtype=float).T
    indices = np.clip((scores * bin_count).astype(int), 0, bin_count - 1)
    bins = [
        {
            "from": index / bin_count,
            "to": (index + 1) / bin_count,
            "relations": int((indices == index).sum()),
            "mean_score": float(scores[indices == index].mean()),
            "accuracy": float(right[indices == index].mean()),
        }
        for index in sorted(set(indices.tolist()))
    ]
    error = sum(each["relations"] * abs(each["mean_score"] - each["accuracy"]) for each in bins) / len(scores)
    return {
        "expected_calibration_error": error,
        "relations": len(scores),
        "mean_score": float(scores.mean()),
        "accuracy": float(right.mean()),
        "bins": bins,
    }
