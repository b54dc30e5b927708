"""The record and the scores that a run leaves in ``training.json``, and what a fine-tuning prints."""

import logging
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from lmgc_hf.checkpoints.history import CHANGED, TEXTS, read_record, read_report
from lmgc_hf.checkpoints.layout import REPORT_FILE, Json, read_json, write_json
from lmgc_hf.data.splits import recorded_texts
from lmgc_hf.document.schema import without
from lmgc_hf.evaluation.documents import TreeScores
from lmgc_hf.evaluation.summary import summarize
from lmgc_hf.models.options import Options
from lmgc_hf.models.rst import RSTModel
from lmgc_hf.text.printing import Table
from lmgc_hf.training.corpora import TrainingData, whole_trees
from lmgc_hf.training.job import Job, Source, digest_sentences, digest_trees, digest_weights, fingerprint

logger = logging.getLogger(__name__)

_SCORES = "scores.json"
# For each part that can be added to a finished model, its section of the recipe and its key in a report.
_ADDED = {"linker": ("linker", "document_trees"), "signal_head": ("signals", "signals")}
_SENTENCE_MEASURES = {
    "Segmentation": ("segmentation", "f1"),
    "Gold EDUs: span": ("gold_edus", "span"),
    "Gold EDUs: nuclearity": ("gold_edus", "nuclearity"),
    "Gold EDUs: relation": ("gold_edus", "relation"),
    "Predicted EDUs: relation": ("predicted_edus", "relation"),
}


def record_of(job: Job) -> Json:
    """How the run trains, without its scores."""
    return {
        "corpus": job.data.name,
        TEXTS: recorded_texts(job.data.corpus),
        "recipe": asdict(job.recipe),
        "precision": job.precision,
        "processes": job.environment.state.num_processes,
    }


def score_source(job: Job) -> Json:
    """The test scores of a model that is about to be fine-tuned. No other run looks at the test split."""
    if not (job.source and job.recipe.fine_tuning):
        return {}
    model = job.source.model

    def work(folder: Path) -> None:
        write_json(folder / _SCORES, _test_scores(model, job.data) | {"labels": model.parser.labels})

    inputs = [digest_weights(model), digest_sentences(job.data.test)]
    inputs += [digest_trees(job.data.corpus)] if job.data.has_guesses else []
    return read_json(job.solo_stage("scores_before", inputs, work) / _SCORES)


def write_report(job: Job, model: RSTModel, before: Json, signals: Json, folder: Path) -> None:
    """Score the model in ``folder``, and say there how it came about.

    ``before`` is from ``score_source``, and ``signals`` from ``calibrate_signals``.
    """
    data, report, trees = job.data, record_of(job), {}
    if data.link_validation:
        logger.info("scoring links on %d documents", len(data.link_validation))
        trees["validation"] = TreeScores(model, data.link_validation).summary(corpora=data.corpus.members)
    if job.source and job.recipe.keeps_parts:
        _record_added_parts(job, model, report, {"document_trees": trees, "signals": signals}, folder)
        return
    if job.source and data.has_guesses:
        after = _test_scores(model, data)
        write_json(folder / REPORT_FILE, report | {"ancestors": _ancestors(job.source)})
        print(_checked_before_and_after(before, after).to_text())
        return
    if job.source:
        after = _test_scores(model, data)
        report |= {"ancestors": _ancestors(job.source), "before": before, "test": after["sentences"]}
        trees |= {"test": after["documents"]} if "documents" in after else {}
    if data.validated:
        logger.info("scoring %d validation sentences", len(data.validated))
        report["validation"] = summarize(model, data.validated, data.corpus.members)
    report |= {key: scores for key, scores in (("document_trees", trees), ("signals", signals)) if scores}
    write_json(folder / REPORT_FILE, report)
    if job.source:
        print(_before_and_after(model, data, before, after).to_text())


def _record_added_parts(job: Job, model: RSTModel, run: Json, scores: Json, folder: Path) -> None:
    """On the same corpus, new parts join the source's report, whose other scores still hold."""
    assert job.source
    documents = {"linker": job.data.link_train, "signal_head": job.data.signal_train}
    added = {name: names for name, names in _ADDED.items() if documents[name]}
    report, kept = read_report(job.source.folder), [name for name in model.parts() if name not in added]
    if report.get("corpus") == run["corpus"] and report.get(TEXTS, run[TEXTS]) == run[TEXTS]:
        del report["run"]
        for section, key in added.values():
            report["recipe"] = {
                **report.get("recipe", {}),
                section: {**run["recipe"][section], "model": None},
            }
            report = without(report, key) | ({key: scores[key]} if scores[key] else {})
        write_json(folder / REPORT_FILE, report)
        for name in kept:
            (folder / name / REPORT_FILE).unlink(missing_ok=True)
        return
    for name, (_, key) in added.items():
        write_json(folder / name / REPORT_FILE, run | {key: scores[key] or {"validation": {}}})
    for name in kept:
        write_json(folder / name / REPORT_FILE, read_record(job.source.folder / name) or {CHANGED: True})


def _ancestors(source: Source) -> list[Json]:
    kept = (
        {key: record[key] for key in ("corpus", "recipe", TEXTS) if key in record}
        for record in source.records
    )
    return list({fingerprint(each): each for each in kept if each}.values())


def _test_scores(model: RSTModel, data: TrainingData) -> Json:
    if data.has_guesses:
        golds = data.corpus.splits["test"]
        parses = model.predict(golds, Options(scope="document" if model.linker else "sentence"))
        known = [{each for each in gold.relations() if each.score is None} for gold in golds]
        found = sum(len(own.intersection(each.relations())) for own, each in zip(known, parses, strict=True))
        return {"checked": sum(map(len, known)), "found": found}
    scores = {"sentences": summarize(model, data.test, data.corpus.members)}
    if model.linker is not None and (documents := whole_trees(data.corpus.splits["test"])):
        scores["documents"] = TreeScores(model, documents).summary(corpora=data.corpus.members)
    return scores


def _checked_before_and_after(before: Json, after: Json) -> Table:
    title = f"The {after['checked']:,} checked relation(s) of the test split"
    note = "Trees that are partly a parser's cannot calibrate a model, so it gives no scores."
    row = ["Found from their EDUs", *(f"{each['found']:,}" for each in (before, after))]
    return Table(title, ["", "Before", "After"], [row], note)


def _before_and_after(model: RSTModel, data: TrainingData, before: Json, after: Json) -> Table:
    first, second = _measures(before), _measures(after)
    rows = [
        [name, f"{first[name]:.2f}" if name in first else "-", f"{score:.2f}"]
        for name, score in second.items()
    ]
    count, labels = len({sentence.document.id for sentence in data.test}), model.parser.labels
    title = f"F1 on the test split: {count:,} document(s), {len(data.test):,} sentences"
    note = "Sentences are scored by RST-Parseval, and whole documents by original Parseval."
    if new := set(labels) - set(before["labels"]):
        note += f" Before, the model lacked {len(new)} of the corpus's {len(labels)} relations."
    if not model.config.calibration:
        note += " Too few relations were held out to calibrate by, so the model gives no scores."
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
