"""The paper's base segmenter: a BiLSTM-CRF with restricted self-attention (Wang et al., 2018)."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence, pad_sequence
from torchcrf import CRF
from transformers import AutoConfig, AutoModel

from lmgc_hf.checkpoints.backbones import without_pooler
from lmgc_hf.document.sentence import Sentence
from lmgc_hf.models.segmenter import TaggingSegmenter
from lmgc_hf.paper.models.configuration import BiLSTMSegmenterConfig
from lmgc_hf.runtime.batching import BatchLimits
from lmgc_hf.runtime.encoders import DEFAULT_RUNTIME, Runtime
from lmgc_hf.runtime.tokens import read_subwords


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


class BiLSTMCRFSegmenter(TaggingSegmenter):
    """Tags the words that start an EDU, from the last states of a transformer that is never trained."""

    config_class = BiLSTMSegmenterConfig
    backbone_prefix = "backbone."
    decoding_limits = BatchLimits(tokens=4096)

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

    @torch.no_grad()
    def encode(self, sentences: Sequence[Sentence], runtime: Runtime = DEFAULT_RUNTIME) -> list[Tensor]:
        """``[words, hidden]`` for each sentence: the mean state of each word's subwords."""
        if not sentences:
            return []
        pieces, encoder = self.word_tokenizer(sentences), self.subword_encoder(runtime)
        subwords = read_subwords(encoder, pieces, self.word_tokenizer, self.backbone.config, runtime.limits)
        words = iter(subwords.split([len(word) for sentence in pieces for word in sentence]))
        return [torch.stack([next(words).mean(0) for _ in sentence]) for sentence in pieces]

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
