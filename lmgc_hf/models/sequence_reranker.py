"""What the language-model rerankers share: writing candidates as ids, and scoring each sequence once."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

import torch
from torch import Tensor

from lmgc_hf.analyses import Sentence
from lmgc_hf.batching import DEFAULT_LIMITS, BatchLimits
from lmgc_hf.linearization import Marker, markers
from lmgc_hf.models.part import Part

Ids = tuple[int, ...]


class SequenceReranker(Part):
    """A language model whose config has ``scheme`` and ``label_tokens``."""

    @property
    def max_length(self) -> int:
        raise NotImplementedError

    def _sequence_scores(self, rows: Sequence[Ids], limits: BatchLimits) -> list[float]:
        raise NotImplementedError

    def embed(self, input_ids: Tensor) -> Tensor:
        """The word vectors that the model reads for these ids, labels included."""
        return self.get_input_embeddings()(input_ids)

    @torch.no_grad()
    def score(
        self, candidates: Sequence[Sequence[Sentence]], limits: BatchLimits = DEFAULT_LIMITS
    ) -> list[list[float] | None]:
        """For each sentence, a score for each of its candidates, or None if they are too long to read."""
        written = [self.sequences(group) for group in candidates]
        fitting = [group if max(map(len, group)) <= self.max_length else None for group in written]
        # Candidates that are written alike must tie exactly, so that the base model decides between them.
        rows = list(dict.fromkeys(ids for group in fitting for ids in group or ()))
        scores = dict(zip(rows, self._sequence_scores(rows, limits), strict=True))
        return [None if group is None else [scores[ids] for ids in group] for group in fitting]

    def sequences(self, candidates: Sequence[Sentence]) -> list[Ids]:
        """The ids of each of one sentence's candidates, with its labels written in."""
        distinct = {candidate.words: candidate for candidate in candidates}
        pieces = dict(zip(distinct, self.word_tokenizer([*distinct.values()]), strict=True))
        return [
            self.write(pieces[candidate.words], labels)[0]
            for candidate, labels in zip(candidates, self._markers(candidates), strict=True)
        ]

    def write(
        self, words: list[list[int]], labels: Sequence[Marker], masked: bool = False
    ) -> tuple[Ids, list[int]]:
        """The ids of ``<s> words and labels </s>``, and where the labels are."""
        ids, places, done = [self.word_tokenizer.first_id], [], 0
        mask_id = self.tokenizer.mask_token_id if masked else None
        for label in labels:
            ids += [piece for word in words[done : label.position] for piece in word]
            places.append(len(ids))
            ids.append(self.config.label_tokens[label.token] if mask_id is None else mask_id)
            done = label.position
        ids += [piece for word in words[done:] for piece in word]
        return (*ids, self.word_tokenizer.last_id), places

    def _markers(self, candidates: Sequence[Sentence]) -> list[list[Marker]]:
        labels = [markers(candidate, self.config.scheme) for candidate in candidates]
        unknown = {marker.token for row in labels for marker in row} - self.config.label_tokens.keys()
        if unknown:
            raise ValueError(
                f"this reranker has no token for {min(unknown)!r}. It needs add_labels() and training "
                "with the same labels as its candidates."
            )
        return labels

    def _assign_labels(
        self, scheme: str, texts: Mapping[str, str], ids: Iterable[int], embedding: str
    ) -> None:
        """Give the label tokens of ``texts`` their ids, and for ``average`` their first embeddings."""
        config = self.config
        config.scheme, config.label_embedding = scheme, embedding
        config.label_tokens = dict(zip(texts, ids, strict=False))
        config.label_descriptions = dict(
            zip(texts, self.word_tokenizer.encode_texts([*texts.values()]), strict=True)
        )
        if embedding == "average":
            with torch.no_grad():
                embeddings = self.get_input_embeddings().weight
                for token, index in config.label_tokens.items():
                    embeddings[index] = embeddings[config.label_descriptions[token]].mean(0)
