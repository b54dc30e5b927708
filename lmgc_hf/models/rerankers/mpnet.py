"""MPNet as a scorer of sentences with their labels written in (the paper's sections 4.2 and 4.3)."""

import copy
import warnings
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from itertools import accumulate, chain
from pathlib import Path
from typing import Any, Self

import torch
from torch import Tensor, nn
from transformers import MPNetForMaskedLM
from transformers.modeling_outputs import MaskedLMOutput

from lmgc_hf.checkpoints.backbones import refuse_missing_weights
from lmgc_hf.document.labels import describe, read_descriptions
from lmgc_hf.document.sentence import Sentence
from lmgc_hf.models.configuration import PLLRerankerConfig
from lmgc_hf.models.rerankers.linearization import (
    EDU,
    NO_LABEL,
    Marker,
    check_label_settings,
    label_token_descriptions,
)
from lmgc_hf.models.rerankers.pll import FIRST_POSITION, mean_plls
from lmgc_hf.models.rerankers.sequences import Ids, SequenceReranker
from lmgc_hf.models.rerankers.two_stream import NO_TARGET, query_states
from lmgc_hf.runtime.batching import BatchLimits, map_batches
from lmgc_hf.runtime.encoders import Encoder, Runtime
from lmgc_hf.runtime.tokens import pad_rows

_BRACKETS_PER_RELATION = 4


