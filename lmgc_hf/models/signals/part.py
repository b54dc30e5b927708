"""The signal head as a part of a model: from the segmenter's word vectors to each relation's signals."""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from lmgc_hf.document import Document
from lmgc_hf.document.labels import coarse_labels
from lmgc_hf.document.sentence import Sentence
from lmgc_hf.document.signals import MARKER, Signal, Words
from lmgc_hf.document.trees import Relation, build_forest
from lmgc_hf.models.configuration import SignalHeadConfig
from lmgc_hf.models.part import Part
from lmgc_hf.models.signals.features import Block, Sheet
from lmgc_hf.models.signals.network import Logits, SignalNetwork
from lmgc_hf.text.words import Span

# No calibration would bring a signal from below this up to a score worth listing.
_LOWEST_LOGIT = -2.0
GIVEN, PARSED = "given", "parsed"


class Found(NamedTuple):
    """A possible signal. ``relation`` and ``words`` count those of a ``Sheet``."""

    relation: int
    kind: int
    words: list[int]
    logit: float


def condition(relation: Relation) -> str:
    """A parser's relation may be wrong, and its signals with it, so those are calibrated apart."""
    return GIVEN if relation.checked else PARSED


class SignalHead(Part):
    """Tags the words of each half's first, second, last and most nuclear EDUs. It changes no tree."""

    config_class = SignalHeadConfig

    def __init__(self, config: SignalHeadConfig) -> None:
        super().__init__(config)
        self.network = SignalNetwork(config)
        self.marker = next((index for index, (kind, _) in enumerate(config.kinds) if kind == MARKER), None)
        self.post_init()

    @property
    def needs_tokenizer(self) -> bool:
        """It reads the segmenter's word vectors."""
        return False

    def _init_weights(self, module: nn.Module) -> None:
        """The network has initialised itself."""

    def label_rows(self, labels: Sequence[str]) -> Tensor:
        """``[labels, 2]``: the row of each label and of its class, or 0 for one that it has not learned."""
        rows = {label: row for row, label in enumerate(self.config.labels, 1)}
        classes = coarse_labels(self.config.labels)
        pairs = ((label, classes.get(label, label)) for label in map(str.lower, labels))
        return torch.tensor([[rows.get(own, 0) * (own != name), rows.get(name, 0)] for own, name in pairs])

    def forward(self, block: Block, states: Tensor, label_rows: Tensor) -> Logits:
        """``states`` has the vectors of all the words of the block's sheet."""
        if states.shape[1] != self.config.word_size:
            raise ValueError(
                f"this signal head reads word vectors of size {self.config.word_size}, and the segmenter's "
                f"have {states.shape[1]}. It works only with the segmenter that it was trained over."
            )
        own = states[block.words.to(states.device)].to(self.device, self.dtype)
        return self.network(block.to(self.device), own, label_rows.to(self.device), self.marker)

    @torch.inference_mode()
    def annotate(
        self, documents: Sequence[Document], sentences: Sequence[Sequence[Sentence]], states: Sequence[Tensor]
    ) -> list[Document]:
        """With signals on every relation. One that has annotated signals keeps those, and gets no others.

        Args:
            sentences: For each document, its segmented sentences.
            states: The word vectors of all those sentences.
        """
        sheet = Sheet(documents, sentences)
        relations = [relation for tree in sheet.trees for relation in tree]
        words, signals = _WordPlaces(documents, sheet), defaultdict(list)
        for found in self.find(sheet, torch.cat(list(states))) if relations else ():
            kind, subtype = self.config.kinds[found.kind]
            score = self.score(found, condition(relations[found.relation]))
            if score is not None and (spans := words.spans(found.words)) is not None:
                signals[found.relation].append(Signal(kind, subtype, spans, score))
        annotated, numbers = [], iter(range(len(relations)))
        for document, tree in zip(documents, sheet.trees, strict=True):
            marked = [
                replace(each, signals=_annotated(each) or tuple(signals[number]))
                for each, number in zip(tree, numbers, strict=False)
            ]
            roots = build_forest(marked, len(document.edus))
            for root, unmarked in zip(roots, document.roots, strict=True):
                root.central_score = unmarked.central_score
            annotated.append(replace(document, roots=roots))
        return annotated

    def score(self, found: Found, condition: str) -> float | None:
        """How likely it is to be right, or None if it is not to be listed."""
        name = self.config.kinds[found.kind][1]
        if name in self.config.left_out.get(condition, ()):
            return None
        slope, intercept = self.config.calibration.get(condition, {}).get(name, (1.0, 0.0))
        score = 1 / (1 + math.exp(-slope * found.logit - intercept))
        return score if score >= self.config.lowest_score else None

    def find(self, sheet: Sheet, states: Tensor) -> Iterator[Found]:
        """Every signal that may be worth listing, by relation and then by kind."""
        label_rows = self.label_rows(list(sheet.labels))
        for block in sheet.blocks():
            logits = Logits(*(each.cpu() for each in self(block, states, label_rows)))
            yield from self._decode(block, logits)

    def _decode(self, block: Block, logits: Logits) -> Iterator[Found]:
        owners = block.slot_halves[block.pair_slots] // 2
        counts = torch.bincount(owners)
        best = nn.functional.embedding_bag(
            torch.arange(len(owners)), logits.pairs, counts.cumsum(0) - counts, mode="max"
        )
        present = logits.relations.clone()
        if self.marker is not None:
            present[:, self.marker] = best[:, self.marker]
        # A signal takes its likeliest word, and all that are nearly as likely or likelier than not.
        floors = (best - 0.7).clamp(max=-0.4).masked_fill(present < _LOWEST_LOGIT, torch.inf)
        pairs, kinds = (logits.pairs >= floors[owners]).numpy().nonzero()
        order = np.lexsort((pairs, kinds, owners.numpy()[pairs]))
        pairs, kinds = pairs[order], kinds[order]
        relations = owners.numpy()[pairs]
        columns = (
            relations + block.relations.start,
            kinds,
            block.words[block.pair_words].numpy()[pairs],
            logits.goes_on.numpy()[pairs, kinds] > 0,
            np.where(
                kinds == self.marker, logits.pairs.numpy()[pairs, kinds], present.numpy()[relations, kinds]
            ),
        )
        found: list[Found] = []
        for relation, kind, word, goes_on, logit in zip(*(each.tolist() for each in columns), strict=True):
            is_wordless = self.config.kinds[kind][1] in self.config.wordless
            if not (found and found[-1][:2] == (relation, kind) and (goes_on or is_wordless)):
                found.append(Found(relation, kind, [], logit))
            if not is_wordless:
                found[-1] = Found(relation, kind, [*found[-1].words, word], min(logit, found[-1].logit))
        return iter(found)


def _annotated(relation: Relation) -> tuple[Signal, ...]:
    return tuple(signal for signal in relation.signals or () if signal.score is None)


class _WordPlaces:
    """Where a sheet's words stand in their documents, which may have markup that the models did not see."""

    def __init__(self, documents: Sequence[Document], sheet: Sheet) -> None:
        self.readings, self.sheet = [reading for each in documents for reading in each.readings()], sheet

    def spans(self, words: Sequence[int]) -> tuple[Words, ...] | None:
        """None if a word lies in code or in a table, which hold no signals."""
        runs: list[Span] = []
        for index, word in enumerate(words):
            row = bisect_right(self.sheet.first_words, word) - 1
            if (reading := self.readings[row]).is_verbatim:
                return None
            start, end = reading.source_span(
                self.sheet.sentences[row].words[word - self.sheet.first_words[row]]
            )
            runs.append((runs.pop()[0] if index and words[index - 1] == word - 1 else start, end))
        return tuple(Words(start, end, reading.text[start:end]) for start, end in runs)
