"""The paper's Figures 4 to 6, and pictures of the scores by genre and of calibration."""

import io
import textwrap
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.manifold import TSNE

from lmgc_hf.evaluation.systems import NO_NODE
from lmgc_hf.text.printing import printable

_BASE, _RERANKED, _MUTED = "#d55e00", "#0072b2", "#999999"  # Told apart with any colour vision.
# Without parse_math, a label or a name with two dollar signs would be read as a formula.
_STYLE = {"text.parse_math": False, "font.size": 9, "axes.spines.top": False, "axes.spines.right": False}


def to_png(draw: Callable[[], Figure]) -> bytes:
    """The picture that ``draw`` makes."""
    with matplotlib.rc_context(_STYLE):  # type: ignore[arg-type]
        picture = io.BytesIO()
        draw().savefig(picture, format="png", dpi=150)
    return picture.getvalue()


def relation_figure(
    name: str, scores: Mapping[str, Mapping[str, float]], frequencies: Mapping[str, int]
) -> Figure:
    """Figure 4: F1 by relation."""
    labels = sorted(scores["base"], key=lambda label: -frequencies.get(label, 0))
    figure = _figure(f"{name}: F1 by relation, from gold EDUs", 8, 1.6 + 0.26 * len(labels))
    dots, bars = figure.subplots(1, 2, sharey=True, width_ratios=[3, 1])
    _dot_rows(dots, labels, {pick: [scores[pick][label] for label in labels] for pick in scores})
    dots.set(xlabel="RST-Parseval relation F1", xlim=(-3, 103))
    counts = [frequencies.get(label, 0) for label in labels]
    drawn = bars.barh(range(len(labels)), counts, fill=False, edgecolor=_MUTED)
    bars.bar_label(drawn, [f"{count:,}" for count in counts], padding=2)
    bars.set(xlabel="Nodes in train", xticks=[], xlim=(0, 1.4 * max(*counts, 1)))
    figure.legend(loc="outside lower center", ncols=2, frameon=False)
    return figure


def confusion_figure(name: str, confusion: Mapping[str, Mapping[str, int]]) -> Figure:
    """Figure 5: which relation is taken for which."""
    golds = list(confusion)
    extra = {label for row in confusion.values() for label in row} - {*golds, NO_NODE}
    columns = [*golds, *sorted(extra), NO_NODE]
    counts = np.array([[confusion[gold].get(label, 0) for label in columns] for gold in golds])
    shares = 100 * counts / counts.sum(axis=1, keepdims=True)
    figure = _figure(
        f"{name}: percent of each gold relation's nodes", 3 + 0.33 * len(columns), 2 + 0.3 * len(golds)
    )
    axes = figure.subplots()
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=100)
    for (row, column), share in np.ndenumerate(shares):
        if share > 0.5:
            color = "white" if share > 55 else "black"
            axes.text(column, row, f"{share:.0f}", ha="center", va="center", fontsize=7, color=color)
    axes.set_xticks(
        range(len(columns)), map(printable, columns), rotation=45, ha="right", rotation_mode="anchor"
    )
    axes.set_yticks(
        range(len(golds)), [f"{printable(gold)} ({sum(confusion[gold].values()):,})" for gold in golds]
    )
    axes.set(xlabel="Predicted", ylabel="Gold")
    return figure


def embedding_figure(name: str, embeddings: Mapping[str, Sequence[float]]) -> Figure:
    """Figure 6: label embeddings by t-SNE."""
    tokens = list(embeddings)
    perplexity = min(30.0, max((len(tokens) - 1) / 3, 1.0))
    projection = TSNE(perplexity=perplexity, method="exact", init="pca", random_state=0)
    points = projection.fit_transform(np.array([embeddings[token] for token in tokens]))
    side = 4 + 0.75 * len(tokens) ** 0.5
    figure = _figure(f"{name}: t-SNE of label embeddings", side, 0.8 * side)
    axes = figure.subplots()
    for bracket, label, color, marker in (("(", "opening", _RERANKED, "o"), (")", "closing", _BASE, "s")):
        chosen = [token[0] == bracket for token in tokens]
        axes.scatter(
            points[chosen, 0], points[chosen, 1], s=16, color=color, marker=marker, label=f"{label} bracket"
        )
    axes.margins(0.15, 0.06)
    axes.set(xticks=[], yticks=[])
    figure.legend(loc="outside lower center", ncols=2, frameon=False)
    _label_points(figure, axes, tokens, points)
    return figure


