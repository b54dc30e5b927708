"""Invented analyses, and tiny backbones besides MPNet, for the tests of rerankers and of training."""

from dataclasses import replace
from itertools import accumulate

import torch
from safetensors.torch import load_file, save_file
from tokenizers.pre_tokenizers import ByteLevel
from transformers import GPT2Config, GPT2LMHeadModel, GPT2Tokenizer

from lmgc_hf.document.sentence import segmented_sentence
from lmgc_hf.document.trees import Relation, in_tree_order
from tests.corpora import leaves
from tests.tiny import write_tiny_mpnet


def analysed(tree):
    """The ``Sentence`` of a tree in the form of ``tests.corpora``."""
    edus = leaves(tree)
    offsets = list(accumulate((len(edu) + 1 for edu in edus[:-1]), initial=0))
    return replace(segmented_sentence(" ".join(edus), offsets), tree=in_tree_order(_relations(tree, 0)))


def _relations(tree, start):
    if isinstance(tree, str):
        return []
    nuclearity, label, left, right = tree
    split = start + len(leaves(left))
    node = Relation(start, split, split + len(leaves(right)), nuclearity, label)
    return [node, *_relations(left, start), *_relations(right, split)]


def write_headless_mpnet(folder):
    """Like a sentence encoder's checkpoint: MPNet's weights without the LM head."""
    path = write_tiny_mpnet(folder) / "model.safetensors"
    weights = {name: w.clone() for name, w in load_file(path).items() if not name.startswith("lm_head.")}
    save_file(weights, path, {"format": "pt"})
    return folder


def write_tiny_gpt2(folder):
    """A stock ``GPT2LMHeadModel`` checkpoint that reads one byte at a time."""
    torch.manual_seed(0)
    tokens = [*sorted(ByteLevel.alphabet()), "=====", "<|endoftext|>"]
    last = len(tokens) - 1
    config = GPT2Config(
        vocab_size=len(tokens),
        n_embd=32,
        n_layer=1,
        n_head=2,
        n_positions=256,
        bos_token_id=last,
        eos_token_id=last,
        initializer_range=0.1,
    )
    GPT2LMHeadModel(config).save_pretrained(folder)
    GPT2Tokenizer(vocab={token: index for index, token in enumerate(tokens)}, merges=[]).save_pretrained(
        folder
    )
    return folder
