"""Does LMGC help above the sentence? MPNet learns to rescore the linker's links, on the validation split.

    python benchmarks/link_reranker.py --data_dir GUM --work_dir link_reranker

A link is written as the nuclear sentences of its two halves, inside masked label brackets. MPNet starts as
the model's tree reranker. It learns gold's labels and, by the paper's Eq. 3, that no label is right on a link
that the linker wrongly proposes. Its odds of a link then change the shape, and its labels are mixed with the
linker's. Both weights are tuned on the documents that are scored, so the gain is an upper estimate.
"""

from __future__ import annotations

import argparse
import random
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from tqdm.auto import tqdm

from lmgc_hf.data.reading import read_corpus
from lmgc_hf.decoding.top_down import node_probabilities
from lmgc_hf.document import Document
from lmgc_hf.document.labels import label_classes
from lmgc_hf.document.sentence import Sentence
from lmgc_hf.document.trees import Relation
from lmgc_hf.models.analysis import passage
from lmgc_hf.models.linker.chart import FLOOR, Chart, Passage
from lmgc_hf.models.options import Options
from lmgc_hf.models.rerankers.linearization import NO_LABEL, markers
from lmgc_hf.models.rst import RSTModel
from lmgc_hf.pipelines.pipeline import load_pipeline
from lmgc_hf.runtime.batching import BatchLimits, length_sorted_batches, map_batches
from lmgc_hf.runtime.tokens import pad_rows
from lmgc_hf.scoring.scorer import Scorer
from lmgc_hf.training.link_examples import sentence_links
from lmgc_hf.training.link_objective import nuclear_sentences
from lmgc_hf.training.lora import add_lora

WORDS = 28  # Of each sentence.
PAIR_FLOOR = 0.1  # A less likely pair of sentences is not rescored.
WEIGHTS = list(product((0.0, 0.15, 0.3, 0.6), (0.0, 0.25, 0.5, 1.0)))
Pair = tuple[int, int]
Row = tuple[tuple[int, ...], list[int]]


class Candidates:
    """The linker's likely nodes in one document, each with the nuclear sentences that it would join."""

    def __init__(self, linker: Any, passage: Passage) -> None:
        self.chart, self.sentences = Chart(linker, passage), passage.sentences
        self.edges, self.shares = node_probabilities(len(passage.sentences), self.chart.splits, FLOOR)
        self.labels, self.nodes = self.chart.labels(self.edges), self.edges.T.tolist()
        rightward = self.labels @ np.array([nuclearity == "SN" for nuclearity, _ in linker.relations])
        votes: dict[Pair, dict[int, float]] = defaultdict(lambda: defaultdict(float))
        self.pairs: list[Pair] = []
        self.mass: dict[Pair, float] = defaultdict(float)
        for (start, split, end), share, right in reversed(
            list(zip(self.nodes, self.shares, rightward, strict=True))
        ):
            halves = votes[start, split] or {start: 1.0}, votes[split, end] or {split: 1.0}
            left_head, right_head = (max(half, key=half.__getitem__) for half in halves)
            votes[start, end][left_head] += share * (1 - right)
            votes[start, end][right_head] += share * right
            self.pairs.append((left_head, right_head))
            self.mass[left_head, right_head] += share
        self.pairs.reverse()
        self.likely = [pair for pair, mass in self.mass.items() if mass > PAIR_FLOOR]

    def reweighted(self, factors: np.ndarray) -> np.ndarray:
        """Each node's probability once every tree's is multiplied by the factors of its nodes."""
        size = len(self.sentences)
        before, inside, after = np.zeros((size + 1,) * 2), np.ones((size + 1,) * 2), np.zeros((size + 1,) * 2)
        np.add.at(before, (self.edges[0], self.edges[2]), self.shares)
        inside[before > 0] = 0.0
        weights = self.shares / before[self.edges[0], self.edges[2]] * factors
        for row, (start, split, end) in reversed(list(enumerate(self.nodes))):
            weights[row] *= inside[start, split] * inside[split, end]
            inside[start, end] += weights[row]
        after[0, size] = 1.0
        for row, (start, split, end) in enumerate(self.nodes):
            weights[row] *= after[start, end] / inside[start, end]
            after[start, split] += weights[row]
            after[split, end] += weights[row]
        return weights


