"""What the language-model rerankers share: writing candidates as ids, and scoring each sequence once."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor

from lmgc_hf.document import Document
from lmgc_hf.document.labels import read_descriptions
from lmgc_hf.document.sentence import Candidate, Sentence, sentence_from_record, with_shared_words
from lmgc_hf.models.part import Part
from lmgc_hf.models.rerankers.linearization import Marker, label_token_descriptions, markers
from lmgc_hf.runtime.batching import BatchLimits
from lmgc_hf.runtime.encoders import DEFAULT_RUNTIME, Runtime

Analysed = Sentence | Candidate | Document | Mapping[str, Any]


def read_group(group: Sequence[Analysed], place: str) -> list[Sentence]:
    """One sentence's candidates, over the same words. ``place`` names the group in errors."""
    if isinstance(group, str | Sentence | Candidate | Document | Mapping) or not len(group):
        raise TypeError(
            f"{place} must be a list of one sentence's candidates, as in score([[first, second]])"
        )
    sentences = []
    for index, candidate in enumerate(group):
        try:
            sentences.append(_read_candidate(candidate))
        except ValueError as error:
            raise ValueError(f"{place}[{index}]: {error}") from None
    if len({sentence.text for sentence in sentences}) > 1:
        raise ValueError(f"{place} must be analyses of the same text")
    return sentences if len({sentence.words for sentence in sentences}) == 1 else with_shared_words(sentences)


def _read_candidate(candidate: Analysed) -> Sentence:
    if isinstance(candidate, Sentence | Candidate):
        return candidate if isinstance(candidate, Sentence) else candidate.sentence
    record = candidate.to_dict() if isinstance(candidate, Document) else candidate
    if not isinstance(record, Mapping):
        raise ValueError(f"expected a result of the pipeline or a Document, not {record!r:.40}")
    if len(record.get("sentences") or ()) > 1:
        raise ValueError(f"a candidate is one sentence, and this has {len(record['sentences'])}")
    is_unparsed = not record.get("relations") and len(record.get("edus") or ()) > 1
    return sentence_from_record({**record, "relations": None} if is_unparsed else record)


Ids = tuple[int, ...]


class SequenceReranker(Part):
    """A language model whose config has ``scheme`` and ``label_tokens``."""

    @property
    def max_length(self) -> int:
        """The most tokens that it reads."""
        raise NotImplementedError

    def _sequence_scores(self, rows: Sequence[Ids], limits: BatchLimits) -> list[float]:
        raise NotImplementedError

    def _free_ids(self, count: int) -> Sequence[int]:
        raise NotImplementedError

    def embed(self, input_ids: Tensor) -> Tensor:
        """The word vectors that the model reads for these ids, labels included."""
        return self.get_input_embeddings()(input_ids)

    @torch.no_grad()
    def score(
        self, candidates: Sequence[Sequence[Analysed]], runtime: Runtime = DEFAULT_RUNTIME
    ) -> list[list[float] | None]:
        """For each sentence, a score for each of its candidates, or None if they are too long to read.

        A candidate is a one-sentence result or ``Document``, a ``Sentence`` or a ``Candidate``.

        >>> right = parser({"edus": [["We left early", "because they waited."]]})
        >>> wrong = parser({"edus": [["We left", "early because they waited."]]})
        >>> [[first, second]] = parser.model.segmentation_rerankers[0].score([[right, wrong]])
        """
        groups = [read_group(group, f"candidates[{index}]") for index, group in enumerate(candidates)]
        return self._score_groups(groups, runtime)

    def cover_labels(self, labels: Iterable[str], descriptions: Mapping[str, str] | None = None) -> None:
        """Add tokens for those of these relations that have none, and leave the other tokens as they are."""
        texts = label_token_descriptions(self.config.scheme, labels, descriptions or read_descriptions())
        if new := {token: text for token, text in texts.items() if token not in self.config.label_tokens}:
            self._assign_labels(new)

    def _score_groups(self, candidates: list[list[Sentence]], runtime: Runtime) -> list[list[float] | None]:
        written = [self.sequences(group) for group in candidates]
        fitting = [group if max(map(len, group)) <= self.max_length else None for group in written]
        # Candidates that are written alike must tie exactly, so that the base model decides between them.
        rows = list(dict.fromkeys(ids for group in fitting for ids in group or ()))
        scores = dict(zip(rows, self._sequence_scores(rows, runtime.limits), strict=True))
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
        self, words: list[list[int]], labels: Sequence[Marker], masked: bool = False, lead: Sequence[int] = ()
    ) -> tuple[Ids, list[int]]:
        """The ids of ``<s> lead, words and labels </s>``, and where the labels are."""
        ids, places, done = [self.word_tokenizer.first_id, *lead], [], 0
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

    def _start_labels(self, scheme: str, texts: Mapping[str, str], embedding: str) -> None:
        self.config.update(
            {"scheme": scheme, "label_embedding": embedding, "label_tokens": {}, "label_descriptions": {}}
        )
        self._assign_labels(texts)

    def _assign_labels(self, texts: Mapping[str, str]) -> None:
        """Give the label tokens of ``texts`` their ids, and for ``average`` their first embeddings."""
        ids, described = self._free_ids(len(texts)), self.word_tokenizer.encode_texts([*texts.values()])
        self.config.label_tokens |= dict(zip(texts, ids, strict=True))
        self.config.label_descriptions |= dict(zip(texts, described, strict=True))
        if self.config.label_embedding == "average":
            with torch.no_grad():
                embeddings = self.get_input_embeddings().weight
                for index, description in zip(ids, described, strict=True):
                    embeddings[index] = embeddings[description].mean(0)
