"""Words to subword ids, and rows of ids of any length to a transformer that has a longest input."""

from bisect import bisect_right
from collections.abc import Callable, Collection, Sequence
from itertools import accumulate, chain
from typing import Any

import torch
from torch import Tensor
from transformers import PreTrainedConfig

from lmgc_hf.document.sentence import Sentence
from lmgc_hf.runtime.batching import BatchLimits, map_batches
from lmgc_hf.text.words import IDLE_SPACE, plain_spelling

_CACHE_SIZE = 50_000
# It ends a Chinese relative clause, and so an EDU, but vocabularies join it to the noun that follows.
_ENDS_CLAUSE = "的"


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

    def __call__(self, sentences: Sequence[Sentence], openers: Collection[int] = ()) -> list[list[list[int]]]:
        """For each sentence, for each word, its subword ids.

        Args:
            openers: The sentences that follow a special token. RoBERTa never saw a space there, and takes
                a word that has one for noise.
        """
        if len(self._cache) > _CACHE_SIZE:
            self._cache = {}
        cache = self._cache
        spellings = [self._spellings(sentence) for sentence in sentences]
        for row in (spellings[index] for index in openers):
            row[:1] = [spelling.removeprefix(" ") for spelling in row[:1]]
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


class RunTokenizer(WordTokenizer):
    """Encodes all that stands between two spaces at once, as in pretraining.

    SentencePiece would start each word anew, and Chinese letter by letter. A subword that spans several words
    goes to the first of them, and leaves the others with none.
    """

    def __init__(self, tokenizer: Any) -> None:
        super().__init__(tokenizer)
        self._runs: dict[tuple[str, ...], list[list[int]]] = {}

    def __call__(self, sentences: Sequence[Sentence], openers: Collection[int] = ()) -> list[list[list[int]]]:
        """For each sentence, for each word, its subword ids. ``openers`` are spelled like the rest."""
        if len(self._runs) > _CACHE_SIZE:
            self._runs = {}
        cache, runs = self._runs, list(map(_runs, sentences))
        if unseen := list({run for run in chain.from_iterable(runs) if run not in cache}):
            encoded = self.tokenizer(
                [" " + "".join(run) for run in unseen],
                add_special_tokens=False,
                split_special_tokens=True,
                return_offsets_mapping=True,
                verbose=False,
            )
            for run, ids, offsets in zip(
                unseen, encoded["input_ids"], encoded["offset_mapping"], strict=True
            ):
                later_starts = list(accumulate(map(len, run), initial=1))[1:-1]
                words: list[list[int]] = [[] for _ in run]
                for piece, (offset, _) in zip(ids, offsets, strict=True):
                    words[bisect_right(later_starts, offset)].append(piece)
                cache[run] = [words[0] or [self.tokenizer.unk_token_id], *words[1:]]
        return [[word for run in row for word in cache[run]] for row in runs]


def _runs(sentence: Sentence) -> list[tuple[str, ...]]:
    text = sentence.text
    after_idle = set() if text.isascii() else {gap.end() for gap in IDLE_SPACE.finditer(text)}
    runs: list[list[str]] = []
    for start, end in sentence.words:
        is_spaced = text[start - 1].isspace() and start not in after_idle
        if not runs or is_spaced or runs[-1][-1] == _ENDS_CLAUSE:
            runs.append([])
        runs[-1].append(plain_spelling(text[start:end]))
    return list(map(tuple, runs))


def pad_rows(
    rows: Sequence[Sequence[int]], value: int, device: torch.device | None = None
) -> tuple[Tensor, Tensor]:
    """``[rows, longest]`` values, and the boolean mask of the real ones."""
    longest = max(map(len, rows))
    values = torch.tensor([[*row, *[value] * (longest - len(row))] for row in rows], device=device)
    return values, length_mask(list(map(len, rows)), device)


def length_mask(lengths: Sequence[int], device: torch.device | None = None) -> Tensor:
    """``[rows, longest]``, true on the real part of each row."""
    return torch.arange(max(lengths), device=device) < torch.tensor(lengths, device=device)[:, None]


def padded(vectors: Tensor, mask: Tensor) -> Tensor:
    """``[rows, longest, size]``, from the vectors of one row after another. The rest is 0."""
    return vectors.new_zeros(*mask.shape, vectors.shape[1]).masked_scatter(mask[..., None], vectors)


def read_subwords(
    encode: Callable[[list[list[int]]], Tensor],
    pieces: Sequence[list[list[int]]],
    tokenizer: WordTokenizer,
    config: PreTrainedConfig,
    limits: BatchLimits,
) -> Tensor:
    """``[all subwords, size]``, from the ids of each word of each sentence. ``config`` is the backbone's."""
    # Two positions go to the sentence's ends, and RoBERTa and MPNet never use their first two.
    size = min(config.max_position_embeddings - 2, 512) - 2
    windows = [
        ([tokenizer.first_id, *row[start : start + size], tokenizer.last_id], kept)
        for row in (list(chain.from_iterable(sentence)) for sentence in pieces)
        for start, kept in overlapping_windows(len(row), size)
    ]

    def read(batch: list[tuple[list[int], slice]]) -> list[Tensor]:
        rows = encode([ids for ids, _ in batch]).split([len(ids) for ids, _ in batch])
        return [row[1:][kept] for row, (_, kept) in zip(rows, batch, strict=True)]

    return torch.cat(map_batches(read, windows, [len(ids) for ids, _ in windows], limits))


def overlapping_windows(length: int, size: int) -> list[tuple[int, slice]]:
    """Each window's start, and the part of it to keep: every position once, with context on both sides."""
    margin, windows, done = size // 8, [], 0
    while done < length:
        start = max(0, min(done - margin, length - size))
        end = length if start + size >= length else start + size - margin
        windows.append((start, slice(done - start, end - start)))
        done = end
    return windows