def analysed(model: RSTModel, gold: Document, **settings: Any) -> tuple[Document, Passage]:
    """The document with its blocks, and what the linker reads once its gold EDUs are parsed."""
    options = Options(scope="document", **settings)
    document = model.find_sentences(gold, options)
    return document, passage(document, model.decode(document.sentence_views(), options))


def written(reranker: Any, sentences: Sequence[Sentence], pair: Pair) -> Row:
    """The ids of two sentences as the two EDUs of one, and the places of the four masked brackets."""
    left, right = (words[:WORDS] for words in reranker.word_tokenizer([sentences[index] for index in pair]))
    cuts = (0, len(left), len(left), len(left) + len(right))
    slots = [replace(slot, position=cut) for slot, cut in zip(brackets("NN", "joint"), cuts, strict=True)]
    return reranker.write(left + right, slots, masked=True)


def brackets(nuclearity: str, label: str) -> list[Any]:
    return markers(Sentence("a b", ((0, 1), (2, 3)), (0, 1), (Relation(0, 1, 2, nuclearity, label),)), "r")


def columns(reranker: Any, nuclearity: str, label: str) -> list[int]:
    known = reranker.label_columns
    return [known.get(slot.token, known[NO_LABEL]) for slot in brackets(nuclearity, label)]


def bracket_log_probabilities(reranker: Any, rows: Sequence[Row]) -> torch.Tensor:
    """``[rows, 4, label tokens]``."""
    ids, mask = pad_rows([ids for ids, _ in rows], reranker.config.pad_token_id)
    targets = torch.tensor([(row, place) for row, (_, places) in enumerate(rows) for place in places])
    with torch.autocast("cpu", torch.bfloat16):
        return reranker(ids, mask, targets=targets).logits.float().log_softmax(-1).unflatten(0, (-1, 4))


