"""What a model's rerankers gain on validation documents that did not choose their weight.

    python benchmarks/reranking.py --data_dir GUM --model default

Each document is reranked with the mixing weight that is tuned on all the others. A reranker that the model
asks about every candidate is also scored alone. Trees are over gold EDUs.
"""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from pathlib import Path

import torch
from lmgc_hf.scoring.counts import Counts, parseval_counts, segmentation_counts
from lmgc_hf.training.stages.reranker import tune_mixing

import lmgc_hf
from lmgc_hf.data.conditions import select_rows
from lmgc_hf.data.rows import Row, task_rows
from lmgc_hf.document.labels import coarse_labels
from lmgc_hf.document.sentence import Candidate, Sentence
from lmgc_hf.models.roles import load_part
from lmgc_hf.models.rst import RSTModel
from lmgc_hf.pipelines.pipeline import load_pipeline
from lmgc_hf.reranking import Mixing, Reranker, score_candidates
from lmgc_hf.scoring.statistics import paired_bootstrap
from lmgc_hf.training.examples import KINDS, make_candidates


class Comparison:
    """The base model's candidates of one ``kind``, and the counts of each way of choosing among them."""

    def __init__(self, model: RSTModel, kind: str, rows: Sequence[Row], bf16: bool) -> None:
        self.model, self.kind, self.bf16 = model, kind, bf16
        self.documents = [row["document"] for row in task_rows(rows, KINDS[kind])]
        self.examples = make_candidates(model, rows, kind, model.config.num_candidates)
        self.margin = Mixing(**getattr(model.config, f"{kind}_mixing")).margin
        self.classes = coarse_labels(model.parser.labels)

    def counts(self, rerankers: Sequence[Reranker]) -> dict[str, list[Counts]]:
        candidates = [example.candidates for example in self.examples]
        with torch.no_grad(), torch.autocast(self.model.device.type, torch.bfloat16, enabled=self.bf16):
            scored = score_candidates(rerankers, candidates, Mixing(margin=self.margin), self.model.runtime())
        mixings = {name: self._tuned_without(name, scored, rerankers[0]) for name in set(self.documents)}
        picks = {"Base model": [group[0] for group in scored]}
        if self.margin is None:
            picks["Reranker alone"] = [Mixing().order(group)[0] for group in scored]
        picks["Mixed"] = [
            mixings[name].order(group)[0] for name, group in zip(self.documents, scored, strict=True)
        ]
        return {
            name: [
                self._count(each.gold, pick.sentence)
                for each, pick in zip(self.examples, chosen, strict=True)
            ]
            for name, chosen in picks.items()
        }

    def _tuned_without(self, document: str, scored: list[list[Candidate]], reranker: Reranker) -> Mixing:
        others = [index for index, name in enumerate(self.documents) if name != document]
        examples, groups = ([items[index] for index in others] for items in (self.examples, scored))
        return tune_mixing(reranker.config.scheme, self.margin, examples, groups, reranker.config.scoring)

    def _count(self, gold: Sentence, pick: Sentence) -> Counts:
        if self.kind == "segmentation":
            return segmentation_counts(gold, pick)
        return parseval_counts(gold, pick, self.classes)["relation"]


def shared_arguments(description: str) -> argparse.ArgumentParser:
    arguments = argparse.ArgumentParser(description=description.partition("\n")[0])
    arguments.add_argument("--data_dir", required=True)
    arguments.add_argument("--model", required=True)
    arguments.add_argument("--max_tokens", type=int, help="as in lmgc evaluate")
    arguments.add_argument("--max_sentences", type=int, help="as in lmgc evaluate")
    arguments.add_argument("--bf16", action="store_true", help="compute exact PLL in bf16")
    return arguments


def model_and_rows(args: argparse.Namespace) -> tuple[RSTModel, list[Row]]:
    split = lmgc_hf.load_corpus(args.data_dir, split="validation", verbose=False)
    return load_pipeline(args.model).model, select_rows(split, args.max_tokens, args.max_sentences)


def main() -> None:
    arguments = shared_arguments(__doc__)
    arguments.add_argument(
        "--snapshot", type=Path, help="a reranker's folder, to take the place of the model's"
    )
    args = arguments.parse_args()
    model, rows = model_and_rows(args)
    if args.snapshot:
        snapshot = load_part(args.snapshot, dtype="float32").to(model.device).eval()
        kind = "segmentation" if snapshot.config.scheme == "e" else "tree"
        setattr(model, f"{kind}_rerankers", [snapshot])
    print("| Task | Sentences | Choice | F1 | p against the base model |\n" + "|---" * 5 + "|")
    for kind in KINDS:
        if rerankers := list(getattr(model, f"{kind}_rerankers")):
            counts = Comparison(model, kind, rows, args.bf16).counts(rerankers)
            for name, own in counts.items():
                p = "" if name == "Base model" else f"{paired_bootstrap(own, counts['Base model']):.4f}"
                print(f"| {kind} | {len(own)} | {name} | {sum(own, Counts()).f1:.2f} | {p} |", flush=True)


if __name__ == "__main__":
    main()