class MPNetForPLLReranking(SequenceReranker, MPNetForMaskedLM):
    """A masked language model whose vocabulary includes discourse labels.

    >>> reranker = lmgc_hf.MPNetForPLLReranking.from_pretrained("microsoft/mpnet-base")
    >>> reranker.add_labels("r", ["causal-cause", "joint-list"])
    >>> [[score]] = reranker.score([[parser("We left early because they waited.")]])
    >>> score < 0  # The mean log-probability of a token.
    True
    """

    config_class = PLLRerankerConfig
    backbone_prefix = "mpnet."
    foreign_model_types = ("mpnet",)

    @classmethod
    def backbone_layers(cls, config: Any) -> int:
        """How many layers of MPNet are kept."""
        return config.num_hidden_layers

    @classmethod
    def check_loaded(cls, folder: Path, missing: list[str], foreign: bool) -> None:
        """A stock MPNet may lack its LM head, which only draws a warning."""
        head = [key for key in missing if foreign and key.startswith("lm_head.")]
        refuse_missing_weights(folder, [key for key in missing if key not in head])
        if head:
            warnings.warn(
                f"{folder} has no LM head, so its scores mean nothing until it is trained.", stacklevel=3
            )

    @property
    def max_length(self) -> int:
        """The most tokens of a sequence that it can score."""
        return self.config.max_position_embeddings - FIRST_POSITION - len(self.config.label_suffix)

    @property
    def mask_id(self) -> int:
        """The mask token's id."""
        return self.config.vocab_size - 1 if self.tokenizer is None else self.tokenizer.mask_token_id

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
            scoring, label_embedding: As in ``PLLRerankerConfig``.
            descriptions: Text for each label; by default, that of ``label_descriptions.json``.
        """
        check_label_settings(scheme, scoring, label_embedding, ("pll", "labels"))
        descriptions = read_descriptions() if descriptions is None else descriptions
        texts = label_token_descriptions(scheme, labels, descriptions)
        if scoring == "labels":
            texts[NO_LABEL] = describe(NO_LABEL, descriptions)
        self._start_labels(scheme, texts, label_embedding)
        config = self.config
        config.scoring, config.label_suffix = scoring, []
        if label_embedding == "concatenate":
            colon = self.tokenizer.get_vocab()[":"]
            config.label_suffix = [config.label_tokens[EDU], colon, *config.label_descriptions[EDU]]

    def _free_ids(self, count: int) -> Sequence[int]:
        vocabulary, scheme = self.word_tokenizer.tokenizer.get_vocab(), self.config.scheme
        unused = {index for token, index in vocabulary.items() if token.startswith("[unused")}
        free = sorted(unused.difference(self.config.label_tokens.values()))
        free = [vocabulary["[SEP]"], *free] if scheme == "e" else free
        if count > len(free):
            raise ValueError(f"scheme {scheme!r} needs {count} unused tokens, and there are {len(free)}")
        return free[:count]

    def embed(self, input_ids: Tensor) -> Tensor:
        """With ``live_average``, a label is read as the present mean of its description's rows."""
        table, config = self.get_input_embeddings(), self.config
        if config.label_embedding != "live_average":
            return table(input_ids)
        described = [config.label_descriptions[token] for token in config.label_tokens]
        ids, real = pad_rows(described, config.pad_token_id, input_ids.device)
        means = (table(ids) * real[..., None]).sum(1) / real.sum(1, keepdim=True)
        matches = input_ids[..., None] == input_ids.new_tensor([*config.label_tokens.values()])
        labels = nn.functional.embedding(matches.int().argmax(-1), means)
        return torch.where(matches.any(-1, keepdim=True), labels, table(input_ids))

    def vocabulary_logits(self, states: Tensor) -> Tensor:
        """The LM head's logits over all words and labels."""
        table = self.get_input_embeddings()
        if isinstance(table, nn.Embedding):
            return self.lm_head(states)
        # While only the labels' rows train, they are kept apart from the matrix that the head is tied to.
        return table.logits(self._head_features(states), self.lm_head.bias)

    def forward(
        self,
        input_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        *args: Any,
        targets: Tensor | None = None,
        order: Tensor | None = None,
        corrupted: Tensor | None = None,
        **kwargs: Any,
    ) -> MaskedLMOutput:
        """``MPNetForMaskedLM.forward``, or only the logits that one of the training objectives needs.

        Args:
            targets: ``[count, 2]``, a row and a position each. The logits are then
                ``[count, label tokens]``, in the order of ``label_columns``.
            order, corrupted: As in ``two_stream.query_states``. The logits are then ``[count, vocabulary]``,
                for one row's targets after another's.
        """
        if targets is not None:
            states = self.mpnet(input_ids, attention_mask).last_hidden_state[targets[:, 0], targets[:, 1]]
            return MaskedLMOutput(logits=self._label_logits(states))
        if order is not None and input_ids is not None:
            mask = torch.ones_like(input_ids) if attention_mask is None else attention_mask
            corrupted = torch.full_like(order, self.mask_id) if corrupted is None else corrupted
            states = query_states(self.mpnet, self.embed, input_ids, mask, order, corrupted)
            return MaskedLMOutput(logits=self.vocabulary_logits(states[order != NO_TARGET]))
        if input_ids is not None and self.config.label_embedding == "live_average":
            kwargs["inputs_embeds"] = self.embed(input_ids)
            input_ids = None
        return super().forward(input_ids, attention_mask, *args, **kwargs)

    @torch.no_grad()
    def pll(self, input_ids: Tensor, attention_mask: Tensor | None = None) -> Tensor:
        """``[batch]``: each row's pseudo-log-likelihood divided by its length (Eq. 2), both ends counted.

        >>> reranker = lmgc_hf.MPNetForPLLReranking.from_pretrained("microsoft/mpnet-base")
        >>> batch = reranker.tokenizer(["We left early.", "We waited."], padding=True, return_tensors="pt")
        >>> reranker.pll(batch.input_ids, batch.attention_mask).shape
        torch.Size([2])
        """
        mask = torch.ones_like(input_ids) if attention_mask is None else attention_mask
        if input_ids.dim() != 2 or mask.shape != input_ids.shape:
            raise ValueError("input_ids and attention_mask must both have the shape [batch, length]")
        rows = [tuple(row[real.bool()].tolist()) for row, real in zip(input_ids, mask, strict=True)]
        for number, row in enumerate(rows):
            if not 0 < len(row) <= self.max_length:
                raise ValueError(f"row {number} has {len(row)} tokens; MPNet reads 1 to {self.max_length}")
        limits = Runtime.on(self.device).limits
        dtype = torch.promote_types(self.dtype, torch.float32)
        return torch.tensor(mean_plls(self, rows, limits), dtype=dtype, device=input_ids.device)

    def _score_groups(self, candidates: list[list[Sentence]], runtime: Runtime) -> list[list[float] | None]:
        if self.config.scoring != "labels":
            return super()._score_groups(candidates, runtime)
        pieces = self.word_tokenizer([group[0] for group in candidates])
        slots = [self.slots(group) for group in candidates]
        leads = [self.lead_ids(group[0]) for group in candidates]
        written = [
            [self.write(words, labels, masked=True, lead=lead) for labels in group]
            for words, group, lead in zip(pieces, slots, leads, strict=True)
        ]
        fits = [all(len(ids) <= self.max_length for ids, _ in group) for group in written]
        rows = {ids: places for group, fit in zip(written, fits, strict=True) if fit for ids, places in group}
        tables = self.slot_tables(list(rows.items()), runtime)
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

    @torch.no_grad()
    def slot_tables(self, rows: Sequence[tuple[Ids, list[int]]], runtime: Runtime) -> list[list[list[float]]]:
        """For each row of ids, at each of its places, the log-probabilities of the label tokens."""
        read = partial(self._slot_log_probabilities, self.subword_encoder(runtime))
        return map_batches(read, rows, [len(ids) for ids, _ in rows], runtime.limits)

    def lead_ids(self, sentence: Sentence) -> list[int]:
        """The end of the sentence before this one, if the reranker reads that, and a separator."""
        if not (self.config.lead_words and sentence.context and sentence.index):
            return []
        [words] = self.word_tokenizer([sentence.context.sentences[sentence.index - 1]])
        return [*chain.from_iterable(words[-self.config.lead_words :]), self.word_tokenizer.last_id]

    def add_boundary_label(self, descriptions: Mapping[str, str]) -> None:
        """Let a reranker of trees learn segmentations too."""
        self._assign_labels(label_token_descriptions("e", (), descriptions))

    def for_segmentation(self) -> Self:
        """A reranker of segmentations that shares all weights with this one, after ``add_boundary_label``."""
        view = copy.copy(self)
        object.__setattr__(view, "_owner", self)  # As a submodule, it would contain itself.
        view.config = copy.copy(self.config)
        view.config.scheme = "e"
        return view

    @property
    def label_columns(self) -> dict[str, int]:
        """Each label token's place among the logits of the labels alone."""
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

    def _sequence_scores(self, rows: Sequence[Ids], limits: BatchLimits) -> list[float]:
        return mean_plls(self, rows, limits)

    def _head_features(self, states: Tensor) -> Tensor:
        return self.lm_head.layer_norm(nn.functional.gelu(self.lm_head.dense(states)))

    def _label_logits(self, states: Tensor) -> Tensor:
        """The LM head, restricted to the label tokens."""
        ids = torch.tensor(
            [self.config.label_tokens[token] for token in self.label_columns], device=states.device
        )
        features = self._head_features(states)
        with torch.autocast(states.device.type, enabled=False):
            rows = self.get_input_embeddings()(ids).float()
            return nn.functional.linear(features.float(), rows, self.lm_head.bias[ids].float())

    def _slot_log_probabilities(
        self, encoder: Encoder, batch: list[tuple[Ids, list[int]]]
    ) -> list[list[list[float]]]:
        offsets = accumulate((len(ids) for ids, _ in batch), initial=0)
        places = [offset + place for offset, (_, row) in zip(offsets, batch, strict=False) for place in row]
        states = encoder([ids for ids, _ in batch], places)
        tables = self._label_logits(states).log_softmax(-1).split([len(row) for _, row in batch])
        return [table.tolist() for table in tables]
