"""MPNet as a scorer of sentences with their labels written in (the paper's sections 4.2 and 4.3)."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from transformers import MPNetForMaskedLM
from transformers.modeling_outputs import MaskedLMOutput

from lmgc_hf.analyses import Sentence
from lmgc_hf.batching import DEFAULT_LIMITS, BatchLimits, map_batches
from lmgc_hf.encoding import pad_rows
from lmgc_hf.labels import describe, read_descriptions
from lmgc_hf.linearization import EDU, NO_LABEL, Marker, label_token_descriptions, markers
from lmgc_hf.models.backbones import refuse_missing_weights
from lmgc_hf.models.configuration import PLLRerankerConfig
from lmgc_hf.models.part import Part
from lmgc_hf.models.subword_states import subword_states

Ids = tuple[int, ...]
_BRACKETS_PER_RELATION = 4


class MPNetForPLLReranking(Part, MPNetForMaskedLM):
    """A masked language model whose vocabulary includes discourse labels.

    Example::

        reranker = MPNetForPLLReranking.from_pretrained("microsoft/mpnet-base")
        reranker.add_labels("r", ["cause", "joint"])
        reranker.score([candidates])  # one score for each candidate analysis
    """

    config_class = PLLRerankerConfig
    backbone_prefix = "mpnet."
    foreign_model_types = ("mpnet",)

    @classmethod
    def backbone_layers(cls, config: Any) -> int:
        return config.num_hidden_layers

    @classmethod
    def check_loaded(cls, folder: Path, missing: list[str], foreign: bool) -> None:
        head = [key for key in missing if foreign and key.startswith("lm_head.")]
        refuse_missing_weights(folder, [key for key in missing if key not in head])
        if head:
            warnings.warn(
                f"{folder} has no LM head, so its scores mean nothing until it is trained.", stacklevel=3
            )

    @property
    def max_length(self) -> int:
        return self.config.max_position_embeddings - 2  # MPNet's positions start at 2.

    def add_labels(
        self,
        scheme: str,
        labels: Iterable[str] = (),
        *,
        scoring: str = "pll",
        label_embedding: str = "average",
        descriptions: Mapping[str, str] | None = None,
    ) -> None:
        """Give each label token of ``scheme`` an unused id of the vocabulary, and initialise its embedding.

        Args:
            labels: The corpus's relation labels.
            descriptions: Text for each label; by default, that of ``label_descriptions.json``.
        """
        if scoring not in ("pll", "labels"):
            raise ValueError(f"scoring must be 'pll' or 'labels', not {scoring!r}")
        if label_embedding not in ("plain", "average"):
            raise ValueError(f"label_embedding must be 'plain' or 'average', not {label_embedding!r}")
        descriptions = read_descriptions() if descriptions is None else descriptions
        texts = label_token_descriptions(scheme, labels, descriptions)
        if scoring == "labels":
            texts[NO_LABEL] = describe(NO_LABEL, descriptions)
        vocabulary = self.word_tokenizer.tokenizer.get_vocab()
        unused = sorted(index for token, index in vocabulary.items() if token.startswith("[unused"))
        free = [vocabulary["[SEP]"], *unused] if scheme == "e" else unused
        if len(texts) > len(free):
            raise ValueError(f"scheme {scheme!r} needs {len(texts)} unused tokens, and there are {len(free)}")

        config = self.config
        config.scheme, config.scoring, config.label_embedding = scheme, scoring, label_embedding
        config.label_tokens = dict(zip(texts, free, strict=False))
        config.label_descriptions = dict(
            zip(texts, self.word_tokenizer.encode_texts([*texts.values()]), strict=True)
        )
        if label_embedding == "average":
            with torch.no_grad():
                embeddings = self.get_input_embeddings().weight
                for token, index in config.label_tokens.items():
                    embeddings[index] = embeddings[config.label_descriptions[token]].mean(0)

    def forward(
        self,
        input_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        *args: Any,
        targets: Tensor | None = None,
        **kwargs: Any,
    ) -> MaskedLMOutput:
        """``MPNetForMaskedLM.forward``, or with ``targets`` only the logits that the checkpoint scores by.

        Args:
            targets: ``[count, 2]``, a row and a position each. The logits are then ``[count, vocabulary]``,
                or ``[count, label tokens]`` in the order of ``label_columns`` when only labels are scored.
        """
        if targets is None:
            return super().forward(input_ids, attention_mask, *args, **kwargs)
        states = self.mpnet(input_ids, attention_mask).last_hidden_state[targets[:, 0], targets[:, 1]]
        logits = self._label_logits(states) if self.config.scoring == "labels" else self.lm_head(states)
        return MaskedLMOutput(logits=logits)

    @torch.no_grad()
    def pll(self, input_ids: Tensor, attention_mask: Tensor | None = None) -> Tensor:
        """``[batch]``: each row's pseudo-log-likelihood divided by its length (Eq. 2), both ends counted."""
        mask = torch.ones_like(input_ids) if attention_mask is None else attention_mask
        rows = [tuple(row[real.bool()].tolist()) for row, real in zip(input_ids, mask, strict=True)]
        return torch.tensor(self._mean_plls(rows, DEFAULT_LIMITS), device=input_ids.device)

    @torch.no_grad()
    def score(
        self, candidates: Sequence[Sequence[Sentence]], limits: BatchLimits = DEFAULT_LIMITS
    ) -> list[list[float] | None]:
        """For each sentence, a score for each of its candidates, or None if they are too long for MPNet."""
        pieces = self.word_tokenizer([group[0] for group in candidates])
        labels_only = self.config.scoring == "labels"
        slots = [self.slots(group) if labels_only else self._markers(group) for group in candidates]
        written = [
            [self.write(words, labels, masked=labels_only) for labels in group]
            for words, group in zip(pieces, slots, strict=True)
        ]
        fits = [all(len(ids) <= self.max_length for ids, _ in group) for group in written]
        rows = {ids: places for group, fit in zip(written, fits, strict=True) if fit for ids, places in group}
        if not labels_only:
            plls = dict(zip(rows, self._mean_plls(list(rows), limits), strict=True))
            return [
                [plls[ids] for ids, _ in group] if fit else None
                for group, fit in zip(written, fits, strict=True)
            ]

        tables = map_batches(self._slot_log_probabilities, list(rows.items()), list(map(len, rows)), limits)
        table_of, columns = dict(zip(rows, tables, strict=True)), self.label_columns
        scale = 1 if self.config.scheme == "e" else _BRACKETS_PER_RELATION

        def total(ids: Ids, labels: list[Marker]) -> float:
            return (
                sum(row[columns[label.token]] for row, label in zip(table_of[ids], labels, strict=True))
                / scale
            )

        return [
            [total(ids, labels) for (ids, _), labels in zip(group, group_slots, strict=True)] if fit else None
            for group, group_slots, fit in zip(written, slots, fits, strict=True)
        ]

    @property
    def label_columns(self) -> dict[str, int]:
        return {token: column for column, token in enumerate(sorted(self.config.label_tokens))}

    def slots(self, candidates: Sequence[Sentence]) -> list[list[Marker]]:
        """The label slots of one sentence's candidates.

        Segmentations all get a slot wherever any of them has a boundary, so that they share one pass.
        """
        labels = self._markers(candidates)
        if self.config.scheme != "e":
            return labels
        positions = sorted({marker.position for row in labels for marker in row[:-1]})
        return [
            [Marker(position, EDU if position in candidate.edu_edges else NO_LABEL) for position in positions]
            for candidate in candidates
        ]

    def write(
        self, words: list[list[int]], labels: Sequence[Marker], masked: bool = False
    ) -> tuple[Ids, list[int]]:
        """The ids of ``<s> words and labels </s>``, and where the labels are."""
        ids, places, done = [self.word_tokenizer.first_id], [], 0
        mask_id = self.tokenizer.mask_token_id
        for label in labels:
            ids += [piece for word in words[done : label.position] for piece in word]
            places.append(len(ids))
            ids.append(mask_id if masked else self.config.label_tokens[label.token])
            done = label.position
        return (
            *ids,
            *(piece for word in words[done:] for piece in word),
            self.word_tokenizer.last_id,
        ), places

    def _markers(self, candidates: Sequence[Sentence]) -> list[list[Marker]]:
        labels = [markers(candidate, self.config.scheme) for candidate in candidates]
        unknown = {marker.token for row in labels for marker in row} - self.config.label_tokens.keys()
        if unknown:
            raise ValueError(
                f"this reranker has no token for {min(unknown)!r}. It needs add_labels() and training "
                "with the same labels as its candidates."
            )
        return labels

    def _label_logits(self, states: Tensor) -> Tensor:
        """The LM head, restricted to the label tokens."""
        ids = torch.tensor(
            [self.config.label_tokens[token] for token in self.label_columns], device=states.device
        )
        features = self.lm_head.layer_norm(nn.functional.gelu(self.lm_head.dense(states)))
        with torch.autocast(states.device.type, enabled=False):
            rows = self.get_input_embeddings()(ids).float()
            return nn.functional.linear(features.float(), rows, self.lm_head.bias[ids].float())

    def _slot_log_probabilities(self, batch: list[tuple[Ids, list[int]]]) -> list[list[list[float]]]:
        offsets = accumulate((len(ids) for ids, _ in batch), initial=0)
        places = [offset + place for offset, (_, row) in zip(offsets, batch, strict=False) for place in row]
        states = subword_states(self.mpnet, [ids for ids, _ in batch])[places]
        tables = self._label_logits(states).log_softmax(-1).split([len(row) for _, row in batch])
        return [table.tolist() for table in tables]

    def _mean_plls(self, rows: Sequence[Ids], limits: BatchLimits) -> list[float]:
        mask_id = self.config.vocab_size - 1 if self.tokenizer is None else self.tokenizer.mask_token_id
        copies = [(row, position) for row in rows for position in range(len(row))]

        def log_probabilities(batch: list[tuple[Ids, int]]) -> list[float]:
            ids, mask = pad_rows([row for row, _ in batch], self.config.pad_token_id, self.device)
            where = list(range(len(batch))), [position for _, position in batch]
            originals = ids[where]
            ids[where] = mask_id
            logits = self.lm_head(self.mpnet(ids, mask).last_hidden_state[where]).float()
            return logits.log_softmax(-1).gather(1, originals[:, None])[:, 0].tolist()

        terms = iter(map_batches(log_probabilities, copies, [len(row) for row, _ in copies], limits))
        return [sum(next(terms) for _ in row) / len(row) for row in rows]
