"""Accuracy, speed, latency, start-up time and peak memory of the bundled models, in one run.

    python benchmarks/pipeline.py --data_dir GUM

Speed is from raw documents to whole trees, as a ratio to a yardstick: a bare fp32 forward pass of the
12-layer all-mpnet-base-v2 over the same sentences. It is timed before and after, since a machine's speed
drifts. Each system gets a fresh process, so that memory is its own.
Where dipo is installed, its DMRST parser is timed too.
"""

from __future__ import annotations

import argparse
import statistics
import time
from functools import partial

import dmrst
from measuring import in_fresh_process, peak_memory_gb, seconds

import lmgc_hf
from lmgc_hf.text.printing import table

YARDSTICK = "sentence-transformers/all-mpnet-base-v2"
LATENCY_SENTENCES = 50
SPEED_COLUMNS = [
    "Model",
    "Reranking",
    "Sentences/s",
    "Against the yardstick",
    "The same, sentence trees",
    "Latency",
    "Start-up",
    "Peak memory",
]
SCORE_COLUMNS = ["Segmentation", "Relation, gold EDUs", "Relation, own EDUs"]


def time_yardstick(backbone: str, sentences: list[str]) -> float:
    import torch

    from lmgc_hf.checkpoints.backbones import backbone_folder, load_backbone, load_tokenizer

    folder = backbone_folder(backbone)
    model, tokenizer = load_backbone(folder), load_tokenizer(folder)
    rows = sorted(tokenizer(sentences).input_ids, key=len)
    batches = [
        tokenizer.pad({"input_ids": rows[start : start + 16]}, return_tensors="pt")
        for start in range(0, len(rows), 16)
    ]
    with torch.inference_mode():
        model(**batches[0])
        return sum(seconds(lambda batch: model(**batch), batch) for batch in batches)


def time_system(model: str, rerank: bool, documents: list[str], sentences: list[str]) -> dict[str, float]:
    start = time.perf_counter()
    from transformers import pipeline

    parser = pipeline("rst-parsing", model=model, rerank=rerank, device="cpu")
    parser("We left early because it rained.")
    start_up = time.perf_counter() - start
    whole = seconds(partial(parser, scope="document"), documents)
    total = seconds(parser, documents)
    sample = sentences[:: max(1, len(sentences) // LATENCY_SENTENCES)]
    latency = statistics.median(seconds(parser, sentence) for sentence in sample)
    return {
        "start_up": start_up,
        "whole": whole,
        "seconds": total,
        "latency": latency,
        "memory": peak_memory_gb(),
    }


def speed_cells(timing: dict[str, float], sentences: int, yardstick: float) -> list[str]:
    return [
        f"{sentences / timing['whole']:.0f}",
        f"{yardstick / timing['whole']:.2f}×",
        f"{yardstick / timing['seconds']:.2f}×",
        f"{timing['latency'] * 1000:.0f} ms",
        f"{timing['start_up']:.1f} s",
        f"{timing['memory']:.2f} GB",
    ]


def score_cells(scores: dict[str, dict[str, float]] | None) -> list[str]:
    measures = (("segmentation", "f1"), ("gold_edus", "relation"), ("predicted_edus", "relation"))
    return [f"{scores[task][metric]:.2f}" for task, metric in measures] if scores else []


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    arguments.add_argument("--data_dir", required=True)
    arguments.add_argument("--model", nargs="+", default=list(lmgc_hf.BUNDLED_MODELS))
    arguments.add_argument("--speed_only", action="store_true", help="leave out the F1 columns")
    arguments.add_argument("--max_documents", type=int, help="only the first of the validation split")
    arguments.add_argument("--yardstick", default=YARDSTICK, help="a Hub id or a folder")
    args = arguments.parse_args()

    # Each fresh process imports this file, and torch must not be loaded before its start-up is timed.
    from lmgc_hf.data.corpus import sentences_of
    from lmgc_hf.data.reading import read_corpus
    from lmgc_hf.evaluation.summary import summarize
    from lmgc_hf.pipelines.pipeline import load_pipeline

    golds = read_corpus(args.data_dir).splits["validation"][: args.max_documents]
    gold_sentences = sentences_of(golds)
    sentences = [each.text for each in gold_sentences]
    documents = [gold.text for gold in golds]
    yardsticks = [in_fresh_process(time_yardstick, args.yardstick, sentences)]
    timings = {}
    for name in args.model:
        model = lmgc_hf.BUNDLED_MODELS.get(name, name)
        loaded = load_pipeline(model).model
        summary = {} if args.speed_only else summarize(loaded, gold_sentences)
        reranks = loaded.segmentation_rerankers or loaded.tree_rerankers
        for reranking in ("on", "off") if reranks else ("none",):
            timing = in_fresh_process(time_system, model, reranking == "on", documents, sentences)
            timings[name, reranking] = timing, summary.get("reranked" if reranking == "on" else "base")
    yardsticks.append(in_fresh_process(time_yardstick, args.yardstick, sentences))

    rates = " and ".join(f"{len(sentences) / each:.1f}" for each in yardsticks)
    print(f"Yardstick, before and after: {rates} sentences a second.\n")
    yardstick = statistics.mean(yardsticks)
    rows = [
        [*system, *speed_cells(timing, len(sentences), yardstick), *score_cells(scores)]
        for system, (timing, scores) in timings.items()
    ]
    print(table(SPEED_COLUMNS + ([] if args.speed_only else SCORE_COLUMNS), rows), flush=True)
    if dmrst.is_installed():
        total = in_fresh_process(dmrst.time_dmrst, documents, [len(gold.edus) for gold in golds])
        print(f"\ndipo's DMRST: {len(sentences) / total:.1f} sentences a second, {yardstick / total:.2f}×.")


if __name__ == "__main__":
    main()