def train(model: RSTModel, reranker: Any, golds: Sequence[Document], epochs: int) -> None:
    rng, right, wrong = random.Random(0), [], []
    none = [reranker.label_columns[NO_LABEL]] * 4
    for gold in tqdm(golds, "candidates"):
        _, whole = analysed(model, gold, rerank=False, num_candidates=1)
        for run, links in sentence_links(gold, model.linker.config.max_sentences):
            with torch.no_grad():
                found = Candidates(model.linker, whole.pick(run))
            pairs = dict(zip(nuclear_sentences(links), links, strict=True))
            for pair, link in pairs.items():
                right.append(
                    (written(reranker, found.sentences, pair), columns(reranker, link.nuclearity, link.label))
                )
            wrong += [
                (written(reranker, found.sentences, pair), none) for pair in found.likely if pair not in pairs
            ]
    batches = []
    for _ in range(epochs):
        examples = right + rng.sample(wrong, min(len(wrong), len(right) // 2))
        order = length_sorted_batches(
            [len(row[0]) + rng.randrange(3) for row, _ in examples], BatchLimits(1024)
        )
        batches += [[examples[index] for index in batch] for batch in rng.sample(order, len(order))]
    optimizer = torch.optim.AdamW(
        [each for each in reranker.parameters() if each.requires_grad], betas=(0.9, 0.98)
    )
    for step, batch in enumerate(tqdm(batches, "training", mininterval=10), 1):
        optimizer.param_groups[0]["lr"] = 5e-4 * min(step / 50, 1 - step / len(batches))
        rows, targets = zip(*batch, strict=True)
        scores = bracket_log_probabilities(reranker, rows).gather(2, torch.tensor(targets)[..., None])
        (-scores.sum() / 80).backward()
        torch.nn.utils.clip_grad_norm_(reranker.parameters(), 2.0)
        optimizer.step()
        optimizer.zero_grad()


@torch.no_grad()
def compare(model: RSTModel, reranker: Any, golds: Sequence[Document]) -> None:
    linker, parsed, seconds = model.linker, defaultdict(list), defaultdict[str, float](float)
    tokens = torch.tensor([columns(reranker, *relation) for relation in linker.relations])
    for gold in tqdm(golds, "validation"):
        start = time.process_time()
        document, whole = analysed(model, gold)
        found = Candidates(linker, whole)
        rows = [written(reranker, found.sentences, pair) for pair in found.likely]
        seconds["linker"] += time.process_time() - start
        start = time.process_time()
        lengths = [len(ids) for ids, _ in rows]
        tables = torch.stack(
            map_batches(
                lambda batch: list(bracket_log_probabilities(reranker, batch)), rows, lengths, BatchLimits()
            )
        )
        seconds["reranker"] += time.process_time() - start
        labels = tables[:, torch.arange(4), tokens].mean(2).numpy()
        none = tables[:, :, reranker.label_columns[NO_LABEL]].mean(1).clamp(max=-1e-3)
        odds = ((-none.exp()).log1p() - none).numpy()
        # A pair that was not rescored takes the last row, which changes nothing.
        odds, labels = np.append(odds - odds.mean(), 0.0), np.vstack([labels, 0 * labels[:1]])
        row_of = {pair: row for row, pair in enumerate(found.likely)}
        own = [row_of.get(pair, -1) for pair in found.pairs]
        for shape_weight, label_weight in WEIGHTS:
            shares = found.reweighted(np.exp(shape_weight * odds[own])) if shape_weight else found.shares
            mixed = (found.labels * np.exp(label_weight * labels[own])) ** (1 / (1 + label_weight))
            mixed[np.array(own) < 0] = found.labels[np.array(own) < 0]
            links, _ = found.chart.choose(
                found.edges, shares[:, None] * mixed / mixed.sum(1, keepdims=True), "coarse"
            )
            parsed[shape_weight, label_weight].append(document.with_analyses(whole.sentences, tuple(links)))
    classes = label_classes(model.parser.labels, linker.labels)
    scorers = {weights: Scorer(golds, documents, classes) for weights, documents in parsed.items()}
    print("| Weight on shape | Weight on labels | Full, gold EDUs, coarse labels | p |\n|---|---|---|---|")
    for weights, scorer in scorers.items():
        full, p_value = scorer.total("original_full").f1, scorer.p_value(scorers[0.0, 0.0], "original_full")
        print(f"| {weights[0]} | {weights[1]} | {full:.2f} | {p_value:.3f} |")
    ratio = sum(seconds.values()) / seconds["linker"]
    print(f"\nIn bf16, reranking makes a document take {ratio:.1f} times as long.")


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    arguments.add_argument("--data_dir", required=True)
    arguments.add_argument(
        "--work_dir", type=Path, required=True, help="keeps the trained adapters for next time"
    )
    arguments.add_argument("--model", default="default")
    arguments.add_argument("--epochs", type=int, default=2)
    args = arguments.parse_args()

    torch.manual_seed(0)
    corpus, model = read_corpus(args.data_dir), load_pipeline(args.model, "cpu").model
    reranker = load_pipeline(args.model, "cpu").model.tree_rerankers[0].requires_grad_(False)
    add_lora(reranker.mpnet.encoder, 16, torch.bfloat16)
    reranker.lm_head.dense.requires_grad_(True)
    reranker.lm_head.bias.requires_grad_(True)
    adapters = args.work_dir / "adapters.safetensors"
    args.work_dir.mkdir(parents=True, exist_ok=True)
    if not adapters.exists():
        train(model, reranker, corpus.splits["train"], args.epochs)
        save_file(
            {name: each.detach() for name, each in reranker.named_parameters() if each.requires_grad},
            adapters,
        )
    reranker.load_state_dict(load_file(adapters), strict=False)
    compare(model, reranker, corpus.splits["validation"])


if __name__ == "__main__":
    main()