def genre_figure(name: str, genres: Mapping[str, Mapping[str, Any]]) -> Figure:
    """F1 by genre."""
    panels = {
        "a": "a: segmentation F1",
        "b": "b: relation F1, gold EDUs",
        "c": "c: relation F1, predicted EDUs",
    }
    tasks = [task for task in panels if any(task in each for each in genres.values())]
    figure = _figure(f"{name}: by genre", 2 + 2.6 * len(tasks), 1.6 + 0.26 * len(genres))
    for axes, task in zip(figure.subplots(1, len(tasks), sharey=True, squeeze=False)[0], tasks, strict=True):
        metric = "segmentation" if task == "a" else "relation"
        values = {
            pick: [each[task][pick][metric] if task in each else np.nan for each in genres.values()]
            for pick in ("base", "reranked")
        }
        _dot_rows(axes, [genre or "(none)" for genre in genres], values)
        axes.set_xlabel(panels[task])
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=2, frameon=False)
    return figure


def calibration_figure(name: str, levels: Mapping[str, Mapping[str, Any]]) -> Figure:
    """Scores against how often they are right."""
    figure = _figure(f"{name}: calibration", 4.8, 4.6)
    axes = figure.subplots()
    axes.plot([0, 1], [0, 1], color=_MUTED, linestyle=":", label="perfect")
    for (level, each), color in zip(levels.items(), (_RERANKED, _BASE), strict=False):
        scores, right = ([group[key] for group in each["bins"]] for key in ("mean_score", "accuracy"))
        axes.plot(scores, right, color=color, marker="o", label=f"{level} labels")
    axes.set(xlabel="Mean score of a bin", ylabel="Share of its relations that are right", aspect="equal")
    axes.legend(frameon=False)
    return figure


def _figure(title: str, width: float, height: float) -> Figure:
    figure = Figure(figsize=(width, height), layout="constrained")
    # Matplotlib's own wrapping looks for formulas whatever parse_math says.
    figure.suptitle(textwrap.fill(printable(title), int(11 * width)))
    return figure


def _dot_rows(axes: Axes, names: Sequence[str], values: Mapping[str, Sequence[float]]) -> None:
    rows = range(len(names))
    axes.hlines(rows, values["base"], values["reranked"], color=_MUTED, zorder=1)
    axes.scatter(values["base"], rows, s=55, facecolors="none", edgecolors=_BASE, label="no reranking")
    axes.scatter(values["reranked"], rows, s=20, color=_RERANKED, label="reranked")
    axes.set_yticks(rows, map(printable, names))
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.grid(alpha=0.25)


def _label_points(figure: Figure, axes: Axes, tokens: Sequence[str], points: np.ndarray) -> None:
    """Each name takes the nearest place where it covers no other, since a label's two brackets lie close."""
    figure.draw_without_rendering()
    figure.set_layout_engine("none")
    taken: list[Any] = []
    for token, point in zip(tokens, points, strict=True):
        color = _RERANKED if token[0] == "(" else _BASE
        text = axes.annotate(
            printable(token), point, (0, 0), textcoords="offset points", fontsize=7, color=color
        )
        for rise, side in ((rise, side) for rise in (2, -8, 10, -16, 18, -24) for side in (1, -1)):
            text.set(position=(4 * side, rise), horizontalalignment="left" if side > 0 else "right")
            if not text.get_window_extent().count_overlaps(taken):
                break
        taken.append(text.get_window_extent())
