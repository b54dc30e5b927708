"""How far two annotations agree: F1, chance-corrected agreement, and the relations that they confuse."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from lmgc_hf.scoring.common_ground import Labels, shared_nodes, shared_part
from lmgc_hf.scoring.pairs import Annotation, Annotations, Sides, pair_up
from lmgc_hf.scoring.scorer import Pair
from lmgc_hf.scoring.statistics import Counts

METRICS = ("segmentation", "span", "nuclearity", "relation", "full")


def compare(
    a: Annotations, b: Annotations, labels: str = "fine", encoding: str | None = None
) -> dict[str, Any]:
    """Score two annotations of the same texts against each other. They may differ in EDUs and in spacing.

    Each side is a file, a folder, a ``Document``, a result of the pipeline, or a list of the last two. The
    result is ready for JSON. Its ``segmentation``, ``span``, ``nuclearity``, ``relation`` and ``full`` are
    F1 in percent, the last four by original Parseval. Each is None where the sides have nothing to compare,
    and ``notes`` says what was left out. A ValueError shows where two texts part.

    Args:
        labels: ``coarse`` compares the classes of GUM's relations.

    >>> one = parser({"edus": [["We left early", "because they waited."]]})
    >>> other = parser({"edus": [["We left", "early", "because they waited ."]]})
    >>> round(lmgc_hf.compare(one, other)["segmentation"], 1)
    66.7
    """
    pairs, unpaired = pair_up(a, b, encoding)
    return agreement(pairs, Labels.of(pairs, labels), unpaired)


def agreement(pairs: Sequence[Sides], labels: Labels, unpaired: Sequence[str] = ()) -> dict[str, Any]:
    """The result of ``compare``."""
    totals: dict[str, Counts] = defaultdict(Counts)
    nuclearities, relations, documents = Counter[tuple[str, str]](), Counter[tuple[str, str]](), []
    sizes = [sum(len(pair[side].analysis.tree or ()) for pair in pairs) for side in (0, 1)]
    for first, second in pairs:
        ours, theirs = (shared_nodes(*sides, labels.classes) for sides in ((first, second), (second, first)))
        counts = _node_counts(first, second, labels) if all(sizes) else dict.fromkeys(METRICS, Counts())
        counts["segmentation"] = Pair(first.analysis, second.analysis).counts("boundaries")
        documents.append(
            {"a": first.place, "b": second.place, **{name: _f1(counts[name]) for name in METRICS}}
        )
        for name in METRICS:
            totals[name] += counts[name]
        for extent in filter(theirs.__contains__, ours):
            nuclearities[ours[extent].nuclearity, theirs[extent].nuclearity] += 1
            relations[ours[extent].label, theirs[extent].label] += 1
    choices = Counter({pair: count for pair, count in relations.items() if labels.one_sided.isdisjoint(pair)})
    return {
        **{name: _f1(totals[name]) for name in METRICS},
        "labels": labels.level,
        "notes": list(_notes(totals, sizes, labels, unpaired)),
        "kappa": {
            "nuclearity": cohens_kappa(nuclearities),
            "relation": labels.level and cohens_kappa(choices),
        },
        "counts": {
            name: {"a": totals[name].gold, "b": totals[name].predicted, "both": totals[name].matched}
            for name in METRICS
        },
        "confusions": [
            {"a": a, "b": b, "count": count} for (a, b), count in relations.most_common() if a != b
        ],
        "documents": documents,
        "unpaired": list(unpaired),
    }


def _node_counts(first: Annotation, second: Annotation, labels: Labels) -> dict[str, Counts]:
    sides = shared_part(first, second), shared_part(second, first)
    nodes = (each for side in sides for each in side.attachments.items())
    one_sided = {extent for extent, node in nodes if labels.classes[node.label] in labels.one_sided}
    ours, theirs = (side.keeping(lambda span: bool(labels.level) and span not in one_sided) for side in sides)
    shapes, labelled = Pair(*sides), Pair(ours, theirs, labels.classes)
    pairs = {"span": shapes, "nuclearity": shapes, "relation": labelled, "full": labelled}
    return {name: pair.counts(f"original_{name}") for name, pair in pairs.items()}


def _f1(counts: Counts) -> float | None:
    return counts.f1 if counts.gold or counts.predicted else None


def _notes(
    totals: Mapping[str, Counts], sizes: Sequence[int], labels: Labels, unpaired: Sequence[str]
) -> Iterator[str]:
    if unpaired:
        yield f"Left out {len(unpaired):,} document(s) without a partner, such as {unpaired[0]}."
    if not all(sizes):
        bare = " and ".join(side for side, size in zip("AB", sizes, strict=True) if not size)
        yield f"There are no trees in {bare}, so only EDUs are compared."
        return
    for side, other, size, compared in zip(
        "AB", "BA", sizes, (totals["span"].gold, totals["span"].predicted), strict=True
    ):
        if compared < size:
            yield f"Left out {size - compared:,} span(s) of {side} that join separate trees of {other}."
    if labels.level is None:
        yield "The sides have different sets of labels, so relations are not scored."
        return
    if labels.level == "coarse":
        yield "Relations are compared by their classes."
    if labels.one_sided:
        names = ", ".join(sorted(labels.one_sided))
        yield f"Relation and Full leave out the spans with a label that only one side could choose: {names}."


def cohens_kappa(table: Counter[tuple[str, str]]) -> float | None:
    """From how often each two choices meet. None where chance alone would agree on everything."""
    total, firsts, seconds = table.total(), Counter[str](), Counter[str]()
    for (first, second), count in table.items():
        firsts[first] += count
        seconds[second] += count
    by_chance = sum(count * seconds[choice] for choice, count in firsts.items())
    agreed = total * sum(count for (first, second), count in table.items() if first == second)
    return (agreed - by_chance) / (total**2 - by_chance) if by_chance < total**2 else None
