"""The paper's base segmenter: a BiLSTM-CRF with restricted self-attention (Wang et al., 2018)."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import chain

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence, pad_sequence
from torchcrf import CRF
from transformers import AutoConfig, AutoModel

from lmgc_hf.analyses import Candidate, Sentence
from lmgc_hf.batching import DEFAULT_LIMITS, BatchLimits, map_batches
from lmgc_hf.models.backbones import without_pooler
from lmgc_hf.models.configuration import BiLSTMSegmenterConfig
from lmgc_hf.models.part import Part
from lmgc_hf.models.segmenter import best_segmentations, segmentation_loss
from lmgc_hf.models.subword_states import subword_states
from lmgc_hf.models.word_encoder import overlapping_windows

_TAGGING_LIMITS = BatchLimits(tokens=4096)


class RestrictedAttention(nn.Module):
    """Each word attends to itself and to ``window`` words on either side."""

    def __init__(self, size: int, window: int) -> None:
        super().__init__()
        self.window = window
        # The published score also has a term for the attending word and a bias. A softmax cancels both.
        self.neighbour, self.product = nn.Linear(size, 1, bias=False), nn.Linear(size, 1, bias=False)

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        """``[batch, words, size]``, from the same and the ``[batch, words]`` mask of real words."""
        window, width = self.window, 2 * self.window + 1
        near = nn.functional.pad(states, (0, 0, window, window)).unfold(1, width, 1)
        real = nn.functional.pad(mask, (window, window)).unfold(1, width, 1)
        queries = states * self.product.weight + self.neighbour.weight
        scores = (queries[..., None] * near).sum(2)
        weights = scores.masked_fill(~real, torch.finfo(scores.dtype).min).softmax(-1)
        return (near * weights[:, :, None]).sum(-1)


class BiLSTMCRFSegmenter(Part):
    """Tags the words that start an EDU, from the last states of a transformer that is never trained."""

    config_class = BiLSTMSegmenterConfig
    backbone_prefix = "backbone."
    _supports_sdpa = True

    def __init__(self, config: BiLSTMSegmenterConfig) -> None:
        super().__init__(config)
        self.backbone = without_pooler(AutoModel.from_config(AutoConfig.for_model(**config.encoder)))
        size = config.lstm_size
        self.first_lstm = nn.LSTM(self.backbone.config.hidden_size, size, bidirectional=True)
        self.attention = RestrictedAttention(2 * size, config.window)
        self.second_lstm = nn.LSTM(4 * size, size, bidirectional=True)
        self.dropout = nn.Dropout(config.dropout)
        self.tagger = nn.Linear(2 * size, 2)
        self.crf = CRF(2, batch_first=True)
        self.post_init()

    def forward(
        self, sentences: Sequence[Sentence], states: Sequence[Tensor] | None = None
    ) -> dict[str, Tensor]:
        """``loss``: the summed negative log-likelihood of the sentences' own EDUs."""
        emissions = self._emissions(self.encode(sentences) if states is None else states)
        return {"loss": segmentation_loss(self.crf, emissions, sentences)}

    @torch.no_grad()
    def encode(self, sentences: Sequence[Sentence], limits: BatchLimits = DEFAULT_LIMITS) -> list[Tensor]:
        """``[words, hidden]`` for each sentence: the mean state of each word's subwords."""
        words = self.word_tokenizer
        pieces = words(sentences)
        size = min(self.backbone.config.max_position_embeddings - 2, 512) - 2
        rows = [list(chain.from_iterable(sentence)) for sentence in pieces]
        cuts = [overlapping_windows(len(row), size) for row in rows]
        windows = [
            [words.first_id, *row[start : start + size], words.last_id]
            for row, row_cuts in zip(rows, cuts, strict=True)
            for start, _ in row_cuts
        ]

        def read(batch: list[list[int]]) -> Sequence[Tensor]:
            return subword_states(self.backbone, batch).split(list(map(len, batch)))

        read_windows = iter(map_batches(read, windows, list(map(len, windows)), limits))
        vectors = []
        for sentence, row_cuts in zip(pieces, cuts, strict=True):
            subwords = torch.cat([next(read_windows)[1:][kept] for _, kept in row_cuts])
            vectors.append(torch.stack([word.mean(0) for word in subwords.split(list(map(len, sentence)))]))
        return vectors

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

        return map_batches(decode, range(len(sentences)), list(map(len, states)), _TAGGING_LIMITS)

    def _emissions(self, states: Sequence[Tensor]) -> Tensor:
        lengths = torch.tensor([len(row) for row in states])
        words = pad_sequence(list(states), batch_first=True).to(self.tagger.weight)
        mask = (torch.arange(words.shape[1]) < lengths[:, None]).to(words.device)

        def read(lstm: nn.LSTM, inputs: Tensor) -> Tensor:
            packed = pack_padded_sequence(inputs, lengths, batch_first=True, enforce_sorted=False)
            return self.dropout(pad_packed_sequence(lstm(packed)[0], batch_first=True)[0])

        with torch.autocast(words.device.type, enabled=False):
            first = read(self.first_lstm, self.dropout(words))
            attended = self.dropout(self.attention(first, mask))
            return self.tagger(read(self.second_lstm, torch.cat([first, attended], dim=-1)))

    def _init_weights(self, module: nn.Module) -> None:
        loaded = [getattr(weight, "_is_hf_initialized", False) for weight in module.parameters(False)]
        if not all(loaded) and isinstance(module, nn.Linear | nn.LSTM | CRF):
            module.reset_parameters()
