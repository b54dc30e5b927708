"""What a model's rerankers gain on validation documents that did not choose their weight.

    python benchmarks/reranking.py --data_dir GUM --model default

Each document is reranked with the mixing weight that is tuned on all the others. A reranker that the model
asks about every candidate is also scored alone. Trees are over gold EDUs, and links over gold sentences.
With --whole, the model keeps its weights, and its whole trees from raw text are scored on that split.
"""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch

from lmgc_hf.data.conditions import sample, short
from lmgc_hf.data.corpus import sentences_of
from lmgc_hf.data.reading import read_corpus
from lmgc_hf.document import Document
from lmgc_hf.document.labels import coarse_labels, label_classes
from lmgc_hf.document.sentence import Candidate, Sentence
from lmgc_hf.models.options import Options
from lmgc_hf.models.roles import load_part
from lmgc_hf.models.rst import RSTModel
from lmgc_hf.pipelines.pipeline import load_pipeline
from lmgc_hf.reranking import Mixing, score_candidates
from lmgc_hf.scoring.scorer import Scorer
from lmgc_hf.scoring.statistics import Counts, paired_bootstrap
from lmgc_hf.training.corpora import whole_trees
from lmgc_hf.training.examples import KINDS, make_candidates
from lmgc_hf.training.stages.mixing import tune_mixing
from lmgc_hf.training.stages.shared_reranker import (
    LABEL_WEIGHTS,
    SHAPE_WEIGHTS,
    best_link_weights,
    right_links,
)


class Comparison:
    """The base model's candidates of one ``kind``, and the scores of each way of choosing among them."""

    def __init__(self, model: RSTModel, kind: str, sentences: Sequence[Sentence], bf16: bool) -> None:
        self.model, self.kind, self.bf16 = model, kind, bf16
        self.metric = "segmentation" if kind == "segmentation" else "relation"
        self.examples = make_candidates(model, sentences, kind, model.config.num_candidates)
        self.documents = [example.gold.document.id for example in self.examples]
        self.margin = Mixing(**getattr(model.config, f"{kind}_mixing")).margin

    def scorers(self, rerankers: Sequence[Any]) -> dict[str, Scorer]:
        candidates = [example.candidates for example in self.examples]
        with torch.no_grad(), torch.autocast(self.model.device.type, torch.bfloat16, enabled=self.bf16):
            scored = score_candidates(rerankers, candidates, Mixing(margin=self.margin), self.model.runtime())
        scoring = rerankers[0].config.scoring
        mixings = {name: self._tuned_without(name, scored, scoring) for name in set(self.documents)}
        picks = {"Base model": [group[0] for group in scored]}
        if self.margin is None:
            picks["Reranker alone"] = [Mixing().order(group)[0] for group in scored]
        picks["Mixed"] = [
            mixings[name].order(group)[0] for name, group in zip(self.documents, scored, strict=True)
        ]
        golds, classes = [example.gold for example in self.examples], coarse_labels(self.model.parser.labels)
        return {name: Scorer(golds, [each.sentence for each in own], classes) for name, own in picks.items()}

    def _tuned_without(self, document: str, scored: list[list[Candidate]], scoring: str) -> Mixing:
        others = [index for index, name in enumerate(self.documents) if name != document]
        examples, groups = [self.examples[index] for index in others], [scored[index] for index in others]
        return tune_mixing(self.kind, self.margin, examples, groups, scoring)


def compare_links(model: RSTModel, golds: Sequence[Document]) -> None:
    right, sizes = right_links(model, golds), [len(gold.sentences) - 1 for gold in golds]
    weights = [best_link_weights(right.sum(0) - own) for own in right]
    mixed = [
        own[SHAPE_WEIGHTS.index(a), LABEL_WEIGHTS.index(b)]
        for own, (a, b) in zip(right, weights, strict=True)
    ]
    base, ours = (
        [Counts(int(n), size, size) for n, size in zip(own, sizes, strict=True)]
        for own in (right[:, 0, 0], mixed)
    )
    for name, own, p in (("Base model", base, ""), ("Mixed", ours, f"{paired_bootstrap(ours, base):.4f}")):
        print(f"| link | {sum(sizes) + len(sizes)} | {name} | {sum(own, Counts()).f1:.2f} | {p} |")


def compare_whole_trees(model: RSTModel, golds: Sequence[Document]) -> None:
    texts = [Document(text=gold.text) for gold in golds]
    labels = {relation.label for gold in golds for relation in gold.relations()}
    classes = label_classes(labels, model.parser.labels, model.linker.labels)
    options = (Options(scope="document", labels="coarse", rerank=rerank) for rerank in (False, True))
    base, ours = (Scorer(golds, model.predict(texts, each), classes) for each in options)
    size, p = len(sentences_of(golds)), f"{ours.p_value(base, 'original_full'):.4f}"
    for name, own, shown in (("Base model", base, ""), ("Mixed", ours, p)):
        print(f"| whole trees | {size} | {name} | {own.total('original_full').f1:.2f} | {shown} |")


def shared_arguments(description: str) -> argparse.ArgumentParser:
    arguments = argparse.ArgumentParser(description=description.partition("\n")[0])
    arguments.add_argument("--data_dir", required=True)
    arguments.add_argument("--model", required=True)
    arguments.add_argument("--max_tokens", type=int, help="as in lmgc evaluate")
    arguments.add_argument("--max_sentences", type=int, help="as in lmgc evaluate")
    arguments.add_argument("--bf16", action="store_true", help="compute exact PLL in bf16")
    return arguments


def model_and_sentences(args: argparse.Namespace) -> tuple[RSTModel, list[Sentence]]:
    sentences = sentences_of(read_corpus(args.data_dir).splits["validation"])
    return load_pipeline(args.model).model, sample(
        short(sentences, None, args.max_tokens), args.max_sentences
    )


def main() -> None:
    arguments = shared_arguments(__doc__)
    arguments.add_argument(
        "--snapshot", type=Path, help="a reranker's folder, to take the place of the model's"
    )
    arguments.add_argument("--whole", choices=["validation", "test"], help="score only Full from raw text")
    args = arguments.parse_args()
    model, sentences = model_and_sentences(args)
    if args.snapshot:
        snapshot = load_part(args.snapshot, dtype="float32").to(model.device).eval()
        kind = "segmentation" if snapshot.config.scheme == "e" else "tree"
        setattr(model, f"{kind}_rerankers", [snapshot])
    print("| Task | Sentences | Choice | F1 | p against the base model |\n" + "|---" * 5 + "|")
    if args.whole:
        compare_whole_trees(model, whole_trees(read_corpus(args.data_dir).splits[args.whole]))
        return
    for kind in KINDS:
        if rerankers := list(getattr(model, f"{kind}_rerankers")):
            comparison = Comparison(model, kind, sentences, args.bf16)
            scorers, metric = comparison.scorers(rerankers), comparison.metric
            for name, own in scorers.items():
                p = "" if name == "Base model" else f"{own.p_value(scorers['Base model'], metric):.4f}"
                print(
                    f"| {kind} | {len(own.pairs)} | {name} | {own.total(metric).f1:.2f} | {p} |", flush=True
                )
    if model.link_rerankers:
        compare_links(model, whole_trees(read_corpus(args.data_dir).splits["validation"]))


if __name__ == "__main__":
    main()
