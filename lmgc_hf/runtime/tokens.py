"""Words to subword ids, and rows of ids to padded tensors."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from lmgc_hf.core.analyses import Sentence
from lmgc_hf.text.words import plain_spelling

_CACHE_SIZE = 50_000


class WordTokenizer:
    """Encodes a sentence word by word, so that every word has at least one subword of its own."""

    def __init__(self, tokenizer: Any) -> None:
        self.tokenizer = tokenizer
        self.first_id: int = tokenizer.cls_token_id if tokenizer.cls_token else tokenizer.bos_token_id
        self.last_id: int = tokenizer.sep_token_id if tokenizer.sep_token else tokenizer.eos_token_id
        self.pad_id: int = tokenizer.pad_token_id if tokenizer.pad_token else self.last_id
        self._cache: dict[str, list[int]] = {}
        spaced, unspaced = self.encode_texts([' "', '"'])
        self._ignores_spaces = spaced == unspaced

    def __call__(self, sentences: Sequence[Sentence]) -> list[list[list[int]]]:
        """For each sentence, for each word, its subword ids."""
        if len(self._cache) > _CACHE_SIZE:
            self._cache = {}
        cache = self._cache
        spellings = [self._spellings(sentence) for sentence in sentences]
        unseen = list({spelling for row in spellings for spelling in row if spelling not in cache})
        if unseen:
            cache.update(zip(unseen, self.encode_texts(unseen), strict=True))
        return [[cache[spelling] for spelling in row] for row in spellings]

    def encode_texts(self, texts: list[str]) -> list[list[int]]:
        """Plain text only: a literal ``<mask>`` is never the special token."""
        rows = self.tokenizer(texts, add_special_tokens=False, split_special_tokens=True, verbose=False)
        return [row or [self.tokenizer.unk_token_id] for row in rows["input_ids"]]

    def _spellings(self, sentence: Sentence) -> list[str]:
        text, spellings = sentence.text, []
        for start, end in sentence.words:
            spelling = plain_spelling(text[start:end])
            space_before = start == 0 or text[start - 1].isspace()
            if spelling == '"' and self._ignores_spaces:
                # Only the spacing tells which clause a quote belongs to, so curl it before that is lost.
                space_after = end == len(text) or text[end].isspace()
                spelling = {(True, False): "“", (False, True): "”"}.get((space_before, space_after), '"')
            spellings.append(" " + spelling if space_before else spelling)
        return spellings


def pad_rows(
    rows: Sequence[Sequence[int]], value: int, device: torch.device | None = None
) -> tuple[Tensor, Tensor]:
    """``[rows, longest]`` values, and the boolean mask of the real ones."""
    longest = max(map(len, rows))
    padded = torch.tensor([[*row, *[value] * (longest - len(row))] for row in rows], device=device)
    lengths = torch.tensor([len(row) for row in rows], device=device)
    return padded, torch.arange(longest, device=device) < lengths[:, None]
