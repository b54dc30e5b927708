"""The same sentence as other people's preprocessing would leave it, or with a few subwords hidden."""

from __future__ import annotations

from bisect import bisect_left
from dataclasses import replace
from itertools import accumulate
from typing import Any

import torch
from torch import Tensor, nn

from lmgc_hf.analyses import Sentence
from lmgc_hf.data.rows import Row, row_to_sentence
from lmgc_hf.words import segmented_sentence


def tokenized(row: Row) -> Sentence:
    """The row's sentence with spaces between the corpus's own tokens, or between words if it has none."""
    sentence = row_to_sentence(row)
    spans = [(word["start"], word["end"]) for word in row["words"]] or list(sentence.words)
    starts = [start for start, _ in spans]
    if not {start for start, _ in sentence.edu_spans} <= set(starts):
        return sentence
    offsets = list(accumulate((end - start + 1 for start, end in spans), initial=0))
    text = " ".join(sentence.text[start:end] for start, end in spans)
    edu_offsets = [offsets[bisect_left(starts, start)] for start, _ in sentence.edu_spans]
    return replace(segmented_sentence(text, edu_offsets), tree=sentence.tree)


def lowercased(sentence: Sentence) -> Sentence:
    text = sentence.text.lower()
    # A few letters, such as the Turkish dotted I, grow when lowered, which would shift the words.
    return replace(sentence, text=text) if len(text) == len(sentence.text) else sentence


def mask_while_training(embeddings: nn.Module, tokenizer: Any, share: float) -> None:
    """Show ``embeddings`` the mask in place of a random share of the subwords, so that no one cue decides."""
    mask_id = tokenizer.unk_token_id if tokenizer.mask_token_id is None else tokenizer.mask_token_id
    special_ids = tokenizer.all_special_ids

    def hide(module: nn.Module, inputs: tuple[Tensor]) -> Tensor:
        [ids] = inputs
        if not module.training:
            return ids
        drawn = torch.rand(ids.shape, device=ids.device) < share
        return ids.masked_fill(drawn & ~torch.isin(ids, ids.new_tensor(special_ids)), mask_id)

    embeddings.register_forward_pre_hook(hide)
