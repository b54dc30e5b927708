"""One vector for each word: a pretrained transformer under a BiLSTM."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, chain

import torch
from torch import Tensor, nn
from transformers import AutoModel

from lmgc_hf.checkpoints.backbones import without_pooler
from lmgc_hf.document.sentence import Context, Sentence
from lmgc_hf.models.configuration import WordEncoderConfig
from lmgc_hf.models.linker.features import Place, places_of
from lmgc_hf.models.part import Part
from lmgc_hf.runtime.batching import BatchLimits, map_batches
from lmgc_hf.runtime.encoders import DEFAULT_RUNTIME, Encoder, Runtime
from lmgc_hf.runtime.recurrent import read_each
from lmgc_hf.runtime.tokens import WordTokenizer, read_subwords

_RECURRENT_LIMITS = BatchLimits(tokens=8192)


@dataclass
class Window:
    """Sentences that the transformer reads as one text, and which of them were ``asked`` for.

    Attributes:
        breaks: Those that follow the end of a block.
        unread: How many of the first sentence's words lie before the window.
    """

    sentences: list[Sentence]
    asked: list[int]
    breaks: Sequence[int] = ()
    unread: int = 0

    @classmethod
    def over(cls, context: Context, members: range, places: Sequence[Place], lead_words: int) -> "Window":
        """These sentences of a document, all asked for, after the words that lead up to them."""
        first_word = max(context.first_words[members.start] - lead_words, 0)
        first = bisect_right(context.first_words, first_word) - 1
        breaks = [index for index, place in enumerate(places[first : members.stop]) if index and place.opens]
        asked, unread = [member - first for member in members], first_word - context.first_words[first]
        return cls(list(context.sentences[first : members.stop]), asked, breaks, unread)

    def pieces(self, tokenizer: WordTokenizer, in_context: bool = True) -> tuple[list[list[int]], list[int]]:
        """The subword ids of each word and break, and where among them the words that were asked for are."""
        pieces: list[list[int]] = []
        places: list[int] = []
        # A model of lone sentences has learned every first word with a space before it.
        openers = [0, *self.breaks] if in_context else []
        for index, words in enumerate(tokenizer(self.sentences, openers)):
            pieces += [[tokenizer.last_id]] * (index in self.breaks)
            places += range(len(pieces), len(pieces) + len(words)) if index in self.asked else ()
            pieces += words[0 if index else self.unread :]
        return pieces, places


def windows(sentences: Sequence[Sentence], words: int, lead_words: int = 0) -> list[Window]:
    """Each sentence among its neighbours. Those that come in the order of their text share a window."""
    found: list[Window] = []
    layouts: dict[int, list[Place]] = {}
    last_place, last_index = None, 0
    for sentence in sentences:
        if words == 1 or (context := sentence.context) is None:
            found.append(Window([sentence], [0]))
            last_place = None
            continue
        members, document = context.window(words), context.document
        if (place := (id(context.sentences), members)) != last_place or context.index <= last_index:
            if id(document) not in layouts:
                layouts[id(document)] = places_of(document)
            found.append(replace(Window.over(context, members, layouts[id(document)], lead_words), asked=[]))
        index = len(found[-1].sentences) - (members.stop - context.index)
        found[-1].sentences[index] = sentence
        found[-1].asked.append(index)
        last_place, last_index = place, context.index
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
        self.in_context = config.window_words > 1

    def forward(
        self, read: Sequence[Window], tokenizer: WordTokenizer, encoder: Encoder, limits: BatchLimits
    ) -> list[Tensor]:
        """``[words, word_size]`` for each sentence that was asked for."""
        tokenizer([sentence for window in read for sentence in window.sentences])  # New words, in one call.
        pieces, places = zip(*(window.pieces(tokenizer, self.in_context) for window in read), strict=True)
        subwords = read_subwords(
            lambda rows: self.projection(self.dropout(encoder(rows))),
            pieces,
            tokenizer,
            self.backbone.config,
            limits,
        )
        ends = torch.tensor([0, *accumulate(map(len, chain.from_iterable(pieces)))], device=subwords.device)
        offsets = accumulate(map(len, pieces), initial=0)
        asked = ends.new_tensor([at + each for at, own in zip(offsets, places, strict=False) for each in own])
        lasts = ends[asked + 1] - 1  # A word without a subword of its own shares the one before.
        vectors = (subwords[ends[asked].minimum(lasts)] + subwords[lasts]) / 2

        lengths = [len(window.sentences[index].words) for window in read for index in window.asked]
        with torch.autocast(vectors.device.type, enabled=False):
            sentences = vectors.to(self.projection.weight.dtype).split(lengths)
            return map_batches(self._read_both_ways, sentences, lengths, _RECURRENT_LIMITS)

    def _read_both_ways(self, sentences: list[Tensor]) -> list[Tensor]:
        vectors, lengths = torch.cat(sentences), list(map(len, sentences))
        return list((vectors + read_each(self.lstm, vectors, lengths)).split(lengths))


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
        return self.read(windows(sentences, self.config.window_words, self.config.lead_words), runtime)

    def read(self, windows: Sequence[Window], runtime: Runtime = DEFAULT_RUNTIME) -> list[Tensor]:
        """``encode``, for the sentences that these windows ask for."""
        if self.encoder is None:
            raise ValueError(
                "this parser shares its segmenter's encoder; pass states=segmenter.encode(sentences)"
            )
        if not windows:
            return []
        return self.encoder(windows, self.word_tokenizer, self.subword_encoder(runtime), runtime.limits)
