"""Scores for a model's signals, on gold trees and from raw text."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from lmgc_hf.data.signals import without_signals
from lmgc_hf.document import Document
from lmgc_hf.models.cache import Cache
from lmgc_hf.models.options import DEFAULT_OPTIONS, Options
from lmgc_hf.models.rst import RSTModel
from lmgc_hf.scoring.signals import SIGNAL_METRICS, SignalPair
from lmgc_hf.scoring.statistics import Counts, calibration, paired_bootstrap
from lmgc_hf.text.printing import Table, printable

CONDITIONS = {"gold_trees": "Gold trees", "raw_text": "Raw text"}


class SignalScores:
    """From raw text, a model with a linker makes one tree for each document."""

    def __init__(
        self,
        model: RSTModel,
        golds: Sequence[Document],
        options: Options = DEFAULT_OPTIONS,
        cache: Cache | None = None,
    ) -> None:
        options = replace(options, signals=True, scope="document" if model.linker else "sentence")
        trees = replace(options, keep="all", scope="sentence")
        found = {
            "gold_trees": model.predict(list(map(without_signals, golds)), trees, cache),
            "raw_text": model.predict([Document(text=gold.text) for gold in golds], options, cache),
        }
        self.pairs = {name: list(map(SignalPair, golds, own)) for name, own in found.items()}

    def summary(self) -> dict[str, Any]:
        """Ready for JSON, in percent, for each of the ``CONDITIONS``."""
        return {name: summary_of(pairs) for name, pairs in self.pairs.items()}

    def p_values(self, baseline: "SignalScores", samples: int) -> dict[str, float]:
        """For each condition, the paired bootstrap over documents of the markers' F1."""
        counts = [
            {name: [pair.counts("markers") for pair in own] for name, own in each.pairs.items()}
            for each in (self, baseline)
        ]
        return {name: paired_bootstrap(counts[0][name], counts[1][name], samples) for name in CONDITIONS}


def summary_of(pairs: Sequence[SignalPair]) -> dict[str, Any]:
    """Each metric; ``subtypes`` again for each type and each subtype; and the error of the scores."""

    def scores(metric: str, of: tuple[str, ...] = ()) -> dict[str, float]:
        total = sum((pair.counts(metric, of) for pair in pairs), Counts())
        shares = {name: round(getattr(total, name), 2) for name in ("precision", "recall", "f1")}
        return {"gold": total.gold, "predicted": total.predicted, **shares}

    kinds = sorted({item[1:3] for pair in pairs for item, _ in (*pair.gold, *pair.predicted)})
    outcomes = [(signal.score or 0.0, is_right) for pair in pairs for signal, is_right in pair.outcomes()]
    error = round(100 * calibration(outcomes)["expected_calibration_error"], 2) if outcomes else None
    return {
        **{metric: scores(metric) for metric in SIGNAL_METRICS},
        "by_type": {kind: scores("subtypes", (kind,)) for kind in dict(kinds)},
        "by_subtype": {" ".join(kind): scores("subtypes", kind) for kind in kinds},
        "calibration_error": error,
    }


def signal_report(results: Mapping[str, Any]) -> str:
    """What ``lmgc evaluate --signals`` prints."""
    opening = f"{results['corpus']}, {results['split']}: {results['documents']} documents with signals."
    lines = (
        printable(" ".join([opening, *results["notes"]])),
        *(table.to_text() for table in _tables(results)),
    )
    return "\n\n".join(lines)


def _tables(results: Mapping[str, Any]) -> Iterator[Table]:
    systems = results["systems"]
    runs = [
        (name, title, own[condition])
        for name, own in systems.items()
        for condition, title in CONDITIONS.items()
    ]

    def figures(scores: Mapping[str, float]) -> list[str]:
        return [f"{scores['gold']:,}", *(f"{scores[name]:.2f}" for name in ("precision", "recall", "f1"))]

    header = ["System", "Input", "", "In gold", "Precision", "Recall", "F1"]
    errors = (f"{own['calibration_error']} for {name}, {title.lower()}" for name, title, own in runs)
    note = (
        f"These metrics are this package's own. Expected calibration error, in points: {'; '.join(errors)}."
    )
    rows = [
        [name, title, each.title(), *figures(own[each])]
        for name, title, own in runs
        for each in SIGNAL_METRICS
    ]
    yield Table("Signals", header, rows, note, name_columns=3)
    rows = [
        [name, title, kind, *figures(scores)]
        for name, title, own in runs
        for kind, scores in own["by_type"].items()
    ]
    yield Table("Subtypes of each relation, by type", header, rows, name_columns=3)
    if rows := [
        [name, CONDITIONS[each], f"{p:.4f}"]
        for name, own in systems.items()
        for each, p in own.get("p_values", {}).items()
    ]:
        note = "A paired bootstrap over documents, of the markers' F1."
        yield Table(
            f"Is it better than {results['baseline']}?", ["System", "Input", "p"], rows, note, name_columns=2
        )
