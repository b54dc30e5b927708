"""A run's scores, as a card's tables and as its ``model-index``."""

from __future__ import annotations

from huggingface_hub import EvalResult

from lmgc_hf.hub.card_terms import GUM, RST_DT, corpus_name
from lmgc_hf.hub.history import SCORED_SPLITS
from lmgc_hf.hub.json_files import Json
from lmgc_hf.hub.markdown import code, table

_TREE_METRICS = {
    "span": "Span F1",
    "nuclearity": "Nuclearity F1",
    "relation": "Relation F1",
    "relation_fine": "Relation F1, fine labels",
}
_TASKS = {
    "segmentation": ("Segmentation", {"precision": "Precision", "recall": "Recall", "f1": "F1"}),
    "gold_edus": ("Trees from gold EDUs", _TREE_METRICS),
    "predicted_edus": ("Trees from predicted EDUs", _TREE_METRICS),
}
_DOCUMENT_METRICS = {"sentences": "Sentence F1", "segmentation": "Segmentation F1", **_TREE_METRICS}
_COLUMNS = {"reranked": "This model", "base": "With `rerank=False`", "oracle": "Oracle"}


def score_paragraphs(report: Json, has_rerankers: bool) -> list[str]:
    columns = list(_COLUMNS) if has_rerankers else ["reranked"]
    paragraphs = [
        f"In percent, on {corpus_name(report)}, given its sentence boundaries. Segmentation counts the "
        "boundaries inside sentences. Trees are scored by micro-averaged RST-Parseval, and relations by "
        "their coarse class where the corpus has two levels."
        + (" The oracle picks among the candidates, knowing the gold analysis." if has_rerankers else "")
    ]
    for split in filter(report.get, SCORED_SPLITS):
        summary = report[split]
        rows = [
            [
                title,
                f"{summary['sentences'][task]:,}",
                name,
                *(f"{summary[column][task][metric]:.2f}" for column in columns),
            ]
            for task, title, metric, name in _measures(summary)
        ]
        note = _validation_note(report.get("recipe", {}), has_rerankers) if split == "validation" else ""
        header = ["Task", "Sentences", "Measure", *(_COLUMNS[column] for column in columns)]
        paragraphs += [f"### {split.capitalize()}", note, table(header, rows)]
        paragraphs += _breakdowns(summary, [column for column in columns if column != "oracle"])
    return paragraphs


def eval_results(report: Json) -> list[EvalResult]:
    corpus = corpus_name(report) or ""
    return [
        EvalResult(
            task_type="rst-parsing",
            task_name="Sentence-level RST discourse parsing",
            dataset_type=corpus.lower() if corpus in (GUM, RST_DT) else "custom",
            dataset_name=corpus,
            dataset_split=split,
            metric_type=f"{task}_{metric}",
            metric_name=f"{title}: {name}",
            metric_value=report[split]["reranked"][task][metric],
        )
        for split in filter(report.get, SCORED_SPLITS)
        for task, title, metric, name in _measures(report[split])
    ]


def _breakdowns(summary: Json, columns: list[str]) -> list[str]:
    """The tables of a split that was scored in detail."""
    names = [_COLUMNS[column] for column in columns]
    paragraphs = []
    if documents := summary.get("documents"):
        rows = [
            [name, *(f"{documents[column][metric]:.2f}" for column in columns)]
            for metric, name in _DOCUMENT_METRICS.items()
        ]
        paragraphs += [
            "#### From raw documents",
            "Here the pipeline also finds the sentences.",
            table(["Measure", *names], rows),
        ]
    if genres := summary.get("genres"):
        rows = [
            [code(genre), f"{scores['sentences']:,}"]
            + [f"{scores[task]:.2f}" if task in scores else "" for task in _TASKS]
            for genre, scores in genres.items()
        ]
        paragraphs += [
            "#### By genre",
            "Segmentation F1, and relation F1 for trees.",
            table(["Genre", "Sentences", *(title for title, _ in _TASKS.values())], rows),
        ]
    for key, title in (("classes", "class"), ("labels", "label")):
        if relations := summary.get(key):
            rows = [
                [code(label), f"{scores['nodes']:,}", *(f"{scores[column]:.2f}" for column in columns)]
                for label, scores in relations.items()
            ]
            paragraphs += [
                f"#### By relation {title}",
                "F1 from gold EDUs. `span` is what the nucleus of a satellite carries.",
                table([title.capitalize(), "Gold nodes", *names], rows),
            ]
    return paragraphs


def _validation_note(recipe: Json, has_rerankers: bool) -> str:
    note = "This split also chose the checkpoints and tuned the settings, so expect less on new text."
    limits = recipe.get("max_words"), has_rerankers and recipe.get("candidates", {}).get("max_words")
    if any(limits):
        note += f" Only its sentences of up to {min(filter(None, limits))} words were scored."
    if count := recipe.get("max_validation_sentences"):
        note += f" The run drew at most {count:,} of its sentences."
    return note


def _measures(summary: Json) -> list[tuple[str, str, str, str]]:
    """A split may have no sentences for a task."""
    return [
        (task, title, metric, name)
        for task, (title, metrics) in _TASKS.items()
        for metric, name in metrics.items()
        if metric in summary["reranked"].get(task, ())
    ]
