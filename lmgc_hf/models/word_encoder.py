"""One vector for each word: a pretrained transformer under a BiLSTM."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate, chain

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_sequence, pad_packed_sequence
from transformers import AutoModel

from lmgc_hf.analyses import Sentence
from lmgc_hf.batching import DEFAULT_LIMITS, BatchLimits, map_batches
from lmgc_hf.encoding import WordTokenizer
from lmgc_hf.models.backbones import without_pooler
from lmgc_hf.models.configuration import WordEncoderConfig
from lmgc_hf.models.part import Part
from lmgc_hf.models.subword_states import subword_states

_RECURRENT_LIMITS = BatchLimits(tokens=8192)


class WordEncoder(nn.Module):
    def __init__(self, config: WordEncoderConfig) -> None:
        super().__init__()
        # Without the dtype, the backbone would keep its stored precision whatever the caller asked for.
        backbone = AutoModel.from_config(config.encoder_config(), dtype=torch.get_default_dtype())
        self.backbone = without_pooler(backbone)
        self.projection = nn.Linear(self.backbone.config.hidden_size, config.word_size)
        self.lstm = nn.LSTM(config.word_size, config.word_size // 2, batch_first=True, bidirectional=True)
        self.dropout = nn.Dropout(config.head_dropout)
        # Two positions go to the sentence's ends, and RoBERTa and MPNet never use their first two.
        self.window = min(self.backbone.config.max_position_embeddings - 2, 512) - 2

    def forward(
        self, pieces: Sequence[list[list[int]]], words: WordTokenizer, limits: BatchLimits
    ) -> list[Tensor]:
        """``[words, word_size]`` for each sentence, from the subword ids of each of its words."""
        rows = [list(chain.from_iterable(sentence)) for sentence in pieces]
        subwords = self._subword_vectors(rows, words, limits)
        ends = torch.tensor([0, *accumulate(map(len, chain.from_iterable(pieces)))], device=subwords.device)
        vectors = (subwords[ends[:-1]] + subwords[ends[1:] - 1]) / 2
        lengths = [len(sentence) for sentence in pieces]
        with torch.autocast(vectors.device.type, enabled=False):
            sentences = vectors.to(self.projection.weight.dtype).split(lengths)
            return map_batches(self._read_both_ways, sentences, lengths, _RECURRENT_LIMITS)

    def _subword_vectors(self, rows: list[list[int]], words: WordTokenizer, limits: BatchLimits) -> Tensor:
        """``[all subwords, word_size]``. A row that is too long is read in overlapping windows."""
        windows = [
            ([words.first_id, *row[start : start + self.window], words.last_id], kept)
            for row in rows
            for start, kept in overlapping_windows(len(row), self.window)
        ]

        def encode(batch: list[tuple[list[int], slice]]) -> list[Tensor]:
            ids = [window for window, _ in batch]
            vectors = self.projection(self.dropout(subword_states(self.backbone, ids)))
            return [
                row[1:][kept]
                for row, (_, kept) in zip(vectors.split(list(map(len, ids))), batch, strict=True)
            ]

        return torch.cat(map_batches(encode, windows, [len(ids) for ids, _ in windows], limits))

    def _read_both_ways(self, sentences: list[Tensor]) -> list[Tensor]:
        read, _ = pad_packed_sequence(self.lstm(pack_sequence(sentences, enforce_sorted=False))[0], True)
        return [vectors + row[: len(vectors)] for vectors, row in zip(sentences, read, strict=True)]


def overlapping_windows(length: int, size: int) -> list[tuple[int, slice]]:
    """Each window's start, and the part of it to keep: every position once, with context on both sides."""
    margin, windows, done = size // 8, [], 0
    while done < length:
        start = max(0, min(done - margin, length - size))
        end = length if start + size >= length else start + size - margin
        windows.append((start, slice(done - start, end - start)))
        done = end
    return windows


class WordEncoderPart(Part):
    """A base model on a ``WordEncoder``."""

    backbone_prefix = "encoder.backbone."
    _supports_sdpa = True

    def __init__(self, config: WordEncoderConfig) -> None:
        super().__init__(config)
        self.encoder = None if config.encoder is None else WordEncoder(config)

    @property
    def needs_tokenizer(self) -> bool:
        return self.encoder is not None

    def encode(self, sentences: Sequence[Sentence], limits: BatchLimits = DEFAULT_LIMITS) -> list[Tensor]:
        """``[words, word_size]`` for each sentence."""
        if self.encoder is None:
            raise ValueError(
                "this parser shares its segmenter's encoder; pass states=segmenter.encode(sentences)"
            )
        return self.encoder(self.word_tokenizer(sentences), self.word_tokenizer, limits) if sentences else []

    def _init_weights(self, module: nn.Module) -> None:
        # PyTorch's own initialisation suits the heads better than a transformer's narrow normal.
        unloaded = [not getattr(weight, "_is_hf_initialized", False) for weight in module.parameters(False)]
        if any(unloaded) and (reset := getattr(module, "reset_parameters", None)):
            reset()
