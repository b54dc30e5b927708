"""``lmgc evaluate``: scores models on a corpus, as the paper does."""

import argparse
import json
import os
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from lmgc_hf.cli.messages import say
from lmgc_hf.cli.options import add_runtime_arguments, count
from lmgc_hf.cli.protection import OutputFiles, add_overwrite_argument
from lmgc_hf.data.candidates import format_candidates
from lmgc_hf.data.conditions import TEXT_STYLES, sample, short
from lmgc_hf.data.corpus import labels_of, sentences_of
from lmgc_hf.data.signals import with_annotated_signals
from lmgc_hf.document.labels import label_classes
from lmgc_hf.document.sentence import Candidate
from lmgc_hf.scoring.scorer import class_frequencies

HELP = "Score models on GUM, RST-DT or your own annotated files."

_SAMPLING = ("max_words", "max_tokens", "max_sentences")
_SENTENCE_OPTIONS = (*_SAMPLING, "candidates", "segment_with", "sweep", "report", "output")
_PAPER_SWEEP = (5, 10, 20)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """The command's options."""

    def add(group: Any, name: str, **settings: Any) -> None:
        # Training spells its options with underscores, and parsing with hyphens.
        group.add_argument(*dict.fromkeys([name, name.replace("_", "-")]), **settings)

    data = parser.add_argument_group("sentences")
    add(
        data,
        "--data_dir",
        metavar="DIR",
        help="GUM, GCDT, RST-DT, or rs3, rs4, dis or JSON files: a folder, or one",
    )
    split_help = "default: test, or of a folder without splits all that no model was trained on"
    add(data, "--split", choices=["train", "validation", "dev", "test", "all"], help=split_help)
    add(data, "--skip_bad_files", action="store_true", help="leave out the files that cannot be read")
    add(data, "--detokenize", action="store_true", help="close up the spaces around a folder's punctuation")
    add(data, "--sentence_file", metavar="FILE", help="RST-DT's sentences, one a line")
    add(data, "--ptb_dir", metavar="DIR", help="take RST-DT's sentences from the Penn Treebank")
    add(data, "--text", choices=list(TEXT_STYLES), default="raw", help="how it is written (default: raw)")
    add(data, "--max_words", type=count, metavar="N", help="only sentences of up to N words between spaces")
    add(data, "--max_tokens", type=count, metavar="N", help="the same, counting punctuation marks too")
    add(data, "--max_sentences", type=count, metavar="N", help="a fixed random sample of N sentences")
    systems = parser.add_argument_group("systems")
    model_help = "bundled names, folders or Hub ids, each perhaps with a name (default: default)"
    add(systems, "--model", nargs="+", action="extend", metavar="[NAME=]MODEL", help=model_help)
    add(systems, "--candidates", metavar="FILE", help="rerank another parser's candidates instead")
    add(systems, "--baseline", metavar="NAME", help="also test each system against this one")
    add(systems, "--segment_with", metavar="NAME", help="in task c, all systems parse this one's EDUs")
    add(systems, "--num_candidates", type=count, metavar="K", help="default: the checkpoint's")
    add_runtime_arguments(systems)

    output = parser.add_argument_group("results")
    scope_help = "'document' scores one tree for each document, by original Parseval (default: sentence)"
    add(output, "--scope", choices=["sentence", "document"], default="sentence", help=scope_help)
    add(
        output,
        "--signals",
        action="store_true",
        help="score signals instead, on gold trees and from raw text",
    )
    add(output, "--by_genre", action="store_true", help="print scores for each genre too")
    add(output, "--documents", action="store_true", help="score whole documents of running text too")
    add(output, "--calibration", action="store_true", help="measure the calibration error of 'score'")
    sweep_help = "score at these k too (with --report: 5 10 20, and none if no K follows)"
    add(output, "--sweep", nargs="*", type=count, metavar="K", help=sweep_help)
    add(output, "--bootstrap_samples", type=count, default=10_000, metavar="N", help="default: 10000")
    add(output, "--json", action="store_true", help="print JSON instead of tables")
    add(output, "--report", type=Path, metavar="FOLDER", help="write the paper's tables and figures")
    add(output, "--output", metavar="FILE", help="with --candidates, write them again, the winner first")
    add_overwrite_argument(output)


