"""The neural base segmenter: a CRF over word vectors (the paper's Eq. 1)."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, compress, count

import torch
from torch import Tensor, nn
from torchcrf import CRF

from lmgc_hf.decoding.chain import log_likelihood
from lmgc_hf.decoding.viterbi import k_best_paths
from lmgc_hf.document.sentence import Candidate, Sentence
from lmgc_hf.models.configuration import CRFSegmenterConfig
from lmgc_hf.models.encoder import HeadsOnTransformer, WordEncoderPart
from lmgc_hf.runtime.batching import BatchLimits, map_batches
from lmgc_hf.runtime.encoders import DEFAULT_RUNTIME, Runtime
from lmgc_hf.runtime.tokens import length_mask, pad_rows, padded

# Finite, because an infinite emission gives NaN gradients.
_FORBIDDEN = -1e4
# Below even odds, because training in windows seldom shows a sentence that runs on after a full stop.
_FULL_STOP_ODDS = -4.0


class TaggingSegmenter(HeadsOnTransformer):
    """Tags the words that start an EDU. A subclass has ``encode``, ``_emissions`` and ``crf``."""

    decoding_limits = BatchLimits(tokens=16384)

    def forward(
        self, sentences: Sequence[Sentence], states: Sequence[Tensor] | None = None
    ) -> dict[str, Tensor]:
        """``loss``: the summed negative log-likelihood of the sentences' own EDUs."""
        emissions = self._constrained_emissions(self.encode(sentences) if states is None else states)
        rows = [[int(index in s.edu_edges) for index in range(len(s.words))] for s in sentences]
        return {"loss": -log_likelihood(self.crf, emissions, *pad_rows(rows, 0, emissions.device)).sum()}

    @torch.no_grad()
    def propose(
        self,
        sentences: Sequence[Sentence],
        k: int,
        runtime: Runtime = DEFAULT_RUNTIME,
        states: Sequence[Tensor] | None = None,
    ) -> list[list[Candidate]]:
        """The ``k`` most probable segmentations of each sentence, best first."""
        states = self.encode(sentences, runtime) if states is None else states

        def decode(batch: list[Tensor]) -> list[list[tuple[float, list[int]]]]:
            emissions = self._constrained_emissions(batch)
            return k_best_paths(self.crf, emissions, length_mask(list(map(len, batch)), emissions.device), k)

        decoded = map_batches(decode, states, list(map(len, states)), self.decoding_limits)
        return [
            [
                Candidate(replace(sentence, edu_starts=tuple(compress(count(), tags)), tree=None), score)
                for score, tags in paths
                if tags[0]
            ]
            for sentence, paths in zip(sentences, decoded, strict=True)
        ]

    def _constrained_emissions(self, states: Sequence[Tensor]) -> Tensor:
        """``[batch, words, 2]``, in which the first word must start an EDU."""
        emissions = self._emissions(states).to(torch.float32, copy=True)
        emissions[:, 0, 0] = _FORBIDDEN
        return emissions


class CRFSegmenter(TaggingSegmenter, WordEncoderPart):
    """The neural segmenter, which tags a word by its vector and that of the word before."""

    config_class = CRFSegmenterConfig

    def __init__(self, config: CRFSegmenterConfig) -> None:
        super().__init__(config)
        self.head = _tagger(config, 2)
        self.crf = CRF(2, batch_first=True)
        self.sentence_head = _tagger(config, 1) if config.window_words > 1 else None
        self.post_init()

    def sentence_logits(self, sentences: Sequence[Sentence], states: Sequence[Tensor]) -> Tensor:
        """For each EDU but a sentence's first, the log-odds that a new sentence really starts there."""
        assert self.sentence_head
        firsts = accumulate(map(len, states), initial=0)
        starts = [
            at + edge for at, each in zip(firsts, sentences, strict=False) for edge in each.edu_edges[1:-1]
        ]
        pairs = torch.cat(list(states))[
            torch.tensor(starts, dtype=torch.long)[:, None] + torch.tensor([-1, 0])
        ]
        return self.sentence_head(pairs.flatten(1))[:, 0].float()

    def only_new_sentences(self, sentences: Sequence[Sentence], states: Sequence[Tensor]) -> list[Sentence]:
        """Each with only those of its EDU boundaries at which a new sentence starts."""
        is_new = iter((self.sentence_logits(sentences, states) > 0).tolist())
        return [
            replace(each, edu_starts=(0, *(start for start in each.edu_edges[1:-1] if next(is_new))))
            for each in sentences
        ]

    def cut_at_full_stops(self, sentences: Sequence[Sentence], states: Sequence[Tensor]) -> list[Sentence]:
        """Each with further EDU boundaries, after the full stops that are not clearly an abbreviation's."""
        emissions, moves = self._emissions(states).float(), self.crf.transitions
        odds = emissions[..., 1] - emissions[..., 0] + moves[0, 1] + moves[1, 0] - 2 * moves[0, 0]
        cut = []
        for each, likely in zip(sentences, (odds > _FULL_STOP_ODDS).tolist(), strict=True):
            stops = [at for at, (_, end) in enumerate(each.words[:-1], 1) if each.text[end - 1] == "."]
            starts = {*each.edu_edges[:-1], *(at for at in stops if likely[at])}
            cut.append(replace(each, edu_starts=tuple(sorted(starts))))
        return cut

    def _emissions(self, states: Sequence[Tensor]) -> Tensor:
        words, mask = torch.cat(list(states)), length_mask(list(map(len, states)), states[0].device)
        previous = words.roll(1, 0).where(mask.nonzero()[:, 1:] > 0, 0)
        return padded(self.head(torch.cat([previous, words], dim=-1)), mask)


def _tagger(config: CRFSegmenterConfig, tags: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Dropout(config.head_dropout),
        nn.Linear(2 * config.word_size, config.head_size // 2),
        nn.GELU(),
        nn.Linear(config.head_size // 2, tags),
    )
