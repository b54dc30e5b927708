"""Model cards: the facts in a checkpoint's configs and ``training.json`` files, poured into templates."""

import json
import re
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from huggingface_hub import EvalResult, ModelCardData
from huggingface_hub.utils import yaml_dump
from jinja2 import Environment, FileSystemLoader

from lmgc_hf.checkpoints.backbones import stored_config
from lmgc_hf.checkpoints.history import SCORED_SPLITS, lineage, read_record, read_report
from lmgc_hf.checkpoints.layout import LOADER_FILE, Json, listed_parts
from lmgc_hf.checkpoints.remote_code import requirements
from lmgc_hf.hub.local_paths import LOCAL, is_repo_id, without_paths
from lmgc_hf.limits import MAX_DOCUMENT_CHARACTERS, MAX_SENTENCE_EDUS
from lmgc_hf.text.languages import ENGLISH, UNKNOWN
from lmgc_hf.text.printing import code, code_block, table

LICENSE_FILE = "LICENSE"
# As a run names them, and as their datasets do.
_CORPORA = {name: name for name in ("GUM", "RST-DT", "RRG", "GCDT")}
_CORPORA |= {"lmgc_gum": "GUM", "lmgc_rstdt": "RST-DT", "lmgc_gcdt": "GCDT"}
_OWN_CORPUS = "a folder of annotated files"
_TEACHERS_FROM_GUM = ("default", "fast", "large")  # Their students owe that corpus too.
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
_DOCUMENT_MEASURES = {
    "gold_edus": "Whole trees from gold EDUs: original Parseval Full",
    "raw_text": "Whole trees from raw text: original Parseval Full",
}


def repo_card(
    folder: Path,
    repo_id: str,
    revision: str | None = None,
    tags: Sequence[str] = (),
    fine_tuning: Json | None = None,
) -> str:
    """The card of a Hub repo. ``fine_tuning`` has the ``corpus`` and ``recipe`` of a ``Trainer``."""
    source = json.dumps(repo_id) + (f", revision={json.dumps(revision)}" if revision else "")
    install = shlex.join(["pip", "install", *requirements()])
    return _card(folder, repo_id.rpartition("/")[2], tags, fine_tuning, source=source, install=install)


def bundled_card(folder: Path, name: str, expression: str) -> str:
    """The card of the bundled model that ``expression`` names, such as ``lmgc_hf.DEFAULT_MODEL``."""
    return _card(folder, f"lmgc-hf {name} model", (), None, source=expression)


def license_text(folder: Path, fine_tuning: Json | None = None) -> str:
    """The terms that the card gives, as a file of their own."""
    return _render("terms.jinja", _facts(folder, fine_tuning))


def _card(folder: Path, title: str, tags: Sequence[str], fine_tuning: Json | None, **usage: str) -> str:
    facts = _facts(folder, fine_tuning)
    corpora, results = facts["corpora"], _eval_results(facts["report"])
    repos = [repo for part in facts["parts"] if is_repo_id(repo := part["backbone"].get("repo") or "")]
    # A bundled card has no file beside it.
    link = LICENSE_FILE if "install" in usage else "#licence-and-credit"
    metadata = ModelCardData(
        base_model=list(dict.fromkeys(repos)) or None,
        base_model_relation="finetune" if repos else None,  # The Hub takes several base models for a merge.
        language=(facts["languages"][0] if len(facts["languages"]) == 1 else facts["languages"]) or None,
        library_name="transformers",
        license="other" if corpora else "unknown",
        license_name="training-data-terms" if corpora else None,
        license_link=link if corpora else None,
        model_name=title if results else None,
        eval_results=results or None,
        # The Hub has a fixed list for `pipeline_tag`, without this task.
        tags=list(dict.fromkeys(["rst-parsing", "discourse-parsing", "lmgc", *tags])),
    )
    body = _render("card.jinja", facts | usage | {"title": title, "has_scores": bool(results)})
    return f"---\n{metadata.to_yaml()}\n---\n\n{body}"


