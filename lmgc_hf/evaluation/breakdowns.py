"""Scores by genre and by relation, and which relations are taken for which."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from lmgc_hf.data.rows import Row, row_to_sentence, task_rows
from lmgc_hf.document.sentence import Sentence
from lmgc_hf.evaluation.tasks import Task
from lmgc_hf.scoring.counts import Counts, constituents, right_relations

NO_NODE = "(no such node)"


def by_genre(tasks: Mapping[str, Task]) -> dict[str, dict[str, Any]]:
    """Each genre's scores in each task."""
    genres: dict[str, dict[str, Any]] = defaultdict(dict)
    for name, task in tasks.items():
        members = defaultdict(list)
        for index, row in enumerate(task.rows):
            members[row["genre"]].append(index)
        for genre, indices in members.items():
            scores = {pick: task.scores(pick, indices) for pick in ("base", "reranked")}
            genres[genre][name] = {"sentences": len(indices), **scores}
    return dict(sorted(genres.items()))


def label_frequencies(rows: Iterable[Row], classes: Mapping[str, str]) -> dict[str, int]:
    """How many of RST-Parseval's nodes carry each class."""
    return dict(_labels(map(row_to_sentence, task_rows(rows, "b")), classes).most_common())


def confusion(task: Task, pick: str) -> dict[str, dict[str, int]]:
    """For each gold class, the classes predicted for the nodes with the same extent."""
    table: dict[str, Counter[str]] = defaultdict(Counter)
    for gold, predicted in zip(task.golds, task.picks[pick], strict=True):
        found = constituents(predicted, task.classes)
        for extent, (_, label) in constituents(gold, task.classes).items():
            table[label][found[extent][1] if extent in found else NO_NODE] += 1
    return {label: dict(row) for label, row in sorted(table.items())}


def by_relation(task: Task, pick: str) -> dict[str, float]:
    """RST-Parseval F1 for each class that gold has."""
    predicted = _labels(task.picks[pick], task.classes)
    return {
        label: Counts(row.get(label, 0), predicted[label], sum(row.values())).f1
        for label, row in confusion(task, pick).items()
    }


def relation_outcomes(
    golds: Sequence[Sentence], predictions: Sequence[Sentence], classes: Mapping[str, str]
) -> list[tuple[float, bool]]:
    """Each predicted relation's score, and whether gold joins the same two halves in the same way."""

    return [
        (relation.score, is_right)
        for gold, predicted in zip(golds, predictions, strict=True)
        for relation, is_right in zip(
            predicted.tree or (), right_relations(gold, predicted, classes), strict=True
        )
        if relation.score is not None
    ]


def _labels(sentences: Iterable[Sentence], classes: Mapping[str, str]) -> Counter[str]:
    return Counter(label for each in sentences for _, label in constituents(each, classes).values())
