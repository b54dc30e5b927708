"""The neural base segmenter: a CRF over word vectors (the paper's Eq. 1)."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence
from torchcrf import CRF

from lmgc_hf.analyses import Candidate, Sentence
from lmgc_hf.batching import DEFAULT_LIMITS, BatchLimits, map_batches
from lmgc_hf.encoding import pad_rows
from lmgc_hf.models.configuration import CRFSegmenterConfig
from lmgc_hf.models.word_encoder import WordEncoderPart
from lmgc_hf.viterbi import k_best_paths

# Finite, because pytorch-crf turns an infinite emission into NaN.
_FORBIDDEN = -1e4
_DECODING_LIMITS = BatchLimits(tokens=16384)


class CRFSegmenter(WordEncoderPart):
    """Tags each word 1 if an EDU starts at it, and 0 otherwise."""

    config_class = CRFSegmenterConfig

    def __init__(self, config: CRFSegmenterConfig) -> None:
        super().__init__(config)
        self.head = nn.Sequential(
            nn.Dropout(config.head_dropout),
            nn.Linear(2 * config.word_size, config.head_size // 2),
            nn.GELU(),
            nn.Linear(config.head_size // 2, 2),
        )
        self.crf = CRF(2, batch_first=True)
        self.post_init()

    def forward(
        self, sentences: Sequence[Sentence], states: Sequence[Tensor] | None = None
    ) -> dict[str, Tensor]:
        """``loss``: the summed negative log-likelihood of the sentences' own EDUs."""
        emissions = self._emissions(self.encode(sentences) if states is None else states)
        return {"loss": segmentation_loss(self.crf, emissions, sentences)}

    @torch.no_grad()
    def propose(
        self,
        sentences: Sequence[Sentence],
        k: int,
        limits: BatchLimits = DEFAULT_LIMITS,
        states: Sequence[Tensor] | None = None,
    ) -> list[list[Candidate]]:
        """The ``k`` most probable segmentations of each sentence, best first."""
        states = self.encode(sentences, limits) if states is None else states

        def decode(batch: list[int]) -> list[list[Candidate]]:
            emissions = self._emissions([states[index] for index in batch])
            return best_segmentations(self.crf, emissions, [sentences[index] for index in batch], k)

        return map_batches(decode, range(len(sentences)), list(map(len, states)), _DECODING_LIMITS)

    def _emissions(self, states: Sequence[Tensor]) -> Tensor:
        previous = torch.cat([nn.functional.pad(words, (0, 0, 1, -1)) for words in states])
        emissions = self.head(torch.cat([previous, torch.cat(list(states))], dim=-1))
        return pad_sequence(list(emissions.split(list(map(len, states)))), batch_first=True)


def segmentation_loss(crf: CRF, emissions: Tensor, sentences: Sequence[Sentence]) -> Tensor:
    """The summed negative log-likelihood of the sentences' EDUs, from ``[batch, words, 2]`` emissions."""
    rows = [[int(index in s.edu_edges) for index in range(len(s.words))] for s in sentences]
    tags, mask = pad_rows(rows, 0, emissions.device)
    return -crf(_first_word_starts(emissions), tags, mask)


def best_segmentations(
    crf: CRF, emissions: Tensor, sentences: Sequence[Sentence], k: int
) -> list[list[Candidate]]:
    """Each sentence's ``k`` most probable segmentations, from ``[batch, words, 2]`` emissions."""
    lengths = torch.tensor([len(sentence.words) for sentence in sentences], device=emissions.device)
    mask = torch.arange(emissions.shape[1], device=emissions.device) < lengths[:, None]
    return [
        [
            Candidate(
                replace(sentence, edu_starts=tuple(i for i, tag in enumerate(tags) if tag), tree=None), score
            )
            for score, tags in paths
            if tags[0]
        ]
        for sentence, paths in zip(
            sentences, k_best_paths(crf, _first_word_starts(emissions), mask, k), strict=True
        )
    ]


def _first_word_starts(emissions: Tensor) -> Tensor:
    constrained = emissions.to(torch.float32, copy=True)
    constrained[:, 0, 0] = _FORBIDDEN
    return constrained