def _facts(folder: Path, fine_tuning: Json | None) -> Json:
    parts = [_part(folder, name) for name in listed_parts(folder) or [""]]
    records = lineage([*(part["record"] for part in parts), fine_tuning or {}])
    distillations = [each for record in records if (each := record.get("recipe", {}).get("distillation"))]
    taught = dict.fromkeys(
        (each["text_dir"].removeprefix(LOCAL), each.get("teacher") or "default") for each in distillations
    )
    corpora = {"GUM" for _, teacher in taught if teacher in _TEACHERS_FROM_GUM}
    corpora.update(*map(corpus_names, records))
    is_english = bool(corpora) and corpora <= {"GUM", "RST-DT"}
    languages = stored_config(folder).get("languages") or [ENGLISH] * is_english
    runs: dict[str | None, list[Json]] = {}
    for part in parts:
        runs.setdefault(part["record"].get("run") if part["record"].get("corpus") else None, []).append(part)
    nuclearities: dict[str, list[str]] = {}
    for nuclearity, label in sorted(
        {tuple(pair) for part in parts for pair in part["config"].get("relations", ())}
    ):
        nuclearities.setdefault(label, []).append(nuclearity)
    return {
        "parts": parts,
        "runs": runs,
        "report": read_report(folder),
        "fine_tuning": fine_tuning,
        "corpora": sorted(corpora),
        "languages": [code for code in languages if code != UNKNOWN],
        "taught": taught,
        "nuclearities": nuclearities,
    }


def _part(folder: Path, name: str) -> Json:
    config = stored_config(folder / name)
    record, backbone = without_paths([read_record(folder / name), config.get("pretrained") or {}])
    return {"name": name, "config": config, "record": record, "backbone": backbone}


def corpus_names(record: Json) -> list[str]:
    """What a card calls each corpus of a run."""
    names = (record.get("recipe") or {}).get("corpora") or filter(None, [record.get("corpus")])
    return list(dict.fromkeys(_CORPORA.get(name, _OWN_CORPUS) for name in names))


def _corpus_name(record: Json) -> str:
    return " + ".join(corpus_names(record))


def _measures(summary: Json) -> list[tuple[str, str, str, str]]:
    """The task and metric of each score, with their titles. A split may have no sentences for a task."""
    return [
        (task, title, metric, name)
        for task, (title, metrics) in _TASKS.items()
        for metric, name in metrics.items()
        if metric in summary["reranked"].get(task, ())
    ]


def _eval_results(report: Json) -> list[EvalResult]:
    corpus = _corpus_name(report)
    measured = [
        ("Sentence", split, f"{task}_{metric}", f"{title}: {name}", report[split]["reranked"][task][metric])
        for split in filter(report.get, SCORED_SPLITS)
        for task, title, metric, name in _measures(report[split])
    ] + [
        ("Document", split, f"document_{condition}_full", name, scores[condition]["coarse"]["all"]["full"])
        for split, scores in report.get("document_trees", {}).items()
        for condition, name in _DOCUMENT_MEASURES.items()
    ]
    return [
        EvalResult(
            task_type="rst-parsing",
            task_name=f"{level}-level RST discourse parsing",
            dataset_type=corpus.lower() if corpus in _CORPORA else "custom",
            dataset_name=corpus,
            dataset_split=split,
            metric_type=metric,
            metric_name=name,
            metric_value=value,
        )
        for level, split, metric, name, value in measured
    ]


def _render(template: str, facts: dict[str, Any]) -> str:
    # Markdown has no autoescape: whatever comes from a user goes through `code` or `code_block`.
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")), trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {"code": code, "figure": "{:.2f}".format, "thousands": "{:,}".format}
    environment.filters["from"] = lambda key, mapping: mapping[key]
    environment.globals |= {
        "table": table,
        "code_block": code_block,
        "yaml_dump": yaml_dump,
        "corpus_name": _corpus_name,
        "measures": _measures,
        "tasks": _TASKS,
        "tree_metrics": _TREE_METRICS,
        "teachers_from_gum": _TEACHERS_FROM_GUM,
        "loader_file": LOADER_FILE,
        "max_characters": MAX_DOCUMENT_CHARACTERS,
        "max_edus": MAX_SENTENCE_EDUS,
    }
    return re.sub(r"\n{3,}", "\n\n", environment.get_template(template).render(facts)).strip() + "\n"
