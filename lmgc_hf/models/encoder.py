"""One vector for each word: a pretrained transformer under a BiLSTM."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, chain, compress

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_sequence, pad_packed_sequence
from transformers import AutoModel

from lmgc_hf.checkpoints.backbones import without_pooler
from lmgc_hf.document.sentence import Context, Sentence
from lmgc_hf.models.configuration import WordEncoderConfig
from lmgc_hf.models.part import Part
from lmgc_hf.runtime.batching import BatchLimits, map_batches
from lmgc_hf.runtime.encoders import DEFAULT_RUNTIME, Encoder, Runtime
from lmgc_hf.runtime.tokens import WordTokenizer, read_subwords

_RECURRENT_LIMITS = BatchLimits(tokens=8192)


@dataclass
class Window:
    """Sentences that the transformer reads as one text, and which of them were ``asked`` for."""

    sentences: list[Sentence]
    asked: list[int]


def windows(sentences: Sequence[Sentence], words: int) -> list[Window]:
    """Each sentence among its neighbours. Those that come in the order of their text share a window."""
    found: list[Window] = []
    last_place, last_index = None, 0
    for sentence in sentences:
        context = sentence.context or Context(None, [sentence], [0], 0)
        members = context.window(words)
        place, index = (id(context.sentences), members), context.index - members.start
        if place != last_place or index <= last_index:
            found.append(Window([context.sentences[member] for member in members], []))
        found[-1].sentences[index] = sentence
        found[-1].asked.append(index)
        last_place, last_index = place, index
    return found


class WordEncoder(nn.Module):
    """A word is the mean of its first and last subword, and a BiLSTM adds its context."""

    def __init__(self, config: WordEncoderConfig) -> None:
        super().__init__()
        # Without the dtype, the backbone would keep its stored precision whatever the caller asked for.
        backbone = AutoModel.from_config(config.encoder_config(), dtype=torch.get_default_dtype())
        self.backbone = without_pooler(backbone)
        self.projection = nn.Linear(self.backbone.config.hidden_size, config.word_size)
        self.lstm = nn.LSTM(config.word_size, config.word_size // 2, batch_first=True, bidirectional=True)
        self.dropout = nn.Dropout(config.head_dropout)

    def forward(
        self, read: Sequence[Window], tokenizer: WordTokenizer, encoder: Encoder, limits: BatchLimits
    ) -> list[Tensor]:
        """``[words, word_size]`` for each sentence that was asked for."""
        members = [sentence for window in read for sentence in window.sentences]
        by_sentence = iter(tokenizer(members))
        pieces = [[word for _ in window.sentences for word in next(by_sentence)] for window in read]
        subwords = read_subwords(
            lambda rows: self.projection(self.dropout(encoder(rows))),
            pieces,
            tokenizer,
            self.backbone.config,
            limits,
        )
        ends = torch.tensor([0, *accumulate(map(len, chain.from_iterable(pieces)))], device=subwords.device)
        lasts = ends[1:] - 1  # A word without a subword of its own shares the one before.
        vectors = (subwords[ends[:-1].minimum(lasts)] + subwords[lasts]) / 2

        is_asked = (index in window.asked for window in read for index in range(len(window.sentences)))
        with torch.autocast(vectors.device.type, enabled=False):
            everyone = vectors.to(self.projection.weight.dtype).split([len(each.words) for each in members])
            sentences = list(compress(everyone, is_asked))
            return map_batches(self._read_both_ways, sentences, list(map(len, sentences)), _RECURRENT_LIMITS)

    def _read_both_ways(self, sentences: list[Tensor]) -> list[Tensor]:
        read, _ = pad_packed_sequence(self.lstm(pack_sequence(sentences, enforce_sorted=False))[0], True)
        return [vectors + row[: len(vectors)] for vectors, row in zip(sentences, read, strict=True)]


class HeadsOnTransformer(Part):
    """A part with layers of its own on a pretrained transformer."""

    _supports_sdpa = True

    def _init_weights(self, module: nn.Module) -> None:
        # PyTorch's own initialisation suits the heads better than a transformer's narrow normal.
        unloaded = [not getattr(weight, "_is_hf_initialized", False) for weight in module.parameters(False)]
        if any(unloaded) and (reset := getattr(module, "reset_parameters", None)):
            reset()


class WordEncoderPart(HeadsOnTransformer):
    """A base model on a ``WordEncoder``."""

    backbone_prefix = "encoder.backbone."

    def __init__(self, config: WordEncoderConfig) -> None:
        super().__init__(config)
        self.encoder = None if config.encoder is None else WordEncoder(config)

    @property
    def needs_tokenizer(self) -> bool:
        return self.encoder is not None

    def encode(self, sentences: Sequence[Sentence], runtime: Runtime = DEFAULT_RUNTIME) -> list[Tensor]:
        """``[words, word_size]`` for each sentence."""
        if self.encoder is None:
            raise ValueError(
                "this parser shares its segmenter's encoder; pass states=segmenter.encode(sentences)"
            )
        if not sentences:
            return []
        read = windows(sentences, self.config.window_words)
        return self.encoder(read, self.word_tokenizer, self.subword_encoder(runtime), runtime.limits)
