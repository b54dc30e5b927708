"""Giving a trained parser, reranker or linker a corpus's own relations, without losing what it knows.

Each new relation starts as a blend of the old ones that the model predicts where the corpus has it. So a
corpus's "reason" is recognised from the first step, even if only three examples of it exist.
"""

import copy
from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch import Tensor

from lmgc_hf.document.sentence import Sentence
from lmgc_hf.models.configuration import RSTConfig
from lmgc_hf.models.linker.chart import Chart, Passage
from lmgc_hf.models.linker.part import TopDownLinker
from lmgc_hf.models.parser import ChartParser
from lmgc_hf.models.rerankers.linearization import NO_LABEL, label_token_descriptions
from lmgc_hf.models.rerankers.sequences import SequenceReranker
from lmgc_hf.models.rst import RSTModel
from lmgc_hf.training.examples import base_candidates
from lmgc_hf.training.link_examples import Example
from lmgc_hf.training.sentences import relation_inventory

_CANDIDATES = 8
# What the names and nuclearities alone count for, in examples.
_SAME_NAME, _SAME_NUCLEARITY = 3.0, 0.3

Inventory = Sequence[Sequence[str]]


def blends(new: Inventory, old: Inventory, evidence: Tensor) -> Tensor:
    """``[new, old]`` shares, from how often each old relation was predicted where gold has each new one."""
    if {tuple(pair) for pair in new} <= {tuple(pair) for pair in old}:
        return torch.tensor([[float(list(ours) == list(theirs)) for theirs in old] for ours in new])
    same_name = torch.tensor([[[a, b.lower()] == [c, d.lower()] for c, d in old] for a, b in new])
    alike = torch.tensor([[a == c for c, _ in old] for a, _ in new]) + 1e-3
    counts = evidence + _SAME_NAME * same_name + _SAME_NUCLEARITY * alike / alike.sum(1, keepdim=True)
    return counts / counts.sum(1, keepdim=True)


def _joined(one: Inventory, other: Inventory) -> list[list[str]]:
    return [list(pair) for pair in sorted({*map(tuple, one), *map(tuple, other)})]


def relabelled_base_models(model: RSTModel, golds: Sequence[Sentence], keep: bool = False) -> RSTModel:
    """The model's segmenter, with a copy of its parser that produces the relations of these sentences.

    With ``keep``, it produces its own too.
    """
    old = model.parser.relations
    new = _joined(relation_inventory(golds), old if keep else ())
    evidence = torch.zeros(len(new), len(old))
    proposed = base_candidates(model, golds, _CANDIDATES, model.runtime(), ["tree"])
    for index, candidates in proposed["tree"].items():
        rows = {node.split: new.index([node.nuclearity, node.label]) for node in golds[index].tree or ()}
        shares = torch.tensor([each.base_score for each in candidates]).softmax(0).tolist()
        for candidate, share in zip(candidates, shares, strict=True):
            for node in candidate.sentence.tree or ():
                evidence[rows[node.split], old.index([node.nuclearity, node.label])] += share
    config, weights = copy.deepcopy(model.parser.config), model.parser.state_dict()
    config.relations, last = new, f"head.{len(model.parser.head) - 1}"
    for key in (f"{last}.weight", f"{last}.bias"):
        weights[key] = blends(new, old, evidence) @ weights[key].cpu()
    parser = ChartParser(config)
    parser.load_state_dict(weights)
    parser.tokenizer = model.parser.tokenizer
    return RSTModel(
        RSTConfig(quantize=model.config.quantize), model.segmenter, parser.to(model.device).eval()
    )


def relabel_reranker(
    reranker: SequenceReranker, labels: Sequence[str], descriptions: Mapping[str, str]
) -> None:
    """It keeps the label tokens that the corpus shares with it, and gets new ones for the rest."""
    config = reranker.config
    reranker.cover_labels(labels, descriptions)
    wanted = {NO_LABEL, *label_token_descriptions(config.scheme, labels, descriptions)}
    for token in config.label_tokens.keys() - wanted:
        del config.label_tokens[token]
        config.label_descriptions.pop(token, None)


@torch.no_grad()
def relabelled_linker(
    linker: TopDownLinker, examples: Sequence[Example], keep: bool = False
) -> TopDownLinker:
    """A copy of the linker that produces the relations of these examples, and is not yet calibrated."""
    old, config = linker.relations, copy.deepcopy(linker.config)
    new = _joined([(x.nuclearity, x.label) for each in examples for x in each.links], old if keep else ())
    evidence = torch.zeros(len(new), len(old))
    for example in examples:
        view, edges = example.plain, np.array([(x.start, x.split, x.end) for x in example.links]).T
        passage = Passage(view.sentences, view.places, linker.read(view.states))
        predicted = Chart(linker, passage).labels(edges)
        rows = torch.tensor([new.index([link.nuclearity, link.label]) for link in example.links])
        evidence.index_add_(0, rows, torch.from_numpy(predicted))
    config.update({"relations": new, "calibration": {}, "finds_center": True, "format_version": 3})
    relabelled = TopDownLinker(config)
    weights = {key: weight.cpu() for key, weight in linker.state_dict().items()}
    members = torch.nn.functional.one_hot(torch.tensor(relabelled.classes)).float()
    for key in [key for key in weights if ".label_head.output." in key]:
        # A relation's score is half its own row and all of its class's.
        whole = blends(new, old, evidence) @ (
            weights[key][: len(old)] / 2 + weights[key][len(old) :][linker.classes]
        )
        shared = (members / members.sum(0)).T @ whole
        weights[key] = torch.cat([2 * (whole - members @ shared), shared])
    relabelled.load_state_dict(weights)
    return relabelled.eval()