def run(args: argparse.Namespace) -> int:
    """Returns the exit code."""
    models = _named_models(
        args.model or ["default"], "Model" if args.signals or args.scope == "document" else "Reranked"
    )
    _check_options(args, models)
    if args.signals or args.scope == "document":
        (_evaluate_signals if args.signals else _evaluate_documents)(args, models)
        return 0
    files = OutputFiles(args.overwrite, "choose another --output or --report, or pass --overwrite")
    files.check([Path(args.output)] if args.output else [])
    if args.report:
        from lmgc_hf.paper.report import PAGE, report_files, report_names

        files.check(args.report / name for name in report_names(len(models)))

    def keep(ranked: Mapping[str, Sequence[Candidate]]) -> None:
        files.write(Path(args.output), [format_candidates(list(ranked), list(ranked.values()))])

    if args.data_dir is None:
        from lmgc_hf.evaluation.own_candidates import CandidateFile

        candidates = CandidateFile(args.candidates, args.num_candidates)
        model = _load(next(iter(models.values())), args)
        keep(candidates.rerank(model, list(candidates.groups)))
        return 0

    results, label_embeddings = _evaluate(args, models, keep if args.output else None)
    print(json.dumps(results, indent=2) if args.json else _as_text(results, args))
    if args.report:
        for name, content in report_files(results, label_embeddings):
            files.write(args.report / name, [content])
        say(f"wrote {args.report / PAGE}")
    return 0


def _named_models(entries: Sequence[str], lone_name: str) -> dict[str, str]:
    models: dict[str, str] = {}
    for entry in entries:
        name, equals, model = entry.partition("=")
        if not equals or os.path.isdir(entry):
            name, model = lone_name if len(entries) == 1 else entry, entry
        if not name or not model:
            raise ValueError(f"--model takes MODEL or NAME=MODEL, not {entry!r}")
        if name in models:
            raise ValueError(f"two systems are named {name!r}; give each its own, as in --model NAME=MODEL")
        models[name] = model
    return models


def _check_options(args: argparse.Namespace, models: Mapping[str, str]) -> None:
    for option in (*_SENTENCE_OPTIONS, "by_genre", "documents") if args.signals else ():
        if getattr(args, option) not in (None, False):
            raise ValueError(f"--{option} is for scores of trees, so it does not go with --signals")
    if args.scope == "document":
        for option in _SENTENCE_OPTIONS:
            if getattr(args, option) not in (None, False):
                raise ValueError(
                    f"--{option} is for scores of sentences, so it does not go with --scope document"
                )
    for option in ("baseline", "segment_with"):
        if (name := getattr(args, option)) not in (None, *models):
            raise ValueError(f"--{option} {name!r} is none of the systems: {', '.join(models)}")
    if args.data_dir is None and not (args.candidates and args.output and not args.report and not args.json):
        raise ValueError("give --data_dir; only reranking with --candidates and --output needs no corpus")
    if args.output and not (args.candidates and len(models) == 1):
        raise ValueError("--output writes the --candidates of one model; for scores, use --json or --report")
    if args.documents and any(getattr(args, option) for option in _SAMPLING):
        raise ValueError(f"--documents needs whole documents, so it takes no --{' or --'.join(_SAMPLING)}")
    for option in ("documents", "calibration", "sweep", "segment_with", "quantize"):
        if args.candidates and getattr(args, option):
            raise ValueError(
                f"--{option} needs the model's own candidates, so it does not go with --candidates"
            )


def _evaluate(
    args: argparse.Namespace, models: Mapping[str, str], keep: Callable[..., None] | None
) -> tuple[dict[str, Any], dict[str, Any]]:
    from lmgc_hf.cli.held_out import read_held_out
    from lmgc_hf.evaluation.own_candidates import CandidateFile
    from lmgc_hf.evaluation.systems import Gold, Plan, gather_results, rerank_with_systems, run_systems

    data = read_held_out(args, models.values())
    # The sample is drawn before the style, so that it is the same in each.
    chosen = sample(short(sentences_of(data.documents), args.max_words, args.max_tokens), args.max_sentences)
    if not (ids := {sentence.id for sentence in chosen}):
        raise ValueError(f"no {data.split} sentence is short enough for --max_words or --max_tokens")
    documents = list(map(TEXT_STYLES[args.text], data.documents))
    sentences = [sentence for sentence in sentences_of(documents) if sentence.id in ids]
    training = sentences_of(data.corpus.splits["train"])
    gold = Gold(documents, sentences, labels_of([*training, *sentences]))
    candidates = args.candidates and CandidateFile(args.candidates, args.num_candidates)

    # A mistake in the last name, or in the report's folder, must not surface after hours of scoring.
    loaders = {name: partial(_load, model, args) for name, model in models.items()}
    for load in list(loaders.values())[1:]:
        load()
    if args.report:
        args.report.mkdir(parents=True, exist_ok=True)

    plan = Plan(
        num_candidates=args.num_candidates,
        quantize=args.quantize,
        baseline=args.baseline,
        segment_with=args.segment_with,
        sweep=_PAPER_SWEEP if args.report and args.sweep is None else sorted(set(args.sweep or ())),
        documents=args.documents,
        calibration=args.calibration,
        bootstrap_samples=args.bootstrap_samples,
    )
    if candidates:
        systems = rerank_with_systems(loaders, gold, candidates, keep)
    else:
        systems = run_systems(loaders, gold, plan)
    results = {
        "corpus": data.corpus.name,
        "split": data.split,
        "notes": data.notes,
        **{option: getattr(args, option) for option in ("text", *_SAMPLING)},
        "training_labels": class_frequencies(training, label_classes(gold.labels)),
        **gather_results(systems, gold, plan),
    }
    return results, {name: system.label_embeddings for name, system in systems.items()}


