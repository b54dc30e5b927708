"""A model card, rendered from the configs and ``training.json`` files of a checkpoint's folder."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from huggingface_hub import ModelCardData
from huggingface_hub.utils import yaml_dump

from lmgc_hf.errors import CheckpointError
from lmgc_hf.hub.card_scores import eval_results, score_paragraphs
from lmgc_hf.hub.card_terms import GUM, RST_DT, citation, corpora, corpus_name, terms
from lmgc_hf.hub.card_usage import bundled_usage, repo_usage
from lmgc_hf.hub.history import CHANGED, read_record, read_report
from lmgc_hf.hub.json_files import CONFIG_FILE, Json, listed_parts, read_json
from lmgc_hf.hub.local_paths import is_repo_id, without_paths
from lmgc_hf.hub.markdown import bullets, code, code_block, table
from lmgc_hf.limits import MAX_DOCUMENT_CHARACTERS, MAX_SENTENCE_EDUS


@dataclass(frozen=True)
class _Part:
    name: str
    config: Json
    record: Json

    @property
    def backbone(self) -> Json:
        return without_paths(self.config.get("pretrained") or {})


def repo_card(
    folder: Path,
    repo_id: str,
    revision: str | None = None,
    tags: Sequence[str] = (),
    fine_tuning: Json | None = None,
) -> str:
    """
    Args:
        fine_tuning: What a ``Trainer`` did to the weights since they were loaded: ``corpus`` and ``recipe``.
    """
    parts = _read_parts(folder)
    spacy_models = [name for part in parts if (name := part.config.get("spacy_model"))]
    usage = repo_usage(read_json(folder / CONFIG_FILE), repo_id, revision, spacy_models)
    return _card(folder, parts, repo_id.rpartition("/")[2], usage, tags, fine_tuning or {})


def bundled_card(folder: Path, name: str, model_expression: str) -> str:
    """
    Args:
        model_expression: The Python that names the model, such as ``lmgc_hf.DEFAULT_MODEL``.
    """
    parts = _read_parts(folder)
    usage = bundled_usage(model_expression)
    if any(part.config.get("lora_scaling") for part in parts):
        usage.append("It is stored as adapters, so its first use downloads the backbones named below.")
    return _card(folder, parts, f"lmgc-hf {name} model", usage, (), {})


def _read_parts(folder: Path) -> list[_Part]:
    parts = []
    for name in listed_parts(folder) or [""]:
        if not (config := read_json(folder / name / CONFIG_FILE)):
            raise CheckpointError(f"{folder / name} is not a checkpoint: it has no readable {CONFIG_FILE}")
        parts.append(_Part(name, config, without_paths(read_record(folder / name))))
    # In the order in which they run.
    return sorted(parts, key=lambda part: (not part.name.startswith("segment"), "reranker" in part.name))


def _card(
    folder: Path, parts: list[_Part], title: str, usage: list[str], tags: Sequence[str], fine_tuning: Json
) -> str:
    is_whole = bool(parts[0].name)
    records = [*(part.record for part in parts), fine_tuning]
    as_recorded = all(part.record.get("corpus") and not part.record.get(CHANGED) for part in parts)
    report = read_report(folder)
    results = eval_results(report)
    if results:
        scores = score_paragraphs(report, any("scheme" in part.config for part in parts))
    elif report:
        scores = ["Its training run recorded no scores."]
    elif is_whole:
        scores = ["None. These weights, parts and settings are not known to have been scored together."]
    else:
        scores = ["None. Only whole parsers are scored."]
    sections = {
        "Use": usage,
        "Scores": scores,
        "Parts": [_parts_table(parts)],
        "Training": _training(parts, fine_tuning),
        "Labels": _labels(parts),
        "Limits": [bullets(_limits(parts, corpora(records)))],
        "Licence and credit": terms(records, as_recorded),
        "Citation": citation(records),
    }
    repos = [part.backbone["repo"] for part in parts if is_repo_id(part.backbone.get("repo") or "")]
    metadata = ModelCardData(
        base_model=list(dict.fromkeys(repos)) or None,
        base_model_relation="finetune" if repos else None,  # The Hub takes several base models for a merge.
        language="en" if _is_english(corpora(records)) else None,
        library_name="transformers",
        license="other" if corpora(records) else "unknown",
        model_name=title if results else None,
        eval_results=results or None,
        # The Hub has a fixed list for `pipeline_tag`, without this task.
        tags=list(dict.fromkeys(["rst-parsing", "discourse-parsing", "lmgc", *tags])),
    )
    blocks = [f"---\n{metadata.to_yaml()}\n---", f"# {title}".replace("_", "\\_"), _introduction(parts[0])]
    for heading, paragraphs in sections.items():
        blocks += [f"## {heading}", *paragraphs] if paragraphs else []
    return "\n\n".join(filter(None, blocks)) + "\n"


def _introduction(first: _Part) -> str:
    if first.name:
        return (
            "A sentence-level discourse parser. It splits text into sentences and elementary discourse units "
            "(EDUs), and gives each sentence a tree in Rhetorical Structure Theory (RST)."
        )
    if "scheme" in first.config:
        return (
            "A reranker for sentence-level RST discourse parsing: a language model that chooses among a "
            f"parser's candidate {'segmentations' if first.config['scheme'] == 'e' else 'trees'}."
        )
    return "One part of a sentence-level RST discourse parser. It does not parse by itself."


def _parts_table(parts: list[_Part]) -> str:
    rows = []
    for part in parts:
        config, backbone = part.config, part.backbone
        kind = code((config.get("architectures") or [config["model_type"]])[0])
        if "scheme" in config:
            kind += f", scheme {code(config['scheme'])}, scoring {code(config['scoring'])}"
        transformer = config.get("encoder") or config
        layers = transformer.get("num_hidden_layers") or transformer.get("n_layer")
        if backbone.get("repo"):
            source = [
                code(backbone["repo"]),
                code(backbone["revision"]) if backbone.get("revision") else "not pinned",
            ]
        else:
            source = ["not recorded" if layers else "the segmenter's" if "encoder" in config else "none", ""]
        rows.append([code(part.name) if part.name else "this repo", kind, *source, str(layers or "")])
    return table(["Part", "Kind", "Backbone", "Revision", "Layers"], rows)


def _training(parts: list[_Part], fine_tuning: Json) -> list[str]:
    runs: dict[str | None, list[_Part]] = {}
    for part in parts:
        runs.setdefault(part.record.get("run") if part.record.get("corpus") else None, []).append(part)
    paragraphs = []
    for run, members in runs.items():
        record, subject = members[0].record, "It" if len(runs) == 1 else f"The {_names(members)}"
        if run is None:
            paragraphs.append(f"{subject} came with no record of a training run.")
            continue
        text = f"{subject} came from a run of `lmgc train` on {corpus_name(record)}"
        text += f", in {code(record['precision'])}." if record.get("precision") else "."
        if record.get("remark"):
            text += f" Its record remarks: {code(record['remark'])}"
        if changed := [part for part in members if part.record.get(CHANGED)]:
            which = f"the {_names(changed)}" if changed[0].name else "it"
            text += f" **Since that run, {which} changed, or could not be compared with the run's files.**"
        paragraphs += [text, _settings("The run's recipe", record.get("recipe", {}))]
    if fine_tuning:
        corpus = corpus_name(fine_tuning) or "data that is not recorded"
        paragraphs.append(f"It was last trained by a `Trainer`, on {corpus}.")
        paragraphs.append(_settings("The trainer's settings", fine_tuning["recipe"]))
    return paragraphs


def _names(parts: list[_Part]) -> str:
    *others, last = (code(part.name) for part in parts)
    return f"{', '.join(others)} and {last}" if others else last


def _settings(title: str, settings: Json) -> str:
    text = code_block("yaml", yaml_dump(settings, sort_keys=False))
    return f"<details>\n<summary>{title}</summary>\n\n{text}\n\n</details>"


def _labels(parts: list[_Part]) -> list[str]:
    nuclearities: dict[str, list[str]] = {}
    for nuclearity, label in sorted(pair for part in parts for pair in part.config.get("relations", ())):
        nuclearities.setdefault(label, []).append(code(nuclearity))
    if nuclearities:
        rows = [[code(label), ", ".join(kinds)] for label, kinds in sorted(nuclearities.items())]
        return [
            "It produces only these. `N` is a nucleus and `S` a satellite, in the order of the text.",
            table(["Relation", "Nuclearity"], rows),
        ]
    tokens = sorted(parts[0].config.get("label_tokens", ()))
    return ["Its label tokens: " + ", ".join(map(code, tokens)) + "."] if tokens else []


def _is_english(names: list[str]) -> bool:
    return bool(names) and set(names) <= {GUM, RST_DT}


def _limits(parts: list[_Part], names: list[str]) -> list[str]:
    language = "English" if _is_english(names) else "the language of its training corpus"
    limits = [
        "No relation crosses a sentence boundary, so there is no tree of the whole document.",
        f"It is for {language}, and follows the conventions of the corpus that it learned from.",
    ]
    if parts[0].name:
        limits += [
            "In running text, a wrong sentence split adds errors that scores on given sentences do not show.",
            f"A document of over {MAX_DOCUMENT_CHARACTERS:,} characters, or a sentence of over "
            f"{MAX_SENTENCE_EDUS:,} EDUs, is refused.",
        ]
    if any("scheme" in part.config for part in parts):
        limits.append("A sentence that is too long for a reranker keeps the base model's first choice.")
    for part in parts:
        if size := part.config.get("max_chart_edus"):
            limits.append(f"A sentence of over {size} EDUs is parsed in pieces.")
    return limits