def _load(model: str, args: argparse.Namespace) -> Any:
    from lmgc_hf.pipelines.pipeline import load_pipeline

    return load_pipeline(model, args.device, revision=args.revision).model


def _evaluate_documents(args: argparse.Namespace, models: Mapping[str, str]) -> None:
    from lmgc_hf.cli.held_out import read_held_out
    from lmgc_hf.evaluation.documents import TreeScores
    from lmgc_hf.evaluation.tables import document_tables
    from lmgc_hf.models.options import Options

    data = read_held_out(args, models.values())
    documents = list(map(TEXT_STYLES[args.text], data.documents))
    if not (golds := [document for document in documents if len(document.roots) == 1]):
        raise ValueError(
            f"--scope document needs documents that are annotated as one tree, and {data.split} has none"
        )
    options = Options(scope="document", num_candidates=args.num_candidates, quantize=args.quantize)
    for model in list(models.values())[1:]:
        _load(model, args).check(options)
    systems = {name: TreeScores(_load(model, args), golds, options) for name, model in models.items()}
    results = _results(
        args, data, systems, {name: each.summary(args.by_genre) for name, each in systems.items()}
    )
    results |= {"scope": "document", "documents": len(golds), "skipped_forests": len(documents) - len(golds)}
    print(json.dumps(results, indent=2) if args.json else document_tables(results))


def _evaluate_signals(args: argparse.Namespace, models: Mapping[str, str]) -> None:
    from lmgc_hf.cli.held_out import read_held_out
    from lmgc_hf.evaluation.signals import SignalScores, signal_report
    from lmgc_hf.models.options import Options

    data = read_held_out(args, models.values())
    if not (golds := list(map(TEXT_STYLES[args.text], with_annotated_signals(data.documents)))):
        raise ValueError(
            f"--signals needs documents with signals, as rs4 files have, and {data.split} has none"
        )
    options = Options(signals=True, num_candidates=args.num_candidates, quantize=args.quantize)
    for model in list(models.values())[1:]:
        _load(model, args).check(options)
    systems = {name: SignalScores(_load(model, args), golds, options) for name, model in models.items()}
    results = _results(args, data, systems, {name: system.summary() for name, system in systems.items()})
    results["documents"] = len(golds)
    print(json.dumps(results, indent=2) if args.json else signal_report(results))


def _results(
    args: argparse.Namespace, data: Any, systems: Mapping[str, Any], summaries: dict[str, Any]
) -> dict[str, Any]:
    for name in systems.keys() - {args.baseline} if args.baseline else ():
        summaries[name]["p_values"] = systems[name].p_values(systems[args.baseline], args.bootstrap_samples)
    about = {"corpus": data.corpus.name, "split": data.split, "text": args.text, "notes": data.notes}
    return about | {"baseline": args.baseline, "systems": summaries}


def _as_text(results: Mapping[str, Any], args: argparse.Namespace) -> str:
    from lmgc_hf.evaluation.tables import introduction, other_tables, task_tables
    from lmgc_hf.paper.tables import sweep_tables
    from lmgc_hf.text.printing import printable

    tables = [*task_tables(results).values(), *other_tables(results, args.by_genre), *sweep_tables(results)]
    return "\n\n".join(
        ["\n".join(map(printable, introduction(results))), *(table.to_text() for table in tables)]
    )
